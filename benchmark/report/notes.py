"""What a reader must know beside the tables."""

from collections.abc import Iterator, Sequence

from ..metrics.measures import percent
from ..metrics.rates import humans_needed
from ..results.cell import Cell
from .labels import Labelled, label


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(
        f"{reason}: {count}" for reason, count in sorted(counts.items(), key=lambda c: -c[1])
    )


def _dataset(name: str, items: Sequence[Labelled]) -> Iterator[str]:
    data = items[0].cell.summary.dataset
    yield f"{name} has {data.n_human} human and {data.n_machine} machine texts."
    for fpr in dict.fromkeys(fpr for item in items for fpr in item.cell.summary.fprs):
        at = percent(fpr)
        achieved = [
            i.cell.metrics[f"fpr_at_{at}"] for i in items if f"fpr_at_{at}" in i.cell.metrics
        ]
        if data.n_human < humans_needed(fpr):
            yield (
                f"{name}: TPR at {at}% FPR is unresolved; it takes at least {humans_needed(fpr)} "
                "human texts."
            )
        else:
            span = " to ".join(
                dict.fromkeys(f"{100 * x:.2f}%" for x in (min(achieved), max(achieved)))
            )
            yield f"{name}: the FPR achieved for a target of {at}% is {span}."
    if shortcuts := max((item.cell.summary.dataset.shortcuts for item in items), key=len):
        top = shortcuts[0]
        others = f" So do: {', '.join(s.feature for s in shortcuts[1:])}." if shortcuts[1:] else ""
        remedy = "" if items[0].cell.summary.protocol == "matched" else ", and try protocol=matched"
        yield (
            f"SHORTCUT in {name}: one surface feature, {top.feature}, separates the classes "
            f"(AUROC {top.auroc:.3f}, TPR {100 * top.tpr_at_5:.2f}% at 5% FPR).{others} "
            f"Read the detectors against detector=shortcut{remedy}."
        )


def _cell(item: Labelled) -> Iterator[str]:
    summary, metrics = item.cell.summary, item.cell.metrics
    where = f"{item.detector} on {item.dataset} under {item.attack}"
    if invalid := summary.quality.invalid:
        yield f"Invalid rewrites of {item.attack} on {item.dataset}: {_counts(invalid)}."
    if unscorable := summary.unscorable:
        yield f"{where} could not score some texts, which rank lowest: {_counts(unscorable)}."
    if any((cut := summary.cut).values()):
        yield (
            f"{where} read only the start of {cut['human']} human and {cut['machine']} machine "
            "texts."
        )
    if metrics["auroc_clean_high"] < 0.5 and summary.protocol == "as_is":
        yield (
            f"{item.detector} scores unattacked machine text lower than human text on "
            f"{item.dataset} "
            f"(AUROC {metrics['auroc_clean']:.3f}). Higher must mean machine: check its sign."
        )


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
        users.setdefault(f"{model}@{commit.removeprefix('endpoint-')[:7]}", {})[user] = None
    for model, names in users.items():
        yield f"Model {model}: {', '.join(names)}."


def notes(cells: Sequence[Cell]) -> list[str]:
    items = label(cells)
    lines = [
        note
        for name in dict.fromkeys(item.dataset for item in items)
        for note in _dataset(name, [item for item in items if item.dataset == name])
    ]
    lines += [note for item in items for note in _cell(item)]
    return list(dict.fromkeys([*lines, *model_notes(items)]))
