"""The commands, as Python functions."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from ..benchmark.config import build as methods
from ..benchmark.config import compose as config
from ..benchmark.config.inputs import Given, Plugins
from ..benchmark.data import sotu
from ..benchmark.data.twins import Twins
from ..benchmark.errors import UserError
from ..benchmark.pipeline import contract, launch
from ..benchmark.pipeline.contract import Verdict
from ..benchmark.pipeline.job import Settings, Skip, runtime
from ..benchmark.pipeline.plan import Plan
from ..benchmark.pipeline.run import Failure, Grid
from ..benchmark.plugins import calls as memo
from ..benchmark.plugins import learns
from ..benchmark.report import compare, ratings, rows, tables
from ..benchmark.report.examples import examples_page
from ..benchmark.report.notes import notes
from ..benchmark.report.plot import plot_roc
from ..benchmark.report.render import Table, render, render_notes, write_csv
from ..benchmark.report.tracking import Tracker
from ..benchmark.results.store import Cell, Store
from ..benchmark.storage.cache import writable, write_atomic
from ..benchmark.storage.privacy import without_paths
from ..experiments import experiment
from ..experiments.report import Report, write_report
from ..leaderboard.ranking import Standing, rank

_ROWS = {"cells": rows.cell_rows, "scores": rows.score_rows, "texts": rows.text_rows}


@dataclass(frozen=True, repr=False)
class Results:
    """The cells of a run or of a results folder. `style` is table, markdown or latex."""

    cells: list[Cell]
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    experiments: list[Report] = field(default_factory=list)

    def __repr__(self) -> str:
        failed = [f"FAILED {failure.what}: {failure.message}" for failure in self.failures]
        return "\n".join([self.table(), *failed] if self.cells else failed)

    def table(self, style: str = "table") -> str:
        """The tables that end a run, with their notes."""
        return self._render(tables.tables(self.cells), style)

    def details(self, style: str = "table") -> str:
        """A row per cell and, where there are domains, a row per domain."""
        makers = tables.detail_table, tables.domain_table
        return self._render([make(self.cells, fpr) for fpr in self.fprs for make in makers], style)

    def held_out(self, share: float = 0.5, style: str = "table") -> str:
        """TPR and achieved FPR with thresholds set on a held-out share of the documents."""
        return self._render(
            [tables.held_out_table(self.cells, fpr, share) for fpr in self.fprs], style
        )

    def compare(
        self, group: str, *names: str, fpr: float | None = None, gated: bool = True
    ) -> list[compare.Comparison]:
        """Paired differences between detectors, or between attacks, with Holm's correction."""
        return compare.compare(self.cells, group, names, fpr or self.fprs[0], gated)

    def ranking(self, fpr: float | None = None) -> list[Standing]:
        """Per dataset, the detectors by gated TPR under their worst attack."""
        return rank(self.cells, fpr or self.fprs[0])

    def rows(self, kind: str = "cells") -> Iterator[dict[str, Any]]:
        """A dictionary per item of `kind`: cells, scores or texts."""
        return _ROWS[kind](self.cells)

    def listing(self, kind: str, style: str = "table") -> str:
        """`rows(kind)` as a table."""
        found = list(self.rows(kind))
        body = [
            [
                "" if v is None else f"{v:.6g}" if isinstance(v, float) else str(v)
                for v in row.values()
            ]
            for row in found
        ]
        return render(Table(kind.title(), list(found[0]), body, len(found[0])), style)

    def to_pandas(self, kind: str = "cells") -> Any:
        import pandas as pd

        return pd.DataFrame(self.rows(kind))

    def write_csv(self, out: TextIO, kind: str = "cells") -> None:
        found = self.rows(kind)
        # Cells may differ in their columns. Scores and texts do not, and may be too many to hold.
        head = list(found) if kind == "cells" else [next(found)]
        header = list(dict.fromkeys(name for row in head for name in row))
        write_csv(out, header, ([row.get(name) for name in header] for row in chain(head, found)))

    def csv(self, kind: str = "cells") -> str:
        self.write_csv(out := io.StringIO(), kind)
        return out.getvalue()

    def plot(self, path: str | Path) -> None:
        """Save the ROC curves as PNG, SVG or PDF."""
        plot_roc(self.cells, Path(path))

    def examples(self, path: str | Path, ids: Sequence[str] = (), count: int = 5) -> None:
        """Save a page of texts beside their rewrites: those in `ids`, or the first `count`."""
        write_atomic(Path(path), examples_page(self.cells, self.fprs[0], ids, count).encode())

    def rating_sheet(self, path: str | Path, count: int = 100) -> None:
        """Save a blind CSV sheet, on which people rate the texts of `count` documents a dataset."""
        ratings.write_sheet(self.cells, Path(path), count)

    def ratings(self, *sheets: str | Path, style: str = "table") -> str:
        """The mean ratings in the filled sheets, one sheet to a rater."""
        return render(ratings.table(self.cells, [*map(Path, sheets)]), style)

    @property
    def fprs(self) -> list[float]:
        return rows.fprs(self.cells)

    def _render(self, found: Sequence[Table], style: str) -> str:
        parts = [render(table, style) for table in found if table.rows]
        return "\n\n".join([*parts, render_notes(notes(self.cells), style)])


