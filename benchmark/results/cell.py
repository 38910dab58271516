"""A cell: the result of one detector on one dataset under one attack."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..data.dataset import Dataset, per_dataset
from ..errors import UserError, first_line
from ..metrics.measures import APART, CellScores, measure
from ..plugins.calls import Scored
from ..storage.hashes import fingerprint
from .summary import MethodSummary, Summary, TrialSummary
from .trial import Trial


@per_dataset
def repeats(dataset: Dataset) -> list[bool]:
    """Which human rows repeat another's text. The one that counts is in the first domain."""
    first: dict[str, int] = {}
    for position, row in enumerate(rows := dataset.human):
        if row.domain < rows[first.setdefault(row.text, position)].domain:
            first[row.text] = position
    return [first[row.text] != position for position, row in enumerate(rows)]


def _damaged(path: Path, cause: str) -> UserError:
    return UserError(f"cannot read {path} ({cause}); run its command again")


def _read(path: Path, name: str) -> tuple[Any, bytes]:
    if not re.fullmatch(r"[0-9a-f-]+\.parquet", name):
        raise _damaged(path.parent, f"a result names the file {name!r}")
    try:
        data = (path / name).read_bytes()
        return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False), data
    except (OSError, pa.ArrowException) as error:
        raise _damaged(path / name, first_line(error)) from error


def checksum(data: bytes) -> str:
    """What ends the name of a file of scores."""
    return hashlib.sha256(data).hexdigest()[:12]


@dataclass(frozen=True, eq=False)
class Cell:
    summary: Summary
    folder: Path = Path()
    # For a cell that is in no folder: its scores, and what gives its `texts`.
    table: Any = None
    suite_texts: Callable[[str], list[str]] | None = None

    @classmethod
    def of(
        cls,
        trial: Trial,
        shared: TrialSummary,
        detector: MethodSummary,
        scored: Sequence[Scored],
        fprs: Sequence[float],
    ) -> Cell:
        """From the scores of `trial.documents()`, whoever computed them."""
        h, m = len(trial.shown.human), len(trial.shown.machine)
        human, original, attacked = scored[:h], scored[h : h + m], scored[h + m : h + 2 * m]
        shown = [*human, *scored[h + m :]]
        originals = [None] * h + [s.score for s in original] + [None] * len(trial.shown.apart)
        if not any(s.reason is None for s in human):
            which = "human " * any(s.reason is None for s in attacked)
            raise UserError(f"it scored no {which}text of {trial.name}: {shown[0].reason}")
        summary = Summary(
            **vars(shared),
            detector=detector,
            queried=not set(detector.parts).isdisjoint(shared.attack.targets),
            unscorable=dict(Counter(s.reason for s in shown if s.reason)),
            cut={
                "human": sum(s.truncated for s in human),
                "machine": sum(s.truncated for s in attacked),
            },
            seconds_per_text=sum(s.seconds for s in shown) / len(shown),
            fprs=list(fprs),
        )
        own = {
            "score": pa.array([s.score for s in shown], pa.float64()),
            "reason": pa.array([s.reason for s in shown], pa.string()),
            "cut": pa.array([s.truncated for s in shown], pa.bool_()),
            "repeat": pa.array([*repeats(trial.shown), *[False] * (len(shown) - h)], pa.bool_()),
            "original_score": pa.array(originals, pa.float64()),
        }
        place = {name: trial.columns[name] for name in ("id", "document", "domain", "label")}
        return cls(summary, table=pa.table(place | own | trial.columns))

    @property
    def id(self) -> str:
        return self.summary.id

    def name(self, group: str) -> str:
        """That of its `dataset`, `attack` or `detector`."""
        return str(getattr(self.summary, group).name)

    def method(self, group: str) -> MethodSummary:
        return self.summary.attack if group == "attack" else self.summary.detector

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Every figure, under its name in CSV. Where none is stored, they come from the scores."""
        return self.summary.metrics or measure(self.samples, self.summary.fprs)

    def scores(self) -> Any:
        """A pyarrow table with a row per text: the human ones, the machine ones, those apart."""
        if self.table is not None:
            return self.table
        table, data = _read(self.folder / "cells", name := self.summary.scores)
        if not name.endswith(f"-{checksum(data)}.parquet"):
            raise _damaged(self.folder / "cells" / name, "it is damaged")
        return table

    def machine_scores(self) -> Any:
        """The rows of `scores` that stand beside `texts("original")` and `texts("attacked")`."""
        return self.scores().slice(self.summary.dataset.n_human, self.summary.dataset.n_machine)

    @cached_property
    def samples(self) -> CellScores:
        return CellScores.of(self.scores())

    def has_texts(self) -> bool:
        """A cell that came from W&B has none."""
        if self.suite_texts:
            return True
        names = self.summary.texts.values()
        return bool(names) and all((self.folder / "texts" / name).is_file() for name in names)

    def texts(self, kind: str) -> list[str]:
        """The `human`, `original`, `attacked` or `apart` texts as scored, or each `rewrite`."""
        if self.suite_texts:
            return self.suite_texts(kind)
        if kind == APART and not self.summary.dataset.n_apart:
            return []
        name = self.summary.texts[kind]
        try:
            texts: list[str] = _read(self.folder / "texts", name)[0]["text"].to_pylist()
            if name == f"{fingerprint(texts)}.parquet":
                return texts
        except ValueError, KeyError:
            pass
        raise _damaged(self.folder / "texts" / name, "it is damaged")
