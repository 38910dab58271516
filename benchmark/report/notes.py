"""What a reader must know beside the tables."""

from collections.abc import Iterator, Sequence

from ..metrics.measures import percent
from ..metrics.rates import humans_needed, threshold
from ..quality.gate import NOT_JUDGED
from ..results.cell import Cell
from ..results.summary import MethodSummary
from .labels import Labelled, label


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(
        f"{reason}: {count}" for reason, count in sorted(counts.items(), key=lambda c: -c[1])
    )


def _inverted(detector: MethodSummary) -> str:
    """What can make a detector score machine texts lower."""
    if detector.settings.get("id", "function") == "function":
        return "Higher must mean machine: check its sign."
    chosen = detector.name == "classifier"
    return (
        "Text that was sampled at a high temperature can do that, and so can a language that its "
        "model does not know" + ", or the wrong machine_index" * chosen + "."
    )


def _domains(name: str, cell: Cell, fpr: float) -> Iterator[str]:
    at = percent(fpr)
    rows = cell.metrics.get(f"domains_at_{at}", {})
    for key, lacks in ("n_human", "human"), ("n_machine", "machine"):
        if empty := [domain or "(none)" for domain, row in rows.items() if row.get(key) == 0]:
            left_out = ", ".join(empty)
            yield f"{name}: the TPR by domain leaves out {left_out}, for lack of {lacks} texts."
    if cell.metrics.get(f"unresolved_by_domain_at_{at}"):
        yield (
            f"{name}: TPR with a threshold per domain is unresolved at {at}% FPR; it takes "
            f"{humans_needed(fpr)} human texts in each domain."
        )


def _ties(item: Labelled) -> Iterator[str]:
    """A threshold cannot part equal scores, so many of them can hold a TPR down."""
    human, machine = item.cell.samples.clean.human, item.cell.samples.clean.machine
    where = f"{item.detector} on {item.dataset}"
    if human.min() == human.max() == machine.min() == machine.max():
        yield f"{where} gives every text the same score, so no threshold can part them."
        return
    for fpr in filter(item.cell.samples.resolves, item.cell.summary.fprs):
        tied = int((human == (cut := threshold(human, fpr))).sum())
        if tied > max(2, fpr * len(human)) and (machine == cut).any():
            yield (
                f"{where}: {tied} of {len(human)} human texts tie at "
                f"{'the top' if cut == human.max() else 'the threshold'}, so the next threshold "
                f"gives {100 * (machine >= cut).mean():.3g}% TPR, unattacked, at "
                f"{100 * (human >= cut).mean():.3g}% FPR."
            )


class Routine(str):
    """A note that warns of nothing, and so can wait for the whole report."""


def _dataset(name: str, items: Sequence[Labelled]) -> Iterator[str]:
    data = items[0].cell.summary.dataset
    yield Routine(
        f"{name} has {data.n_human} human and {data.n_machine + data.n_uncovered} machine texts."
    )
    yield from (f"{name}: {note}" for item in items for note in item.cell.summary.dataset.notes)
    if data.script and any(item.cell.summary.detector.models for item in items):
        yield (
            f"{name} is mostly in {data.script} script, and the default models know English. Name "
            "models for its language, with models.scorer= or detector=classifier."
        )
    for fpr in dict.fromkeys(fpr for item in items for fpr in item.cell.summary.fprs):
        at = percent(fpr)
        achieved = [
            i.cell.metrics[f"fpr_at_{at}"] for i in items if f"fpr_at_{at}" in i.cell.metrics
        ]
        if all(item.cell.metrics.get(f"unresolved_at_{at}", True) for item in items):
            yield (str if fpr == items[0].cell.summary.fprs[0] else Routine)(
                f"{name}: TPR at {at}% FPR is unresolved; it takes at least {humans_needed(fpr)} "
                "distinct human texts with a score."
            )
        else:
            span = " to ".join(
                dict.fromkeys(f"{100 * x:.2f}%" for x in (min(achieved), max(achieved)))
            )
            yield Routine(f"{name}: the FPR achieved for a target of {at}% is {span}.")
        for item in (item for item in items if not item.cell.summary.dataset.n_uncovered):
            yield from map(Routine, _domains(name, item.cell, fpr))
    if shortcuts := max((item.cell.summary.dataset.shortcuts for item in items), key=len):
        top = shortcuts[0]
        others = f" So do: {', '.join(s.feature for s in shortcuts[1:])}." if shortcuts[1:] else ""
        first = items[0].cell.summary
        remedy = "" if first.protocol == "matched" or first.suite else ", and try protocol=matched"
        control = "the floor" if first.floor else "detector=shortcut"
        yield (
            f"SHORTCUT in {name}: one surface feature, {top.feature}, separates the classes "
            f"(AUROC {top.auroc:.3f}, TPR {100 * top.tpr_at_5:.2f}% at 5% FPR).{others} "
            f"Read the detectors against {control}{remedy}."
        )