def load(*folders: str | Path) -> Results:
    """Every result in the folders."""
    cells = {
        cell.id: cell
        for folder in folders
        for cell in Store(Path(folder).expanduser().absolute()).load()
    }
    return Results(list(cells.values()))


def _configs(given: Given, overrides: Sequence[str], multirun: bool) -> list[config.Config]:
    return config.jobs([*given.overrides(overrides), *overrides], multirun)


def run(
    *overrides: str,
    data: Any = None,
    detectors: Plugins = (),
    attacks: Plugins = (),
    multirun: bool = False,
    progress: bool = True,
) -> Results:
    """Run every attack against every detector, and store the results in `results_dir`.

    `overrides` are as on the command line. `data` is a file's path, a dictionary of columns, a
    data frame or a `datasets.Dataset`. It, `detectors` and `attacks` each replace their group's
    default. A method that raises is listed in `failures`, and the other cells still run.
    """
    given = Given(data, detectors, attacks)
    return run_configs(given, _configs(given, overrides, multirun), sweep_name(), progress)


def plan(
    *overrides: str,
    data: Any = None,
    detectors: Plugins = (),
    attacks: Plugins = (),
    multirun: bool = False,
) -> Plan:
    """What `run` would do: its cells, how much of each is cached, and its models' sizes."""
    given = Given(data, detectors, attacks)
    configs = [each for c in _configs(given, overrides, multirun) for each in experiment.runs(c)]
    return Plan.of([given.job(each | {"stage": "plan"}) for each in configs])


def sweep_name() -> str:
    return f"{datetime.now(UTC):sweep-%Y%m%d-%H%M%S}"


def run_configs(
    given: Given, configs: Sequence[config.Config], sweep: str, progress: bool = True
) -> Results:
    """`sweep` groups the jobs' runs in W&B."""
    tracker: Tracker = methods.instantiate(configs[0], configs[0]["wandb"], "wandb", Tracker)
    tracker.check()
    runs = [experiment.runs(each) for each in configs]
    outcomes = launch.run(given, [*chain(*runs)], memo.bar if progress else memo.silent)
    cells = list({cell.id: cell for outcome in outcomes for cell in outcome.cells}.values())
    failures = list(dict.fromkeys(f for outcome in outcomes for f in outcome.failures))
    skipped = list(dict.fromkeys(skip for outcome in outcomes for skip in outcome.skipped))
    reports, rest = [], iter(outcomes)
    for each, own in zip(configs, runs, strict=True):
        done = [(run_config, next(rest)) for run_config in own]
        if "experiment" in each and any(outcome.cells for _, outcome in done):
            reports.append(write_report(each, done))
    if cells and tracker.mode != "disabled":
        private = Results([Cell(without_paths(cell.summary), cell.folder) for cell in cells])
        ranking = [
            {"fpr": fpr, **asdict(row)} for fpr in private.fprs for row in private.ranking(fpr)
        ]
        tracker.send(private.cells, ranking, Settings.of(configs[0]).results, sweep)
    return Results(cells, failures, skipped, reports)


def train(out: str | Path, detector: Any, *overrides: str) -> str:
    """Fit a detector on `train_dataset`, and save it in the folder `out`.

    Returns the overrides that run the saved detector.
    """
    folder = Path(out).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{out} is not empty; choose a new folder")
    writable(folder, "out")
    job = Given.one(detector, "detector", overrides)
    if not learns(job.detectors[0].plugin):
        raise UserError(f"{job.detectors[0].name} does not learn; try finetuned")
    if not (save := getattr(Grid(job, memo.bar).ready()[0], "save", None)):
        raise UserError(f"{job.detectors[0].name} has no form to be saved in; try finetuned")
    return str(save(folder))


def check(method: Any, *overrides: str, attack: bool = False, data: Any = None) -> Verdict:
    """Run the contract on a detector or an attack: `FILE.py:NAME`, an option's name, or an object.

    It reads 24 documents of the default dataset, unless `overrides` or `data` say otherwise.
    """
    group = "attack" if attack else "detector"
    job = Given.one(method, group, ["limit=24", *overrides], data)
    checked = (job.attacks if attack else job.detectors)[0]
    return contract.check(
        checked.name, checked.plugin, group, next(iter(job.datasets.values())), job.rt
    )


def build_dataset(out: str | Path, *overrides: str) -> None:
    """With `dataset=`, write that dataset's pairs as JSON Lines, which `--data` reads.

    Without, generate the default dataset again. `dataset.sotu.path=OUT` then runs on it.
    """
    if any(word.startswith("dataset=") for word in overrides):
        job = Given.one("none", "attack", overrides)
        if not all(dataset.paired for dataset in job.datasets.values()):
            raise UserError("only a dataset of pairs can be written; try dataset=twins")
        rows = (row for name, d in job.datasets.items() for row in d.pairs(name))
        write_atomic(Path(out).expanduser(), "".join(json.dumps(r) + "\n" for r in rows).encode())
        return
    (job_config,) = config.jobs(["+builder=sotu", *overrides])
    node = dict(job_config["builder"])
    documents = node.pop("documents")
    twins = methods.instantiate(job_config, node, "builder", Twins)
    sotu.rebuild(Path(out), twins, documents, runtime(job_config))
