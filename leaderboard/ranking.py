"""Detectors ranked by their TPR under their worst attack."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import numpy as np

from ..benchmark.metrics.intervals import beats, estimate, interval
from ..benchmark.metrics.measures import percent
from ..benchmark.metrics.rates import Floats, rates
from ..benchmark.report.labels import Labelled, label, on_machine_texts
from ..benchmark.results.cell import Cell
from ..benchmark.results.summary import SuiteSummary

_METRICS = {"raw": "tpr", "gated": "tpr_gated", "clean": "tpr_clean"}


@dataclass(frozen=True)
class Standing:
    """A detector's place. A control has no rank, and neither has one that missed an attack."""

    dataset: str
    rank: int | None
    detector: str
    worst_attack: str
    tpr: float
    low: float
    high: float
    tpr_clean: float
    seconds_per_text: float
    unresolved: bool
    complete: bool
    control: bool


def tpr(cells: Sequence[Cell], fpr: float, kind: str) -> float:
    """The mean over datasets of the `raw`, `gated` or `clean` TPR."""
    name = f"{_METRICS[kind]}_at_{percent(fpr)}"
    stored = [(cell.summary.metrics.get(name), cell) for cell in cells]
    return fmean(rates(getattr(c.samples, kind), fpr)[0] if x is None else x for x, c in stored)


def _estimate(cells: Sequence[Cell], fpr: float, kind: str) -> tuple[float, Floats]:
    values, draws = zip(*(estimate(getattr(c.samples, kind), fpr) for c in cells), strict=True)
    return fmean(values), np.mean(draws, 0)


@dataclass(frozen=True)
class Board:
    """Cells that may be ranked together: those of one dataset, or of all of a suite's."""

    name: str
    items: Sequence[Labelled]

    @cached_property
    def grid(self) -> dict[str, dict[str, list[Cell]]]:
        """By detector and attack, a cell per dataset. Only attacks met on all their datasets."""
        datasets = defaultdict(set)
        by_attack: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
        for item in self.items:
            datasets[item.attack].add(item.dataset)
            by_attack[item.detector][item.attack].append(item.cell)
        whole = {
            detector: {a: cells for a, cells in row.items() if len(cells) == len(datasets[a])}
            for detector, row in by_attack.items()
        }
        return {detector: row for detector, row in whole.items() if row}

    @cached_property
    def attacks(self) -> list[str]:
        return sorted({item.attack for item in self.items}, key=lambda a: (a != self.baseline, a))

    @cached_property
    def baseline(self) -> str | None:
        """The name of the attack that changes nothing, if it was run."""
        return next((item.attack for item in self.items if item.baseline), None)

    @cached_property
    def needed(self) -> set[str]:
        """The attacks that a detector must have met to be ranked. A control is no attack."""
        met = {i.attack for i in self.items if not i.cell.summary.attack.control}
        # A suite's attacks count even if no entry has met them.
        listed = suite.attacks if (suite := self.items[0].cell.summary.suite) else {}
        datasets = {item.cell.name("dataset") for item in self.items}
        unmet = {a for name in datasets for a in listed.get(name, ())}
        return met | unmet - {item.cell.name("attack") for item in self.items}

    def resolves(self, fpr: float) -> bool:
        return all(item.cell.samples.resolves(fpr) for item in self.items)

    def standings(self, fpr: float, kind: str = "gated") -> list[Standing]:
        """A rank is one more than the number of detectors that are surely better."""
        met = {d: [a for a in row if a in self.needed] for d, row in self.grid.items()}
        worst = {
            d: min(attacks, key=lambda a: tpr(self.grid[d][a], fpr, kind))
            for d, attacks in met.items()
            if attacks
        }
        estimates = {d: _estimate(self.grid[d][a], fpr, kind) for d, a in worst.items()}
        control = {d: self.grid[d][a][0].summary.detector.control for d, a in worst.items()}
        complete = {d: self.needed - {self.baseline} <= set(met[d]) for d in worst}
        rivals = [d for d in worst if complete[d] and not control[d]]
        above = beats([estimates[d] for d in rivals]).sum(0).tolist() if rivals else []
        ranks = dict(zip(rivals, above, strict=True))
        standings, rank, resolves = [], 1, self.resolves(fpr)
        for d in sorted(worst, key=lambda d: (control[d], not complete[d], -estimates[d][0], d)):
            rank = max(rank, 1 + ranks.get(d, 0))  # Never above one with a higher figure.
            clean = self.grid[d].get(self.baseline or "") or self.grid[d][worst[d]]
            standings.append(
                Standing(
                    self.name,
                    rank if d in ranks and resolves else None,
                    d,
                    worst[d],
                    estimates[d][0],
                    *interval(estimates[d][1], estimates[d][0]),
                    tpr(clean, fpr, "clean"),
                    fmean(cell.summary.seconds_per_text for cell in clean),
                    not resolves,
                    complete[d],
                    control[d],
                )
            )
        return standings


def by_suite(cells: Sequence[Cell]) -> Iterator[tuple[SuiteSummary | None, list[Board]]]:
    """Each suite's boards, and then those of the results outside any suite.

    Results on different texts never share a board, except for the mean over a suite's datasets.
    """
    groups = defaultdict(list)
    for cell in on_machine_texts(cells):
        groups[cell.summary.suite and cell.summary.suite.hash].append(cell)
    for key in sorted(groups, key=lambda key: (key is None, -len(groups[key]))):
        items, datasets = label(groups[key]), defaultdict(list)
        for item in items:
            datasets[item.dataset].append(item)
        boards = [Board(name, own) for name, own in datasets.items()]
        mean = [Board("all datasets", items)] if key and len(boards) > 1 else []
        yield groups[key][0].summary.suite, [*mean, *boards]


def rank(cells: Sequence[Cell], fpr: float) -> list[Standing]:
    return [s for _, boards in by_suite(cells) for board in boards for s in board.standings(fpr)]
