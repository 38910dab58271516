"""An experiment's figures. A star is a figure from the paper."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..benchmark.metrics.measures import percent
from ..benchmark.metrics.rates import roc as roc_steps
from ..benchmark.metrics.rates import threshold
from ..benchmark.report.plot import COLOURS
from .experiment import Experiment
from .points import Point
from .tables import published


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(values))


def _panels(figure: Any, rows: int, columns: int, height: float = 3.1) -> Any:
    figure.set_size_inches(max(7.0, 3.5 * columns), height * rows + 1.1)
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
    return grid


def _legend(figure: Any) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    handles = {label: handle for pair in pairs for handle, label in pair}
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)


def _star(axes: Any, x: Any, y: float | None, colour: str) -> None:
    if y is not None:
        axes.plot(x, y, "*", ms=12, color=colour, mec="white", mew=0.5, zorder=4, clip_on=False)
        axes.plot([], [], "*", ms=10, color="#555555", label="in the paper")


def _places(settings: Sequence[Any]) -> tuple[dict[Any, float], float, bool]:
    """Each setting's place on the axis, the usual gap between two, and whether they are numbers."""
    numbers = all(isinstance(setting, int | float) for setting in settings)
    places = {setting: setting if numbers else i for i, setting in enumerate(settings)}
    return places, float(np.ptp([*places.values()])) / max(len(places) - 1, 1) or 1, numbers


def _series(axes: Any, x: Any, shown: Sequence[Point], metric: str, name: str, style: Any) -> None:
    y, low, high = np.array([point.rate(metric) for point in shown]).reshape(-1, 3).T
    rewritten = any(point.percentage("valid") is not None for point in shown)
    label = name + ("every rewrite" if rewritten else "no attack")
    axes.errorbar(x, y, [y - low, high - y], label=label, capsize=2, **style)
    if metric == "tpr" and rewritten:
        gated = [(point.rate("tpr_gated") or [np.nan])[0] for point in shown]
        hollow = {"ls": style["ls"].replace("-", "--"), "marker": "s", "mfc": "none", "ms": 6}
        axes.plot(x, gated, label=f"{name}gated", **style | hollow)


def lines(figure: Any, experiment: Experiment, points: Sequence[Point]) -> None:
    """A column per setting that is varied, a row per detector, and one of any valid shares."""
    varied = [point for point in points if point.axis] or points
    names, detectors = _distinct(p.axis for p in varied), _distinct(p.detector for p in varied)
    metric = "tpr" if all(point.rate("tpr") for point in varied) else "auroc"
    measure = f"TPR at {percent(experiment.fpr)}% FPR" if metric == "tpr" else "AUROC"
    rewritten = any(point.percentage("valid") is not None for point in varied)
    grid = _panels(figure, len(detectors) + rewritten, len(names), 2.2)
    paper = published(experiment) if metric == "tpr" else {}
    for column, axis in zip(grid.T, names, strict=True):
        own = [point for point in varied if point.axis == axis]
        places, gap, numbers = _places(_distinct(point.setting for point in own))
        series = _distinct((point.run, point.dataset) for point in own)
        for number, key in enumerate(series):
            colour, shift = (
                COLOURS[number % len(COLOURS)],
                gap * (number - (len(series) - 1) / 2) / 10,
            )
            style = {"color": colour, "marker": "o", "ms": 4, "lw": 1.2}
            style["ls"] = "-" if numbers else "none"
            name = "".join(
                f"{part}: " for i, part in enumerate(key) if len({k[i] for k in series}) > 1
            )
            mine = sorted(
                (p for p in own if (p.run, p.dataset) == key), key=lambda p: places[p.setting]
            )
            for axes, detector in zip(column, detectors, strict=False):
                shown = [point for point in mine if point.detector == detector]
                x = [places[point.setting] + shift for point in shown]
                _series(axes, x, shown, metric, name, style)
                for at, point in zip(x, shown, strict=True):
                    _star(axes, at, paper.get(point.row, {}).get(detector), colour)
            if rewritten:
                valid = {places[p.setting] + shift: p.percentage("valid") for p in mine}
                column[-1].plot([*valid], [*valid.values()], **style)
        for axes, detector in zip(column, detectors, strict=False):
            axes.set(title=detector, ylabel=f"{measure}, %")
            for point in points:
                if not point.axis and point.detector == detector and (rate := point.rate(metric)):
                    axes.axhline(rate[0], color="#555555", ls=":", lw=1, label=point.run)
        if rewritten:
            column[-1].set(title="Valid rewrites", ylabel="%")
        column[-1].set(xlabel=axis)
        ticks = [*places.values()]
        for axes in column:
            axes.set_xticks(ticks, [textwrap.fill(str(setting), 14) for setting in places])
            axes.set(xlim=(min(ticks) - 0.4 * gap, max(ticks) + 0.4 * gap), ylim=(-3, 103))
    _legend(figure)


def roc(figure: Any, experiment: Experiment, points: Sequence[Point]) -> None:
    """From 0 to the experiment's FPR."""
    datasets, detectors = (
        _distinct(p.dataset for p in points),
        _distinct(p.detector for p in points),
    )
    grid, paper = _panels(figure, len(datasets), len(detectors)), published(experiment)
    attacks = _distinct(point.row[-1] for point in points)
    for point in points:
        axes = grid[datasets.index(point.dataset), detectors.index(point.detector)]
        colour = COLOURS[attacks.index(point.row[-1]) % len(COLOURS)]
        x, y = roc_steps(point.cell.samples.raw)
        axes.step(100 * x, 100 * y, where="post", color=colour, label=point.row[-1])
        _star(axes, 100 * experiment.fpr, paper.get(point.row, {}).get(point.detector), colour)
        axes.set(xlim=(0, 100 * experiment.fpr), ylim=(-3, 103), xlabel="FPR, %", ylabel="TPR, %")
        axes.set_title(f"{point.detector} on {point.dataset}")
    _legend(figure)


def scores(figure: Any, experiment: Experiment, points: Sequence[Point]) -> None:
    """Every text's score, a row to each kind of text."""
    panels = _distinct((point.dataset, point.detector) for point in points)
    grid = _panels(figure, 1, len(panels), 0.35 * (len(points) / len(panels) + 3))
    for axes, panel in zip(grid.flat, panels, strict=True):
        own = [point for point in points if (point.dataset, point.detector) == panel]
        human = own[0].cell.samples.raw.human
        rows = {"human": human} | {
            ": ".join(filter(None, p.row)): p.cell.samples.raw.machine for p in own
        }
        for number, values in enumerate(row[np.isfinite(row)] for row in rows.values()):
            spread = np.random.default_rng(0).uniform(-0.2, 0.2, len(values))
            axes.plot(values, number + spread, ".", color=COLOURS[bool(number)], alpha=0.6)
            axes.plot(np.median(values), number, "|", color="black", ms=16, label="median")
        if own[0].rate("tpr"):
            label = f"threshold for {percent(experiment.fpr)}% FPR"
            axes.axvline(threshold(human, experiment.fpr), color="#555555", ls=":", label=label)
        axes.set_yticks(range(len(rows)), list(rows) if panel == panels[0] else [""] * len(rows))
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Score; higher means machine")
        axes.set_title("{1} on {0}".format(*panel))
    _legend(figure)


VIEWS = {"lines": lines, "roc": roc, "scores": scores}
