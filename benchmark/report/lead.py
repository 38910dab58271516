"""What a run ends with: one table, and a sentence on what paired tests show in it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

from ..metrics.intervals import LEVEL, Difference, difference, estimate, holm
from ..results.cell import Cell
from .labels import Labelled, label, on_machine_texts

type Test = tuple[Difference, str]  # With the words for it, if it holds.


def _drops(items: Sequence[Labelled], fpr: float) -> list[Test]:
    tests = []
    for item in (item for item in items if not item.baseline):
        samples = item.cell.samples
        before, after = estimate(samples.clean, fpr), estimate(samples.gated, fpr)
        change = f"from {before[0]:.0%} to {after[0]:.0%}"
        words = f"{item.attack} lowers the TPR of {item.detector} {change}"
        tests.append((difference(before, after), words + _where(item, items)))
    return tests


def _gaps(items: Sequence[Labelled], fpr: float) -> list[Test]:
    """Between detectors, on the unattacked texts of each dataset's widest trial."""
    trials: dict[str, dict[str, list[Labelled]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        trials[item.dataset][item.attack].append(item)
    tests = []
    for attacks in trials.values():
        row = max(
            attacks.values(), key=lambda row: (row[0].cell.summary.dataset.n_machine, len(row))
        )
        rated = [(estimate(item.cell.samples.clean, fpr), item) for item in row]
        for (high, a), (low, b) in combinations(sorted(rated, key=lambda pair: -pair[0][0]), 2):
            words = (
                f"{a.detector} catches more unattacked texts than {b.detector}, "
                f"{high[0]:.0%} against {low[0]:.0%}"
            )
            tests.append((difference(high, low), words + _where(a, items)))
    return tests


def _where(item: Labelled, items: Sequence[Labelled]) -> str:
    return f" on {item.dataset}" * any(other.dataset != item.dataset for other in items)


def sentence(cells: Sequence[Cell], fpr: float) -> str:
    """The largest drop and the largest gap between detectors that chance cannot explain.

    Holm's correction counts every drop and gap that was looked at. Controls are left out.
    """
    items = [
        item
        for item in label(on_machine_texts(cells))
        if fpr in item.cell.summary.fprs and item.cell.samples.resolves(fpr)
        if not (item.cell.summary.detector.control or item.cell.summary.attack.control)
    ]
    kinds = {
        "no attack is shown to lower a TPR": _drops(items, fpr),
        "no detector is shown to beat another on unattacked texts": _gaps(items, fpr),
    }
    adjusted, findings = iter(holm([d.p for tests in kinds.values() for d, _ in tests])), []
    for otherwise, tests in kinds.items():
        held = [
            (d.estimate, f"{words} ({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})")
            for (d, words), p in zip(tests, adjusted, strict=False)
            if p < LEVEL and d.estimate > 0
        ]
        findings += [max(held, key=lambda pair: pair[0])[1] if held else otherwise] * bool(tests)
    return f"By paired tests, {', and '.join(findings)}." if findings else ""
