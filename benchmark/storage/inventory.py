"""What a cache's folder holds, method by method, and the removal of it."""

import re
import shutil
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from . import migrate
from .arrays import ArrayTable
from .cache import MODELS, REPLIES, STATISTICS, Cache, Note

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Stored:
    """One table, or one fine-tuned model."""

    folder: Path
    note: Note

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.folder.iterdir())

    @property
    def rows(self) -> int:
        if self.note.kind == STATISTICS:
            return len(ArrayTable(self.folder, self.note, dry=True))
        return sum(shard.read_bytes().count(b"\n") for shard in self.folder.glob("*.jsonl"))

    def is_chosen(self, methods: Collection[str], replies: bool) -> bool:
        """Whether it holds the results of one of these methods, or work that only they use."""
        if self.note.kind == REPLIES and not replies:
            return False
        if methods and self.note.owners:
            return not set(self.note.owners).isdisjoint(methods)
        return not methods or set() < set(self.note.users) <= set(methods)


def _note(folder: Path) -> Note:
    if folder.parent.name == MODELS:
        return Note.read(folder) or Note(MODELS)
    paid = migrate.holds_replies
    return Note.read(folder) or Note(REPLIES if paid(folder.glob("*.jsonl")) else UNKNOWN)


def contents(cache: Cache) -> list[Stored]:
    assert cache.folder
    folders = sorted([*cache.folder.glob("*/"), *cache.folder.glob(f"{MODELS}/*/")])
    return [Stored(f, _note(f)) for f in folders if re.fullmatch("[0-9a-f]{32}", f.name)]


def clear(cache: Cache, methods: Collection[str], replies: bool) -> None:
    """Remove what these methods stored, or all. Paid replies stay unless `replies` is true."""
    stored = contents(cache)
    try:
        if cache.folder and any(each.note.kind == UNKNOWN for each in stored):
            for method in methods:
                migrate.refuse_tables(cache.folder, method)
        for each in (each for each in stored if each.is_chosen(methods, replies)):
            # Renamed first, so that a stop leaves no half of a model behind.
            shutil.rmtree(each.folder.rename(each.folder.with_name(f".{uuid.uuid4().hex}.tmp")))
    except OSError as error:
        raise UserError(f"cannot clear {cache.folder} ({error.strerror})") from error
