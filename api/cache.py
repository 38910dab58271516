"""`cache list` and `cache clear`, as Python functions."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..benchmark.config.compose import GROUPS, jobs
from ..benchmark.config.settings import Settings
from ..benchmark.errors import UserError
from ..benchmark.report.labels import by_name
from ..benchmark.report.render import Table, render
from ..benchmark.storage import inventory
from ..benchmark.storage.cache import REPLIES, Cache
from ..benchmark.storage.inventory import UNKNOWN, Stored

log = logging.getLogger(__name__)
_NOTES = {
    REPLIES: "Replies were paid for, so `cache clear` keeps them unless you pass --replies.",
    UNKNOWN: "An unknown table is from an earlier release, and is named when a run next uses it.",
}


@dataclass(frozen=True)
class Cached:
    """One method's cached work of one kind, under one set of settings. `size` is in bytes."""

    method: str
    kind: str
    settings: dict[str, Any]
    texts: int
    size: int


class CachedWork(list[Cached]):
    @classmethod
    def of(cls, tables: Sequence[Stored]) -> CachedWork:
        groups = defaultdict(list)  # A detector that learns has a table for each fold.
        for table in tables:
            note = table.note
            groups[", ".join(note.owners or note.users), note.kind, repr(note.settings)].append(
                table
            )
        work = cls()
        for (method, kind, _), own in sorted(groups.items()):
            texts, size = sum(table.rows for table in own), sum(table.size for table in own)
            work.append(Cached(method, kind, own[0].note.settings, texts, size))
        return work

    def __repr__(self) -> str:
        labels = [(c.method, c.kind, c.settings.get("id") or c.settings.get("model")) for c in self]
        apart = by_name(labels, [c.settings for c in self])
        rows = []
        for c, (_, kind, what), detail in zip(self, labels, apart, strict=True):
            holds = f"{kind}: {what}" if what and kind not in ("scores", "rewrites") else kind
            version = "" if what == "function" else str(c.settings.get("version", ""))
            sizes = f"{c.texts:,}", f"{c.size / 1e6:.2f}"
            rows.append([c.method or "?", holds, detail, version, *sizes])
        header = ["Method", "Holds", "Settings that differ", "Version", "Texts", "MB"]
        notes = [note for kind, note in _NOTES.items() if any(c.kind == kind for c in self)]
        title = f"{sum(c.size for c in self) / 1e6:.2f} MB of cached work"
        return render(Table(title, header, rows, 3, notes), "table") if self else "No cached work."


def _open(words: Sequence[str]) -> tuple[Cache, set[str]]:
    """The cache that `cache_dir=` chooses, and the methods that the other words name."""
    (config,) = jobs(folders := [word for word in words if word.startswith("cache_dir=")])
    methods: set[str] = set()
    for word in (word for word in words if word not in folders):
        key, _, names = word.rpartition("=")
        if key not in ("", *GROUPS):  # It might be taken for a filter, and all would be cleared.
            raise UserError(f"the cache commands take methods' names and cache_dir=, not {word}")
        methods |= {name.rpartition(":")[2] for name in names.strip("[]").split(",")}
    return Cache(Settings.of(config).cache), methods


def list_cache(*words: str) -> CachedWork:
    """What the cache holds for the named methods, or for all. A word may be `cache_dir=DIR`."""
    cache, methods = _open(words)
    tables = inventory.contents(cache)
    return CachedWork.of([t for t in tables if not methods or methods & set(t.note.users)])


def clear_cache(*words: str, replies: bool = False) -> CachedWork:
    """Remove the cached work of the named methods, or of all, and return what was removed.

    Work that other methods share stays, and so do served models' replies unless `replies` is true.
    """
    cache, methods = _open(words)
    tables = inventory.contents(cache)
    known = {name for table in tables for name in table.note.users}
    if methods and any(table.note.kind == UNKNOWN for table in tables):
        log.warning("an earlier release's scores and rewrites by these will no longer be used")
    elif absent := methods - known:
        raise UserError(
            f"the cache has nothing of {min(absent)}; `detectbench cache list` shows what it has"
        )
    removed = CachedWork.of([table for table in tables if table.is_chosen(methods, replies)])
    inventory.clear(cache, methods, replies)
    return removed
