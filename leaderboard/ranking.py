"""Detectors ranked by their gated TPR under their worst attack."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ..benchmark.measures import percent
from ..benchmark.report.labels import Labelled, label
from ..benchmark.results import Cell


@dataclass(frozen=True)
class Standing:
    """A detector's place on one dataset. It is `complete` if it met every attack there."""

    dataset: str
    rank: int
    detector: str
    worst_attack: str
    tpr_gated: float
    low: float
    high: float
    tpr_clean: float
    unresolved: bool
    complete: bool


def rank(cells: Sequence[Cell], fpr: float) -> list[Standing]:
    """Results on different texts are never ranked together. Controls are left out."""
    at = f"at_{percent(fpr)}"
    boards: dict[str, dict[str, list[Labelled]]] = defaultdict(lambda: defaultdict(list))
    for item in label(cells):
        control = item.cell.is_control("attack") or item.cell.is_control("detector")
        if f"tpr_{at}" in item.cell.metrics and not control:
            boards[item.dataset][item.detector].append(item)
    standings = []
    for dataset, board in boards.items():
        attacks = {item.attack for items in board.values() for item in items}
        worst = {
            d: min(items, key=lambda i: i.cell.metrics[f"tpr_gated_{at}"])
            for d, items in board.items()
        }
        merit = {
            d: (len(board[d]) == len(attacks), worst[d].cell.metrics[f"tpr_gated_{at}"])
            for d in board
        }
        for detector in sorted(board, key=merit.__getitem__, reverse=True):
            metrics = worst[detector].cell.metrics
            standings.append(
                Standing(
                    dataset=dataset,
                    rank=1 + sum(other > merit[detector] for other in merit.values()),
                    detector=detector,
                    worst_attack=worst[detector].attack,
                    tpr_gated=metrics[f"tpr_gated_{at}"],
                    low=metrics[f"tpr_gated_{at}_low"],
                    high=metrics[f"tpr_gated_{at}_high"],
                    tpr_clean=metrics[f"tpr_clean_{at}"],
                    unresolved=metrics[f"unresolved_{at}"],
                    complete=merit[detector][0],
                )
            )
    return standings
