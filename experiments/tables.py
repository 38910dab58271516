"""An experiment's tables, with the paper's figures under ours."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

from ..benchmark.metrics.measures import percent
from ..benchmark.metrics.rates import proportion, threshold
from ..benchmark.report import ratings
from ..benchmark.report.render import Table
from .experiment import Experiment
from .points import Key, Point

Lines = dict[Key, dict[str, str]]
_HEADINGS = {
    "n": "n",
    "sim": "Sim",
    "valid": "Valid",
    "mean": "Avg.",
    "perplexity": "Perplexity",
    "judge_fluency": "Model: fluency",
    "judge_consistency": "Model: consistency",
    "fluency": "People: fluency",
    "consistency": "People: consistency",
}


def _number(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}"


def _rate(rate: Sequence[float] | None) -> str:
    return "{:.2f} [{:.0f}–{:.0f}]".format(*rate) if rate else "unresolved"


def published(experiment: Experiment) -> dict[Key, dict[str, float]]:
    names, paper = len(experiment.rows), experiment.paper
    return {
        tuple(map(str, row[:names])): {
            column: value
            for column, value in zip(paper.columns, row[names:], strict=True)
            if value is not None
        }
        for row in paper.values
    }


def _table(
    experiment: Experiment, title: str, columns: Sequence[str], ours: Lines, paper: Lines
) -> Table:
    """Our order, in which a row that only the paper has follows the paper's row before it."""
    keys, after = list(ours), 0
    for key in paper:
        if key not in keys:
            keys.insert(after, key)
        after = keys.index(key) + 1
    firsts = [key[0] for key in keys]
    rows = [
        [*key, *([source] if paper else []), *(lines[key].get(column, "-") for column in columns)]
        for key in sorted(keys, key=lambda key: firsts.index(key[0]))
        for source, lines in (("ours", ours), ("paper", paper))
        if key in lines
    ]
    names = [*experiment.rows.values(), *(["From"] if paper else [])]
    return Table(title, [*names, *(_HEADINGS.get(c, c) for c in columns)], rows, len(names))


def _lines(points: Sequence[Point], value: Callable[[Point], str]) -> Lines:
    lines: Lines = defaultdict(dict)
    for point in points:
        lines[point.row] |= {
            "n": str(point.cell.summary.dataset.n_machine),
            "sim": _number(point.percentage("similar")),
            "valid": _number(point.percentage("valid")),
            point.detector: value(point) + "†" * point.cell.summary.queried,
        }
    return dict(lines)


def tpr(experiment: Experiment, points: Sequence[Point]) -> Iterator[Table]:
    points = [point for point in points if point.cell.name("dataset") != experiment.transfer_to]
    theirs = published(experiment)
    listed = [column for column in experiment.paper.columns if column != "sim"]
    detectors = list(dict.fromkeys(point.detector for point in points))
    suffix = f"at {percent(experiment.fpr)}% FPR, in %, with 95% intervals"

    def lines(name: str) -> Lines:
        return _lines(points, lambda point: _rate(point.rate(name)))

    ours = lines("tpr")
    paper = {key: {c: _number(v) for c, v in row.items()} for key, row in theirs.items()}
    if averaged := ["mean"] * (len(listed) > 3):  # Only over all of the paper's detectors.
        for key, row in theirs.items():
            paper[key]["mean"] = _number(fmean(row[name] for name in listed))
        for key, line in ours.items():
            own = [p.rate("tpr") for p in points if p.row == key and p.detector in listed]
            if len(rates := [rate[0] for rate in own if rate]) == len(listed):
                line["mean"] = _number(fmean(rates))
    columns = ["n", "sim", *dict.fromkeys([*listed, *detectors]), *averaged]
    yield _table(experiment, f"TPR {suffix}", columns, ours, paper)
    resolved = [point for point in points if point.rate("tpr")]
    if any(point.cell.summary.quality.invalid for point in resolved):
        title = f"Gated TPR (an invalid rewrite earns nothing) {suffix}"
        yield _table(experiment, title, ["valid", *detectors], lines("tpr_gated"), {})
    if any(point.cell.summary.protocol == "matched" for point in resolved):
        title = f"TPR of the unattacked texts, cut as for each row, {suffix}"
        yield _table(experiment, title, detectors, lines("tpr_clean"), {})
    elif some := [point for point in resolved if point.cell.summary.dataset.n_uncovered]:
        title = f"TPR before the attack, of the documents that it covers, {suffix}"
        before = _lines(some, lambda point: _rate(point.rate("tpr_clean")))
        yield _table(experiment, title, detectors, before, {})
    if len(resolved) < len(points):
        title = "AUROC, in %, since there are too few human texts for that FPR"
        yield _table(experiment, title, ["valid", *detectors], lines("auroc"), {})


