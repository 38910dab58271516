"""Per-text results on disk, as immutable JSON Lines shards that many writers can add to."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import UserError
from . import migrate
from .files import write_atomic
from .hashes import digest, text_key
from .keys import VOLATILE, flat

FORMAT = 1
NOTE = "table.json"
MODELS = "models"  # The folder of fine-tuned models, and the kind in their notes.
REPLIES = "replies"  # The kind of table that was paid for.
STATISTICS = "token statistics"  # The kind of table that holds arrays.
log = logging.getLogger(__name__)
_COMMIT_SECONDS = 5.0
_WORTH_A_SHARD = 0.05  # Seconds of work.
type Row = list[Any]  # What was computed for a text. Its last item is the seconds that it took.


class NotCachedError(Exception):
    """What a dry run gets in place of work that the cache lacks."""


@dataclass
class Note:
    """What a table's folder says of itself, since its name is a one-way hash."""

    kind: str
    settings: dict[str, Any] = field(default_factory=dict)  # With the `id` and `version`.
    owners: list[str] = field(default_factory=list)  # The methods whose very results it holds.
    users: list[str] = field(default_factory=list)  # All the methods that have read it.

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        with suppress(OSError, ValueError, TypeError):
            return cls(**json.loads((folder / NOTE).read_bytes()))
        return None

    def save(self, folder: Path) -> None:
        """Add its names to those that the folder has."""
        old = Note.read(folder) or Note("")
        owners, users = sorted({*old.owners, *self.owners}), sorted({*old.users, *self.users})
        if (new := Note(self.kind, self.settings, owners, users)) != old:
            write_atomic(folder / NOTE, json.dumps(asdict(new), indent=1).encode())


def unreadable(shard: Path, error: OSError) -> UserError:
    reason = error.strerror or error
    return UserError(f"cannot read {shard} ({reason}); mend that, or change cache_dir")


class CacheTable:
    """The results of one computation, by key. The first value stored under a key stays."""

    def __init__(self, folder: Path | None, note: Note | None = None, dry: bool = False) -> None:
        self.folder, self.note, self.dry = folder, note or Note(""), dry
        self._values: dict[str, Any] = {}
        self._new: dict[str, Any] = {}
        self._committed = time.monotonic()
        for shard in sorted(folder.glob("*.jsonl")) if folder else ():  # Oldest first.
            try:
                data = shard.read_bytes()
            except OSError as error:
                raise unreadable(shard, error) from error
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
        if self._new and self.folder:
            if not self.folder.exists():
                self.note.save(self.folder)
            data = "".join(json.dumps(row) + "\n" for row in self._new.items()).encode()
            write_atomic(self.folder / f"{time.time_ns():020d}-{_checksum(data)}.jsonl", data)
        self._new = {}
        self._committed = time.monotonic()

    def rows(self, texts: Iterable[str]) -> list[Any]:
        """The row of each text, or None."""
        return [self._values.get(text_key(text)) for text in texts]

    def missing(self, texts: Iterable[str]) -> list[str]:
        """The distinct texts that have no row."""
        return [text for text in dict.fromkeys(texts) if text_key(text) not in self._values]

    def seconds(self, texts: Iterable[str]) -> float:
        """How long the rows of these texts took to compute."""
        return float(sum(row[-1] for row in self.rows(texts) if row))

    def fill(
        self,
        texts: Sequence[str],
        compute: Callable[[list[str]], Iterable[Mapping[str, Row]]],
        usable: Callable[[str, Row], bool] = lambda text, row: True,
    ) -> list[Any]:
        """The row of each text. `compute` gets the texts that lack one, and yields rows by text.

        Each batch is saved as it comes, unless batches come too fast to be worth a file each.
        """
        keys = {text: text_key(text) for text in texts}
        rows = {text: self._values.get(key) for text, key in keys.items()}
        todo = [text for text, row in rows.items() if row is None or not usable(text, row)]
        if todo and self.dry:
            raise NotCachedError
        spare, since = 0.0, time.monotonic()
        try:
            for batch in compute(todo) if todo else ():
                rows.update(batch)
                for text, row in batch.items():
                    self.put(keys[text], row)
                # Batches that finish together are paid for by the wait before the first.
                if (spare := spare + time.monotonic() - since) > _WORTH_A_SHARD:
                    spare -= _WORTH_A_SHARD
                    self.commit()
                since = time.monotonic()
        finally:
            self.commit()
        return [rows[text] for text in texts]


class Cache:
    """Tables by key. Without a folder they last as long as the process. A dry one only reads."""

    def __init__(self, folder: Path | None = None, dry: bool = False) -> None:
        self.folder, self.dry = folder and folder / f"v{FORMAT}", dry
        self._tables: dict[str, Any] = {}
        self._users: list[str] = []

    @contextmanager
    def used_by(self, method: str) -> Iterator[None]:
        """The tables that are opened inside are noted as this method's."""
        outer, self._users = self._users, [method]
        try:
            yield
        finally:
            self._users = outer

    def table(self, key: list[Any], described: Any, own: bool = False) -> CacheTable:
        """The key starts with the table's kind. `own` is for the results of the method in hand."""
        return self.open(CacheTable, key, described, own)

    def open[T](
        self,
        make: Callable[[Path | None, Note, bool], T],
        key: list[Any],
        described: Any,
        own: bool = False,
    ) -> T:
        """`table`, for a table of any class."""
        if (name := digest(key)) not in self._tables:
            folder = None
            if self.folder and f'"{VOLATILE}":' not in json.dumps(key):
                folder = migrate.table_folder(self.folder, key, "".join(self._users), not self.dry)
            self._tables[name] = make(folder, note := Note(key[0], flat(described)), self.dry)
            self.sign(note, folder, own)
        elif self._users:
            known = self._tables[name]
            if self._users[0] not in (known.note.owners if own else known.note.users):
                self.sign(known.note, known.folder, own)
        table: T = self._tables[name]
        return table

    def sign(self, note: Note, folder: Path | None, own: bool = False) -> None:
        """Add the method in hand to a note, and to its copy on disk."""
        if note.kind == REPLIES and folder and folder.exists() and not Note.read(folder):
            note.users.append("?")  # Who else paid for these is unknown, so no name clears them.
        note.users += self._users
        note.owners += self._users * own
        if folder and folder.exists() and not self.dry:
            with suppress(UserError):  # A read-only cache still serves what it has.
                note.save(folder)

    def forget(self) -> None:
        """Drop what is held in memory."""
        self._tables.clear()


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