def _cell(item: Labelled) -> Iterator[str]:
    summary, metrics = item.cell.summary, item.cell.metrics
    where = f"{item.detector} on {item.dataset} under {item.attack}"
    if invalid := summary.quality.invalid:
        yield f"Invalid rewrites of {item.attack} on {item.dataset}: {_counts(invalid)}."
    if summary.attack.about.get("mixes"):
        yield f"{item.attack} changes what a text says, so the gate does not judge its meaning."
    if shared := summary.attack.models.keys() & summary.detector.models.keys():
        yield Routine(f"{item.attack} and {item.detector} both use {', '.join(sorted(shared))}.")
    if NOT_JUDGED in invalid:
        yield (
            "The gate's models do not know the language of some texts, so their rewrites were not "
            "judged and earn nothing in the gated TPR. quality=multilingual knows more languages."
        )
    if unscorable := summary.unscorable:
        yield (str if summary.has_unexplained_gaps else Routine)(
            f"{where} could not score some texts: {_counts(unscorable)}. The machine ones count as "
            "missed, and the human ones are left out."
        )
    yield from () if summary.detector.control else _ties(item)
    if any((cut := summary.cut).values()):
        yield (
            f"{where} read only the start of {cut['human']} human and {cut['machine']} machine "
            "texts."
        )
    whole = summary.protocol == "as_is" and not summary.dataset.n_uncovered
    if whole and metrics["auroc_clean_high"] < 0.5:
        yield (
            f"{item.detector} scores unattacked machine text lower than human text on "
            f"{item.dataset} (AUROC {metrics['auroc_clean']:.3f}). "
        ) + _inverted(summary.detector)


def _models(cell: Cell) -> Iterator[tuple[str, str, str]]:
    """Each model behind a cell, its commit, and what used it."""
    summary = cell.summary
    for method in summary.attack, summary.detector:
        yield from ((model, commit, method.name) for model, commit in method.models.items())
    if "model" in (data := summary.dataset).settings:
        yield data.settings["model"], data.settings["model_commit"], f"the texts of {data.name}"
    for key in (key for key in summary.run if key.endswith("_commit")):
        yield summary.run[key.removesuffix("_commit")], summary.run[key], "quality"


def model_notes(items: Sequence[Labelled]) -> Iterator[str]:
    users: dict[str, dict[str, None]] = {}
    for model, commit, user in (each for item in items for each in _models(item.cell)):
        start, *departures = commit.removeprefix("endpoint-").split("+")
        users.setdefault("+".join([f"{model}@{start[:7]}", *departures]), {})[user] = None
    for model, names in users.items():
        yield Routine(f"Model {model}: {', '.join(names)}.")


def notes(cells: Sequence[Cell]) -> list[str]:
    items = label(cells)
    lines = [
        note
        for name in dict.fromkeys(item.dataset for item in items)
        for note in _dataset(name, [item for item in items if item.dataset == name])
    ]
    lines += [note for item in items for note in _cell(item)]
    return list(dict.fromkeys([*lines, *model_notes(items)]))


def brief_notes(cells: Sequence[Cell]) -> list[str]:
    """The warnings, what was replayed, and the models in one line."""
    lines = [note for note in notes(cells) if not isinstance(note, Routine)]
    attacked = [cell.summary for cell in cells if not cell.summary.attack.baseline]
    for name in dict.fromkeys(summary.suite.name for summary in attacked if summary.suite):
        lines.append(f"No attack ran: the rewrites are replayed from the suite {name}.")
    users: dict[str, dict[str, None]] = {}
    for group, most in ("attack", 1), ("detector", None):  # An attack's further models only help.
        for method in (cell.method(group) for cell in cells):
            for model in [*method.models][:most]:
                users.setdefault(model.rstrip("/").rpartition("/")[2], {})[method.name] = None
    named = "; ".join(f"{model} ({', '.join(names)})" for model, names in users.items())
    return [*lines, *[f"Models: {named}."] * bool(users)]
