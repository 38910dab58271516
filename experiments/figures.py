"""An experiment's figures. A star is a figure from the paper."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..benchmark.measures import percent
from ..benchmark.metrics import roc as roc_steps
from ..benchmark.metrics import threshold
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
    found = {label: handle for pair in pairs for handle, label in pair}
    figure.legend(found.values(), found, loc="outside lower center", ncols=3, frameon=False)


def _star(axes: Any, x: Any, y: float | None, colour: str) -> None:
    if y is not None:
        axes.plot(x, y, "*", ms=12, color=colour, mec="white", mew=0.5, zorder=4, clip_on=False)
        axes.plot([], [], "*", ms=10, color="#555555", label="in the paper")


def lines(figure: Any, experiment: Experiment, points: Sequence[Point]) -> None:
    """A column per setting that is varied, a row per detector, and a last row of valid shares."""
    varied = [point for point in points if point.axis] or points
    axes_names, detectors = _distinct(p.axis for p in varied), _distinct(p.detector for p in varied)
    resolved = all(point.rate("tpr") for point in varied)
    metric, name = (
        ("tpr", f"TPR at {percent(experiment.fpr)}% FPR") if resolved else ("auroc", "AUROC")
    )
    grid, paper = _panels(figure, len(detectors) + 1, len(axes_names), 2.2), published(experiment)
    for column, axis in zip(grid.T, axes_names, strict=True):
        own = [point for point in varied if point.axis == axis]
        settings, series = (
            _distinct(p.setting for p in own),
            _distinct((p.run, p.dataset) for p in own),
        )
        joined = "-" if all(isinstance(setting, int | float) for setting in settings) else "none"
        for number, key in enumerate(series):
            colour, shift = COLOURS[number % len(COLOURS)], 0.1 * (number - (len(series) - 1) / 2)
            parts = [part for i, part in enumerate(key) if len({k[i] for k in series}) > 1]
            prefix = "".join(f"{part}: " for part in parts)
            for axes, detector in zip(column, detectors, strict=False):
                shown = [p for p in own if (p.run, p.dataset, p.detector) == (*key, detector)]
                x = np.array([settings.index(point.setting) + shift for point in shown])
                y, low, high = np.array([p.rate(metric) for p in shown]).reshape(-1, 3).T
                bars = {
                    "color": colour,
                    "ls": joined,
                    "marker": "o",
                    "ms": 4,
                    "capsize": 2,
                    "lw": 1.2,
                }
                axes.errorbar(x, y, [y - low, high - y], label=f"{prefix}every rewrite", **bars)
                if resolved:
                    gated = [(point.rate("tpr_gated") or [np.nan])[0] for point in shown]
                    dashed = joined.replace("-", "--")
                    axes.plot(
                        x,
                        gated,
                        color=colour,
                        ls=dashed,
                        marker="s",
                        mfc="white",
                        ms=5,
                        lw=1,
                        label=f"{prefix}gated",
                    )
                    for at, point in zip(x, shown, strict=True):
                        _star(axes, at, paper.get(point.row, {}).get(detector), colour)
            shares = {p.setting: p for p in own if (p.run, p.dataset) == key}
            x = np.array([settings.index(setting) + shift for setting in shares])
            valid = [point.share("valid") for point in shares.values()]
            column[-1].plot(x, valid, color=colour, ls=joined, marker="o", ms=4, lw=1.2)
        for axes, detector in zip(column, detectors, strict=False):
            axes.set(title=detector, ylabel=f"{name}, %")
            for point in points:
                if not point.axis and point.detector == detector and (rate := point.rate(metric)):
                    axes.axhline(rate[0], color="#555555", ls=":", lw=1, label=point.run)
        column[-1].set(title="Valid rewrites", ylabel="%", xlabel=axis)
        for axes in column:
            axes.set_xticks(range(len(settings)), [textwrap.fill(str(s), 14) for s in settings])
            axes.set(xlim=(-0.4, len(settings) - 0.6), ylim=(-3, 103))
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
        rows = {"human": human} | {" ".join(p.row).strip(): p.cell.samples.raw.machine for p in own}
        for number, values in enumerate(found[np.isfinite(found)] for found in rows.values()):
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
