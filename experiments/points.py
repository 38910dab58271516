"""An experiment's cells, each with its place in the tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..benchmark.config.compose import Config
from ..benchmark.metrics.measures import percent
from ..benchmark.pipeline.outcome import Outcome
from ..benchmark.results.cell import Cell
from .experiment import Experiment, short

Key = tuple[str, ...]


@dataclass(frozen=True)
class Point:
    cell: Cell
    row: Key
    dataset: str
    detector: str
    run: str
    axis: str
    setting: Any
    at: str

    def rate(self, name: str) -> tuple[float, float, float] | None:
        """`auroc`, `tpr`, `tpr_gated` or `tpr_clean` with its interval, in %, if it is resolved."""
        metrics = self.cell.metrics
        if name != "auroc":
            if metrics[f"unresolved_{self.at}"]:
                return None
            name = f"{name}_{self.at}"
        return 100 * metrics[name], 100 * metrics[f"{name}_low"], 100 * metrics[f"{name}_high"]

    def percentage(self, name: str) -> float | None:
        """The % of rewrites that are `similar` or `valid`, if anything was rewritten."""
        quality = self.cell.summary.quality
        return None if quality.unchanged == 1 else float(100 * getattr(quality, name).value)


def _name(cell: Cell, group: str) -> str:
    """Other weights never stand under a checkpoint's name."""
    stand_in = cell.method(group).about.get("stand_in")
    return f"{cell.name(group)} ({short(stand_in)})" if stand_in else cell.name(group)


def points(experiment: Experiment, done: Sequence[tuple[Config, Outcome]]) -> list[Point]:
    placed: dict[tuple[Key, str], Point] = {}
    for job, outcome in done:
        run, setting, axis = (job["labels"][key] for key in ("run", "setting", "axis"))
        for cell in outcome.cells:
            writer = cell.summary.dataset.settings.get("model")
            dataset = short(writer) if writer else cell.name("dataset")
            dataset += " (matched)" * (cell.summary.protocol == "matched")
            dataset += f" ({job['labels']['texts']})" * bool(job["labels"]["texts"])
            facts = {"dataset": dataset, "attack": _name(cell, "attack"), "run": run}
            facts["setting"] = "" if setting is None else str(setting)
            row = tuple(facts[name] for name in experiment.rows)
            at, detector = f"at_{percent(experiment.fpr)}", _name(cell, "detector")
            # Cells that the experiment's rows do not tell apart must not hide each other.
            if (row, detector) in placed and placed[row, detector].cell.id != cell.id:
                row = (*row[:-1], f"{row[-1]} ({dataset}, {facts['attack']})")
            placed[row, detector] = Point(cell, row, dataset, detector, run, axis, setting, at)
    return list(placed.values())
