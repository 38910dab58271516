"""A float32 array for each text, on disk. It is read when asked for, so a table may be any size."""

__lazy_modules__ = ["safetensors", "safetensors.numpy"]

import json
import logging
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from .cache import Note, unreadable
from .files import write_atomic
from .hashes import text_key

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    values: NDArray[np.float32]
    truncated: bool
    seconds: float

    def checksum(self, key: str) -> int:
        said = json.dumps([key, self.values.shape, self.truncated, self.seconds])
        return zlib.crc32(self.values.tobytes(), zlib.crc32(said.encode()))


class ArrayTable:
    """Each write is a new file, so writers need no lock. The first array under a key stays."""

    def __init__(self, folder: Path | None, note: Note, dry: bool = False) -> None:
        self.folder, self.note, self.dry = folder, note, dry
        self._shards: dict[str, Path] = {}
        for shard in sorted(folder.glob("*.safetensors"), reverse=True) if folder else ():
            with self._reading(shard), safe_open(shard, "np") as file:
                self._shards |= dict.fromkeys(file.keys(), shard)

    def __len__(self) -> int:
        return len(self._shards)

    def get(self, texts: Iterable[str]) -> dict[str, Kept]:
        """What is kept, of those texts that have something."""
        wanted, found = defaultdict(list), dict[str, Kept]()
        for text in texts if self._shards else ():
            if shard := self._shards.get(key := text_key(text)):
                wanted[shard].append((text, key))
        for shard, pairs in wanted.items():
            with self._reading(shard), safe_open(shard, "np", backend="pread") as file:
                notes = file.metadata()
                found |= {t: _checked(key, file.get_tensor(key), notes[key]) for t, key in pairs}
        return found

    def put(self, rows: Mapping[str, Kept]) -> None:
        keyed = ((text_key(text), row) for text, row in rows.items())
        if self.folder and (new := {key: row for key, row in keyed if key not in self._shards}):
            if not self.folder.exists():
                self.note.save(self.folder)
            arrays = {key: np.ascontiguousarray(row.values) for key, row in new.items()}
            notes = {key: json.dumps([*row[1:], row.checksum(key)]) for key, row in new.items()}
            shard = self.folder / f"{time.time_ns():020d}-{uuid.uuid4().hex[:16]}.safetensors"
            write_atomic(shard, save(arrays, notes))
            self._shards |= dict.fromkeys(new, shard)

    @contextmanager
    def _reading(self, shard: Path) -> Iterator[None]:
        """A shard that is gone or damaged is forgotten, so that its texts can be stored anew."""
        try:
            yield
            return
        except (SafetensorError, ValueError, LookupError, TypeError):
            log.warning("cache shard %s is damaged; its texts will be computed again", shard)
            if not self.dry:
                with suppress(OSError):
                    shard.unlink()
        except OSError as error:
            if shard.exists():
                raise unreadable(shard, error) from error
        self._shards = {key: each for key, each in self._shards.items() if each != shard}


def _checked(key: str, values: Any, note: str) -> Kept:
    truncated, seconds, checksum = json.loads(note)
    if (row := Kept(values, truncated, seconds)).checksum(key) != checksum:
        raise ValueError(key)
    return row
