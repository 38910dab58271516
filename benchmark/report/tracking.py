"""Sends finished results to Weights & Biases: figures and settings, but none of the data."""

import hashlib
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
lazy import wandb

from ..errors import UserError, first_line
from ..metrics.rates import roc
from ..results.cell import Cell
from ..results.store import dump
from .labels import label
from .rows import figures

log = logging.getLogger(__name__)
_ROC_POINTS = 1000
_OUR_WORDS = ("label", "invalid")  # The columns of text that hold nothing of the user's.
_NO_REASON = "the reason was not sent"
# The client otherwise records the command line, console, host, git state, packages and hardware.
_PRIVATE = {
    "console": "off",
    "host": "anon",
    "disable_git": True,
    "save_code": False,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
    "silent": True,
}


@dataclass(frozen=True)
class Tracker:
    mode: Literal["disabled", "offline", "online"]
    project: str = "detectbench"
    entity: str | None = None
    group: str | None = None

    def check(self) -> None:
        """Online, a missing key is an error now, so that the client never prompts for one."""
        if self.mode == "online":
            os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
            try:
                known = wandb.login(prompt=False, verify=False)
            except wandb.Error as error:
                raise UserError(f"wandb=online: {first_line(error)}") from error
            if not known:
                raise UserError("wandb=online needs a key; set WANDB_API_KEY, or use wandb=offline")

    def send(
        self, cells: Sequence[Cell], ranking: Sequence[Mapping[str, Any]], folder: Path, group: str
    ) -> None:
        """One run per cell, and one for the ranking. Pass cells that went through `without_paths`.

        The results are on disk by now, so a failure only warns.
        """
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        try:
            for item in label(cells):
                name = f"{item.dataset} / {item.attack} / {item.detector}"
                with self._run(folder, group, name, "cell") as run:
                    _log_cell(run, *_anonymous(item.cell))
            if ranking:
                with self._run(folder, group, "ranking", "ranking") as run:
                    rows = [list(row.values()) for row in ranking]
                    run.log({"ranking": wandb.Table(columns=list(ranking[0]), data=rows)})
        except Exception as error:
            log.warning(
                "W&B failed (%s); the results are in %s, and running again sends them",
                first_line(error),
                folder,
            )

    @contextmanager
    def _run(self, folder: Path, group: str, name: str, kind: str) -> Iterator[Any]:
        run = wandb.init(
            mode=self.mode,
            project=self.project,
            entity=self.entity,
            group=self.group or group,
            name=name,
            job_type=kind,
            dir=os.environ.get("WANDB_DIR") or folder,
            reinit="create_new",  # A run that the caller has open stays open, and stays theirs.
            settings=wandb.Settings(**_PRIVATE, init_timeout=30),
        )
        try:
            yield run
        finally:
            run.finish()


def _anonymous(cell: Cell) -> tuple[Cell, bytes]:
    """The cell with numbers for its ids, documents and domains, and its file of scores.

    The numbers sort as the names do, so every figure and interval comes out as before.
    """
    table, aliases = cell.scores(), {}
    for at, column in enumerate(table.schema):
        if column.name not in _OUR_WORDS and column.type in (pa.string(), pa.large_string()):
            values = table[at].to_pylist()
            names = sorted(set(values) - {None, ""})
            aliases[column.name] = alias = {
                name: _NO_REASON if column.name == "reason" else f"{n:0{len(str(len(names)))}}"
                for n, name in enumerate(names, 1)
            }
            table = table.set_column(
                at, column, pa.array((alias.get(v, v) for v in values), column.type)
            )

    def renamed(metric: Any) -> Any:
        """One that is no single figure is by domain."""
        if isinstance(metric, dict):
            return {renamed(domain): figures for domain, figures in metric.items()}
        if isinstance(metric, list):
            return [*map(renamed, metric)]
        return aliases["domain"].get(metric, metric)

    pq.write_table(table, sink := pa.BufferOutputStream(), compression="zstd")
    data, unscorable = bytes(sink.getvalue()), sum(cell.summary.unscorable.values())
    summary = replace(
        cell.summary,
        metrics={name: renamed(metric) for name, metric in cell.metrics.items()},
        unscorable={_NO_REASON: unscorable} if unscorable else {},
        scores=f"{cell.id}-{hashlib.sha256(data).hexdigest()[:12]}.parquet",
    )
    return Cell(summary, table=table), data


def _log_cell(run: Any, cell: Cell, scores: bytes) -> None:
    summary = cell.summary
    groups = ("dataset", "attack", "detector")
    run.config.update(
        {group: cell.name(group) for group in groups}
        | {f"{group}_settings": getattr(summary, group).settings for group in groups}
        | {"protocol": summary.protocol, "run": summary.run, "versions": summary.versions}
        | {"cell_id": cell.id}
    )
    run.summary.update(figures(cell))
    curve = np.column_stack(roc(cell.samples.raw))
    if len(curve) > _ROC_POINTS:  # Thinned on the logarithmic axis, so low FPRs keep their detail.
        curve = curve[np.unique(np.geomspace(1, len(curve), _ROC_POINTS).astype(int)) - 1]
    table = wandb.Table(columns=["fpr", "tpr"], data=curve.tolist())
    run.log({"roc": wandb.plot.line(table, "fpr", "tpr", title="ROC")})
    artifact = wandb.Artifact(f"result-{cell.id}", type="result")
    for name, data in (f"{cell.id}.json", dump(summary)), (summary.scores, scores):
        with artifact.new_file(f"cells/{name}", mode="wb") as file:
            file.write(data)
    run.log_artifact(artifact)


def download(project: str, folder: Path) -> None:
    """Put the results that runs sent to `ENTITY/PROJECT` into a results folder, without texts."""
    Tracker("online").check()
    try:
        # Oldest first, so that a cell's latest result stays.
        for run in wandb.Api().runs(project, {"jobType": "cell"}, order="+created_at"):
            for artifact in run.logged_artifacts():
                if artifact.type == "result":
                    artifact.download(str(folder))
    except (wandb.Error, ValueError) as error:
        raise UserError(f"cannot read the W&B project {project} ({first_line(error)})") from error
