"""Per-text results on disk, as immutable JSON Lines shards that many writers can add to."""

from __future__ import annotations

import errno
import hashlib
import json
import logging
import os
import time
import uuid
from pathlib import Path
from typing import Any

from ..errors import UserError

FORMAT = 1
VOLATILE = "<volatile>"  # A table with this key anywhere in its identity is not kept on disk.
log = logging.getLogger(__name__)
_COMMIT_SECONDS = 5.0


def digest(value: Any) -> str:
    """A 128-bit hash of plain data."""
    data = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(data.encode()).hexdigest()[:32]


def text_key(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def write_atomic(path: Path, data: bytes) -> None:
    """Write a file so that a reader, or a crash, sees all of it or none of it."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        remedy = "make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "make it writable"
        raise UserError(
            f"cannot write {path} ({error.strerror}); {remedy} or choose another folder, "
            "and run again to resume"
        ) from error


class Table:
    """The results of one computation, by key. The first value stored under a key stays."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._values: dict[str, Any] = {}
        self._new: dict[str, Any] = {}
        self._committed = time.monotonic()
        for shard in sorted(folder.glob("*.jsonl")) if folder else ():  # Oldest first.
            try:
                data = shard.read_bytes()
            except OSError as error:
                raise UserError(
                    f"cannot read {shard} ({error.strerror}); mend that, or change cache_dir"
                ) from error
            if shard.stem.rpartition("-")[2] != _checksum(data):
                log.warning("cache shard %s is damaged; its texts will be computed again", shard)
                continue
            for key, value in json.loads(b"[" + data.rstrip().replace(b"\n", b",") + b"]"):
                self._values.setdefault(key, value)

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def put(self, key: str, value: Any) -> None:
        """Store a value. It is on disk after `commit`, or after a `put` some seconds later."""
        if key not in self._values:
            self._values[key] = self._new[key] = value
            if time.monotonic() - self._committed > _COMMIT_SECONDS:
                self.commit()

    def commit(self) -> None:
        if self._new and self._folder:
            data = "".join(json.dumps(row) + "\n" for row in self._new.items()).encode()
            name = f"{time.time_ns():020d}-{_checksum(data)}.jsonl"
            write_atomic(self._folder / name, data)
        self._new = {}
        self._committed = time.monotonic()


class Cache:
    """Tables by identity. Without a folder they last as long as the process."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder and folder / f"v{FORMAT}"
        self._tables: dict[str, Table] = {}

    def table(self, identity: Any) -> Table:
        name = digest(identity)
        if name not in self._tables:
            kept = self.folder and f'"{VOLATILE}":' not in json.dumps(identity)
            self._tables[name] = Table(self.folder / name if self.folder and kept else None)
        return self._tables[name]


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def writable(folder: Path, key: str) -> None:
    """Raise `UserError` now if results could not be saved in `folder` later."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"{key}={folder} is not a folder that can be written to; choose another")