def _mean(scores: np.ndarray) -> str:
    return _number(scores.mean()) if len(scores := scores[np.isfinite(scores)]) else "-"


def scores(experiment: Experiment, points: Sequence[Point]) -> Iterator[Table]:
    ours = _lines(points, lambda point: _mean(point.cell.samples.raw.machine))
    detectors = list(dict.fromkeys(point.detector for point in points))
    yield _table(experiment, "Mean score; higher means machine", detectors, ours, {})


def quality(experiment: Experiment, points: Sequence[Point]) -> Iterator[Table]:
    """The rows are a dataset and a kind of text. Perplexity is from the detector `likelihood`."""
    points = [point for point in points if point.detector == "likelihood"]
    rated = ratings.read([p.cell for p in points], [*map(Path, experiment.ratings)])
    ours: Lines = {}
    for point in points:
        cell, samples, quality = point.cell, point.cell.samples, point.cell.summary.quality
        kinds = {"human": samples.raw.human, "machine": samples.clean.machine}
        if point.percentage("similar") is not None:
            kinds[point.row[1]] = samples.raw.machine
        for kind, logprobs in kinds.items():
            line = ours[point.row[0], kind] = {"n": str(len(logprobs))}
            line["perplexity"] = _mean(np.exp(-logprobs))
            attack = kind if kind in ("human", "machine") else cell.id
            for scale in ratings.SCALES:
                line[scale] = ratings.shown(rated.get((ratings.source(cell), attack, scale), {}))
                line[f"judge_{scale}"] = _number(
                    getattr(quality, scale) if attack == cell.id else None
                )
            line["sim"] = _number(point.percentage("similar") if attack == cell.id else None)
    paper = {k: {c: _number(v) for c, v in row.items()} for k, row in published(experiment).items()}
    title = "Sim in %, mean perplexity, and ratings from 1 to 5"
    yield _table(experiment, title, ["n", *experiment.paper.columns], ours, paper)


def transfer(experiment: Experiment, points: Sequence[Point]) -> Iterator[Table]:
    """Each setting's threshold from its tested dataset, on the human texts of `transfer_to`."""
    others = [point for point in points if point.cell.name("dataset") == experiment.transfer_to]
    cuts: Mapping[tuple[str, str], float] = {
        (point.setting, point.detector): threshold(point.cell.samples.raw.human, experiment.fpr)
        for point in points
        if point not in others and point.rate("tpr")
    }
    others = [point for point in others if (point.setting, point.detector) in cuts]

    def flagged(point: Point) -> str:
        sample, cut = point.cell.samples.raw, cuts[point.setting, point.detector]
        return _rate([100 * x for x in proportion(sample.human > cut, sample.human_documents)])

    at = percent(experiment.fpr)
    title = f"FPR on other human texts, in %, at the tested dataset's threshold for {at}%"
    detectors = list(dict.fromkeys(point.detector for point in others))
    yield _table(experiment, title, detectors, _lines(others, flagged), {})


VIEWS = {"tpr": tpr, "scores": scores, "quality": quality, "transfer": transfer}
