"""The results folder. Reports, W&B and the leaderboard read nothing else.

cells/ID.json           a cell's summary, written last
cells/ID-HASH.parquet   its per-text scores and quality
texts/HASH.parquet      a list of texts, shared by all the cells that scored it
suites/HASH.suite.json  a copy of each suite that was run
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ..errors import UserError, first_line
from ..metrics.measures import APART
from ..storage import migrate
from ..storage.files import write_atomic
from ..storage.hashes import fingerprint
from .cell import Cell, checksum
from .summary import FORMAT, Summary, parse, plain
from .trial import Trial

_TEXTS_AT_ONCE = 20_000


def dump(summary: Summary) -> bytes:
    return json.dumps({"format": FORMAT, **plain(summary)}, indent=1, allow_nan=False).encode()


def _read(path: Path) -> tuple[Summary, int]:
    """A cell's summary, and the format that it was stored in."""
    try:
        data = json.loads(path.read_bytes())
        if data["format"] not in range(1, FORMAT + 1):
            raise UserError(
                f"{path} has format {data['format']}, which this release cannot read; "
                "upgrade detectbench"
            )
        return parse(data, Summary, data["format"]), data["format"]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(
            f"{path} is not a result ({first_line(error)}); delete it, and run its command again"
        ) from error


def _replaces(new: Summary, old: Summary) -> bool:
    texts = [(s.detector.name, s.attack.name, s.dataset.name, s.protocol) for s in (new, old)]
    return (
        texts[0] == texts[1]
        and (new.dataset.settings, new.run) == (old.dataset.settings, old.run)
        and migrate.replaces(new.attack.settings, old.attack.settings)
        and migrate.replaces(new.detector.settings, old.detector.settings)
    )


def _place(summary: Summary) -> list[object]:
    methods = ((m.name, str(m.settings)) for m in (summary.attack, summary.detector))
    return [summary.dataset.name, not summary.attack.baseline, *methods]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._whole: set[Path] = set()

    def save_texts(self, trial: Trial) -> dict[str, str]:
        """Store what all of a trial's cells share, and return the files' names."""
        apart = trial.shown.apart
        return {
            "human": self._save_list([row.text for row in trial.shown.human]),
            "original": self._save_list([row.text for row in trial.shown.machine]),
            "attacked": self._save_list(trial.attacked),
            "rewrite": self._save_list([rewrite.text for rewrite in trial.rewrites]),
        } | ({APART: self._save_list([row.text for row in apart])} if apart else {})

    def _save_list(self, texts: Sequence[str]) -> str:
        path = self.folder / "texts" / f"{fingerprint(texts)}.parquet"
        if not self._is_whole(path):
            schema, sink = pa.schema({"text": pa.large_string()}), pa.BufferOutputStream()
            with pq.ParquetWriter(sink, schema, compression="zstd") as writer:
                for start in range(0, len(texts), _TEXTS_AT_ONCE):
                    writer.write(pa.table([texts[start : start + _TEXTS_AT_ONCE]], schema=schema))
            write_atomic(path, sink.getvalue())
            self._whole.add(path)
        return path.name

    def _is_whole(self, path: Path) -> bool:
        """Whether a list of texts is there, and still has the hash that names it."""
        if path not in self._whole:
            with suppress(OSError, ValueError, KeyError, AttributeError, pa.ArrowException):
                batches = pq.ParquetFile(path).iter_batches(_TEXTS_AT_ONCE, use_threads=False)
                if (
                    fingerprint(t for batch in batches for t in batch["text"].to_pylist())
                    == path.stem
                ):
                    self._whole.add(path)
        return path in self._whole

    def save_suite(self, name: str, data: bytes) -> None:
        path = self.folder / "suites" / f"{name}.suite.json"
        if not path.is_file() or path.read_bytes() != data:
            write_atomic(path, data)

    def save(self, summary: Summary, scores: pa.Table) -> Cell:
        """Store a cell, in place of an earlier result with its id.

        Earlier scores that differ stay under their own name: another process may be about to
        write the summary that points to them.
        """
        pq.write_table(scores, sink := pa.BufferOutputStream(), compression="zstd")
        data, folder = bytes(sink.getvalue()), self.folder / "cells"
        name = f"{summary.id}-{checksum(data)}.parquet"
        write_atomic(folder / name, data)
        write_atomic(folder / f"{summary.id}.json", dump(summary := replace(summary, scores=name)))
        return Cell(summary, self.folder)

    def load(self) -> list[Cell]:
        """Of two files that hold one cell, the later counts."""
        paths = sorted((self.folder / "cells").glob("*.json"), key=lambda p: p.stat().st_mtime_ns)
        stored = sorted(map(_read, paths), key=lambda pair: pair[0].created)
        new = [summary for summary, format in stored if format > 1]
        kept = (s for s, format in stored if format > 1 or not any(_replaces(n, s) for n in new))
        latest = {summary.id: summary for summary in kept}
        if not latest:
            raise UserError(f"{self.folder} holds no results; name the results_dir of a run")
        by_id = (latest[id] for id in sorted(latest))
        return [Cell(summary, self.folder) for summary in sorted(by_id, key=_place)]
