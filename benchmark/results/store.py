"""The results folder. Reports, W&B and the leaderboard read nothing else.

cells/ID.json           a cell's summary, written last
cells/ID-HASH.parquet   its per-text scores and quality
texts/HASH.parquet      a list of texts, shared by all the cells that scored it
suites/HASH.suite.json  a copy of each suite that was run
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import UserError, first_line
from ..metrics.measures import Samples
from ..storage.cache import write_atomic
from .trial import fingerprint

FORMAT = 1
_TEXTS_AT_ONCE = 20_000


def _parquet(table: Any) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def _read(folder: Path, name: str) -> Any:
    if not re.fullmatch(r"[0-9a-f-]+\.parquet", name):
        raise UserError(
            f"a result in {folder.parent} names the file {name!r}; run its command again"
        )
    try:
        return pq.ParquetFile(folder / name).read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise UserError(
            f"cannot read {folder / name} ({first_line(error)}); run its command again"
        ) from error


@dataclass(frozen=True, eq=False)
class Cell:
    """The result of one detector on one dataset under one attack."""

    summary: dict[str, Any]
    folder: Path
    # For a cell that is in no folder: its scores, and what gives its `texts`.
    table: Any = None
    suite_texts: Callable[[str], list[str]] | None = None

    @property
    def id(self) -> str:
        return str(self.summary["id"])

    @property
    def metrics(self) -> dict[str, Any]:
        return dict(self.summary["metrics"])

    def name(self, group: str) -> str:
        return str(self.summary[group]["name"])

    def is_control(self, group: str) -> bool:
        """Whether its attack, or its detector, is only there to read the others against."""
        return bool(self.summary[group]["about"].get("control"))

    @property
    def scores_path(self) -> Path:
        return self.folder / "cells" / str(self.summary["scores"])

    def scores(self) -> Any:
        """A pyarrow table with one row per text."""
        if self.table is not None:
            return self.table
        return _read(self.folder / "cells", self.summary["scores"])

    @cached_property
    def samples(self) -> Samples:
        return Samples.of(self.scores())

    def has_texts(self) -> bool:
        """A cell that came from W&B has none."""
        if self.suite_texts:
            return True
        names = self.summary.get("texts", {}).values()
        return bool(names) and all((self.folder / "texts" / name).is_file() for name in names)

    def texts(self, kind: str) -> list[str]:
        """The `human`, `original` or `attacked` texts as scored, or each `rewrite` as judged."""
        if self.suite_texts:
            return self.suite_texts(kind)
        return list(_read(self.folder / "texts", self.summary["texts"][kind])["text"].to_pylist())


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save_texts(self, texts: Sequence[str]) -> str:
        path = self.folder / "texts" / f"{fingerprint(texts)}.parquet"
        if not path.exists():
            schema, sink = pa.schema({"text": pa.large_string()}), pa.BufferOutputStream()
            with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
                for start in range(0, len(texts), _TEXTS_AT_ONCE):
                    writer.write(pa.table([texts[start : start + _TEXTS_AT_ONCE]], schema=schema))
            write_atomic(path, sink.getvalue())
        return path.name

    def save_suite(self, name: str, data: bytes) -> None:
        if not (path := self.folder / "suites" / f"{name}.suite.json").exists():
            write_atomic(path, data)

    def save(self, summary: dict[str, Any], scores: Any) -> Cell:
        """Store a cell, in place of an earlier result with its id.

        Earlier scores that differ stay under their own name: another process may be about to
        write the summary that points to them.
        """
        data, folder = _parquet(scores), self.folder / "cells"
        name = f"{summary['id']}-{hashlib.sha256(data).hexdigest()[:12]}.parquet"
        summary = {**summary, "scores": name}
        write_atomic(folder / name, data)
        write_atomic(
            folder / f"{summary['id']}.json",
            json.dumps(summary, indent=1, allow_nan=False).encode(),
        )
        return Cell(summary, self.folder)

    def load(self) -> list[Cell]:
        cells = []
        for path in sorted((self.folder / "cells").glob("*.json")):
            try:
                summary = json.loads(path.read_bytes())
                found = summary["format"]
            except (ValueError, KeyError, TypeError) as error:
                raise UserError(
                    f"{path} is not a result; delete it, and run its command again"
                ) from error
            if found != FORMAT:
                raise UserError(
                    f"{path} has format {found}, which this release cannot read; upgrade "
                    "detectbench"
                )
            cells.append(Cell(summary, self.folder))
        if not cells:
            raise UserError(f"{self.folder} holds no results; name the results_dir of a run")
        return sorted(
            cells,
            key=lambda c: (
                c.name("dataset"),
                c.name("attack") != "none",
                c.name("attack"),
                str(c.summary["attack"]["settings"]),
                c.name("detector"),
                str(c.summary["detector"]["settings"]),
            ),
        )
