"""Paired comparisons of cells that scored the same documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from itertools import combinations

import pyarrow.compute as pc

from ..errors import UserError
from ..metrics.intervals import LEVEL, Difference, beats, difference, estimate, holm
from ..metrics.measures import CellScores, percent
from ..metrics.rates import Floats
from ..results.cell import Cell
from .labels import Labelled, label, on_machine_texts
from .render import Table


@dataclass(frozen=True)
class Comparison:
    first: Labelled
    second: Labelled
    difference: Difference
    adjusted_p: float


def best(cells: Sequence[Cell], fpr: float, kind: str) -> list[bool]:
    """Which of these cells have the highest TPR, or cannot be told from the one that has."""
    if len(cells) < 2:
        return [False] * len(cells)
    estimates = [estimate(getattr(cell.samples, kind), fpr) for cell in cells]
    top = max(range(len(estimates)), key=lambda i: estimates[i][0])
    return [not beaten for beaten in beats(estimates)[top]]


def _on_shared(*cells: Cell) -> list[CellScores]:
    """Their samples, with only the machine texts that all cover. There may be none."""
    first, second = (cell.machine_scores()["id"] for cell in cells)
    if not (ids := first.filter(pc.is_in(first, second))):
        return []
    kept = (pc.field("label") == "human") | (
        (pc.field("label") == "machine") & pc.field("id").isin(ids)
    )
    return [CellScores.of(cell.scores().filter(kept)) for cell in cells]


def compare(
    cells: Sequence[Cell], group: str, names: Sequence[str], fpr: float, gated: bool
) -> list[Comparison]:
    """Every pair of detectors, or of attacks, that agree in all else. `names` narrows them."""
    if unknown := set(names) - {cell.name(group) for cell in cells}:
        raise UserError(f"the results have no {group} named {min(unknown)}")
    chosen = [
        item
        for item in label(on_machine_texts(cells))
        if not names or item.cell.name(group) in names
    ]
    chosen.sort(key=lambda item: (group == "attack" and not item.baseline, getattr(item, group)))
    chosen.sort(key=lambda item: names.index(item.cell.name(group)) if names else 0)
    alike = defaultdict(list)
    for item in chosen:
        alike[item.dataset, item.attack if group == "detector" else item.detector].append(item)
    pairs = [pair for items in alike.values() for pair in combinations(items, 2)]

    def tpr(samples: CellScores) -> tuple[float, Floats]:
        return estimate(samples.gated if gated else samples.raw, fpr)

    whole, found = cache(lambda cell: tpr(cell.samples)), []
    for a, b in pairs:
        # Two detectors under one attack have the same texts, whatever it covers.
        if group == "detector" or not any(i.cell.summary.dataset.n_uncovered for i in (a, b)):
            found.append((a, b, difference(whole(a.cell), whole(b.cell))))
        elif shared := _on_shared(a.cell, b.cell):
            found.append((a, b, difference(*map(tpr, shared))))
    if not found:
        raise UserError(f"the results have no two {group}s on the same texts to compare")
    adjusted = holm([d.p for *_, d in found])
    return [Comparison(*each, p) for each, p in zip(found, adjusted, strict=True)]


def comparison_table(
    comparisons: Sequence[Comparison], group: str, fpr: float, gated: bool
) -> Table:
    other = "attack" if group == "detector" else "detector"
    rows = []
    for c in comparisons:
        names = (
            c.first.dataset,
            getattr(c.first, other),
            *(getattr(i, group) for i in (c.first, c.second)),
        )
        gap = "{:+.1f} [{:+.0f}, {:+.0f}]".format(*(100 * x for x in astuple(c.difference)))
        rows.append([*names, gap, f"{c.adjusted_p:.3f}", "yes" if c.adjusted_p < LEVEL else "no"])
    title = f"Differences in {'gated ' * gated}TPR at {percent(fpr)}% FPR, in points"
    notes = [
        f"Intervals are 95% and paired by document. p has Holm's correction for {len(comparisons)} "
        "comparisons."
    ]
    if any(
        not item.cell.samples.resolves(fpr) for c in comparisons for item in (c.first, c.second)
    ):
        notes.append("There are too few human texts to resolve this FPR.")
    if group == "attack" and any(c.first.cell.summary.protocol == "matched" for c in comparisons):
        notes.append(
            "Under protocol=matched each attack sets its own lengths, so these differ too."
        )
    if group == "attack" and any(
        i.cell.summary.dataset.n_uncovered for c in comparisons for i in (c.first, c.second)
    ):
        notes.append("Two attacks are compared on the documents that both cover, if there are any.")
    return Table(
        title, ["Dataset", other.title(), "A", "B", "A - B", "p", "Differs"], rows, 4, notes
    )
