"""The commands, as Python functions."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from tqdm.auto import tqdm

from .benchmark import config, contract, memo, methods
from .benchmark.cache import write_atomic
from .benchmark.contract import Verdict
from .benchmark.data import sotu
from .benchmark.data.files import InMemory
from .benchmark.data.twins import Twins
from .benchmark.errors import UserError
from .benchmark.grid import Failure, Grid
from .benchmark.job import Job, Skip, runtime
from .benchmark.methods import Method
from .benchmark.privacy import without_paths
from .benchmark.report import compare, rows, tables
from .benchmark.report.examples import examples_page
from .benchmark.report.notes import notes
from .benchmark.report.plot import plot_roc
from .benchmark.report.render import Table, render, render_notes, write_csv
from .benchmark.results import Cell, Store
from .benchmark.tracking import Tracker
from .leaderboard.ranking import Standing, rank

# `FILE.py:NAME` strings, functions, classes or instances; or the same by name.
Plugins = Sequence[Any] | Mapping[str, Any]
_ROWS = {"cells": rows.cell_rows, "scores": rows.score_rows, "texts": rows.text_rows}


@dataclass(frozen=True, repr=False)
class Results:
    """The cells of a run or of a results folder. `style` is table, markdown or latex."""

    cells: list[Cell]
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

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


@contextmanager
def bar(label: str, total: int) -> Iterator[Callable[[int], object]]:
    interval = 0.2 if sys.stderr.isatty() else 20.0
    with tqdm(
        desc=label, total=total, unit="text", disable=not total, mininterval=interval, smoothing=0
    ) as bar:
        yield bar.update


def _plugins(given: Plugins, group: str) -> list[Method]:
    if isinstance(given, str) or callable(given):
        given = [given]
    found = []
    for name, thing in (
        given.items() if isinstance(given, Mapping) else ((None, item) for item in given)
    ):
        if isinstance(thing, str):
            method = methods.from_file(thing, group)
        else:
            method = Method(
                getattr(thing, "__name__", type(thing).__name__), methods.adapt(thing, group)
            )
        found.append(replace(method, name=name or method.name))
    return found


class Given:
    """The data and plugins that a caller brings. Each replaces its group's default."""

    def __init__(self, data: Any, detectors: Plugins, attacks: Plugins) -> None:
        self._data = data
        self._plugins = {
            "detector": _plugins(detectors, "detector"),
            "attack": _plugins(attacks, "attack"),
        }

    @classmethod
    def one(cls, method: Any, group: str, overrides: Sequence[str], data: Any = None) -> Job:
        """A job for one method: an option's name, or a plugin. The other group needs no model."""
        named = isinstance(method, str) and method.isidentifier()
        own = {"detector": [], "attack": [], group: [] if named else [method]}
        chosen = {"attack": "none", "detector": "newlines", group: method if named else "[]"}
        given = cls(data, own["detector"], own["attack"])
        words = [*(f"{key}={value}" for key, value in chosen.items()), *overrides]
        return given.job(config.jobs([*given.overrides(words), *words])[0])

    def overrides(self, others: Sequence[str]) -> list[str]:
        chosen = {override.partition("=")[0] for override in others}
        added = [
            f"{group}=[]" for group, found in self._plugins.items() if found and group not in chosen
        ]
        if self._data is not None and "dataset" in chosen and "dataset=file" not in others:
            raise UserError("--data replaces the dataset, so leave out dataset=")
        return (
            [*added, "dataset=file"]
            if self._data is not None and "dataset" not in chosen
            else added
        )

    def job(self, job_config: config.Config) -> Job:
        if self._data is None:
            return Job.of(job_config, self._plugins)
        # A path is set here, not as an override, so that no character in it means anything.
        file = methods.instantiate(job_config, job_config["dataset"]["file"], "dataset.file")
        on_disk = isinstance(self._data, str | Path)
        source = replace(file, path=str(self._data)) if on_disk else InMemory(self._data, file)
        return Job.of(job_config, self._plugins, Method("data", source))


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
    configs = config.jobs([*given.overrides(overrides), *overrides], multirun)
    return run_jobs([given.job(job_config) for job_config in configs], sweep_name(), progress)


def sweep_name() -> str:
    return f"{datetime.now(UTC):sweep-%Y%m%d-%H%M%S}"


def run_jobs(jobs: Sequence[Job], sweep: str, progress: bool = True) -> Results:
    """`sweep` groups the jobs' runs in W&B."""
    tracker: Tracker = methods.instantiate(
        jobs[0].config, jobs[0].config["wandb"], "wandb", Tracker
    )
    tracker.check()
    cells: dict[tuple[Path, str], Cell] = {}
    failures: list[Failure] = []
    skipped: list[Skip] = []
    for job in jobs:
        outcome = Grid(job, bar if progress else memo.silent).run()
        cells |= {(cell.folder, cell.id): cell for cell in outcome.cells}
        failures += outcome.failures
        skipped += outcome.skipped
    unique = list({cell.id: cell for cell in cells.values()}.values())
    results = Results(unique, list(dict.fromkeys(failures)), list(dict.fromkeys(skipped)))
    if unique and tracker.mode != "disabled":
        private = Results([Cell(without_paths(cell.summary), cell.folder) for cell in unique])
        ranking = [
            {"fpr": fpr, **asdict(row)} for fpr in private.fprs for row in private.ranking(fpr)
        ]
        tracker.send(private.cells, ranking, jobs[0].settings.results, sweep)
    return results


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
    """Write the default dataset's file again. `dataset.sotu.path=OUT` then runs on it."""
    (job_config,) = config.jobs(["+builder=sotu", *overrides])
    node = dict(job_config["builder"])
    documents = node.pop("documents")
    twins = methods.instantiate(job_config, node, "builder", Twins)
    sotu.rebuild(Path(out), twins, documents, runtime(job_config))
