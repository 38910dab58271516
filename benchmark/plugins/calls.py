"""Calls a plugin on the texts that the cache lacks, checks what it returns, and stores it."""

from __future__ import annotations

import json
import math
import numbers
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from tqdm.auto import tqdm

from ..errors import UserError
from ..runtime.identity import identity
from ..storage.cache import Table, text_key
from . import Attack, Detector, Rewrite, Step, Unscorable

if TYPE_CHECKING:
    from ..runtime import Runtime

T = TypeVar("T")
# (label, number of texts) -> a context that gives a function to call with each count of texts done
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
NOT_A_NUMBER = "the detector returned"
_CHUNK_SECONDS = 15.0
_FULL_BATCH = 128  # Requests.
_MOST_TO_FILL = 20  # Texts.
_MOST_TEXTS = 4096
_MOST_CHARACTERS = 400_000
_STREAM_CHUNK = 2048
_WORTH_A_SHARD = 0.05  # Seconds of work.


@dataclass(frozen=True, slots=True)
class Scored:
    """A detector's verdict on a text. Without a score there is a reason."""

    score: float | None
    reason: str | None = None
    cut: bool = False
    seconds: float = 0.0


class NotCachedError(Exception):
    """What a dry run gets in place of work that the cache lacks."""


def chunks(texts: Sequence[str], rt: Runtime, first: int = 2) -> Iterator[list[str]]:
    """The texts, longest first, in chunks that each take the caller about 15 seconds.

    The caller commits each chunk, so that bounds what a crash can lose. Work that generates gets
    enough texts to fill a batch, since a decode step costs nearly as much for 5 rows as for 20.
    """
    ordered = sorted(texts, key=len, reverse=True)
    start, size = 0, first
    while start < len(ordered):
        began, rt.most_requests = time.monotonic(), 0
        if rt.holds_models:  # What a model gives per token is kept for the chunk.
            size = max(1, min(size, _MOST_CHARACTERS // max(len(ordered[start]), 1)))
        yield ordered[start : start + size]
        start += size
        rate = size / max(time.monotonic() - began, 1e-3)
        fills = math.ceil(_FULL_BATCH * size / rt.most_requests) if rt.most_requests else 1
        size = max(
            min(fills, _MOST_TO_FILL), min(int(rate * _CHUNK_SECONDS), 8 * size, _MOST_TEXTS)
        )


@contextmanager
def bar(label: str, total: int) -> Iterator[Callable[[int], object]]:
    interval = 0.2 if sys.stderr.isatty() else 20.0
    with tqdm(
        desc=label, total=total, unit="text", disable=not total, mininterval=interval, smoothing=0
    ) as bar:
        yield bar.update


def silent(label: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    return nullcontext(lambda _: None)


def missing(table: Table, texts: Iterable[str]) -> list[str]:
    """The distinct texts that the table has no value for."""
    return [text for text in dict.fromkeys(texts) if table.get(text_key(text)) is None]


def _one_each(results: Any, texts: Sequence[str]) -> list[Any]:
    if hasattr(results, "tolist"):
        results = results.tolist()
    if isinstance(results, str | dict) or not isinstance(results, Iterable):
        raise UserError(
            f"it returned a {type(results).__name__}; return a list with one item per text"
        )
    items = list(results)
    if len(items) != len(texts):
        raise UserError(
            f"it returned {len(items)} results for {len(texts)} texts; return one per text"
        )
    return items


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "…")


def step_table(rt: Runtime, work: Step[Any]) -> Table:
    return rt.cache.table(["step", identity(work, rt)])


def step(rt: Runtime, work: Step[T], texts: Sequence[str]) -> list[T]:
    table = step_table(rt, work)
    todo = missing(table, texts)
    # A detector's time per text includes the steps that it found in the cache.
    rt.charge(sum(row[2] for text in set(texts) if (row := table.get(text_key(text)))))
    if todo and rt.dry:
        raise NotCachedError
    if todo:
        outer, rt.cut = rt.cut, set()
        began = rt.clock()
        try:
            values = _one_each(work(todo, rt), todo)
            seconds = (rt.clock() - began) / len(todo)
            for text, value in zip(todo, values, strict=True):
                # Through JSON, so that a fresh value and a cached one are the same.
                table.put(text_key(text), [json.loads(json.dumps(value)), text in rt.cut, seconds])
        finally:
            rt.cut = outer
        table.commit()
    rows = [table.get(text_key(text)) for text in texts]
    rt.cut.update(text for text, row in zip(texts, rows, strict=True) if row[1])
    return [row[0] for row in rows]


def step_in_chunks(
    rt: Runtime, work: Step[T], texts: Sequence[str], progress: Progress, label: str
) -> list[T]:
    """`step`, for more texts than should be held or lost at once."""
    todo = missing(step_table(rt, work), texts)
    with progress(label, len(todo)) as tick:
        for chunk in chunks(todo, rt):
            rt.begin_chunk((), ())
            step(rt, work, chunk)
            tick(len(chunk))
    return step(rt, work, texts)


@dataclass
class Pace:
    """Commits each row of a stream as it finishes, unless rows come too fast to be worth a file."""

    table: Table
    spare: float = 0.0

    def finished(self, seconds: float) -> None:
        # Rows that finish together are paid for by the wait before the first.
        self.spare += seconds
        if self.spare > _WORTH_A_SHARD:
            self.spare -= _WORTH_A_SHARD
            self.table.commit()


def rewrite_table(rt: Runtime, attack: Attack) -> Table:
    return rt.cache.table(["rewrites", identity(attack, rt)])


def _attacked(rt: Runtime, attack: Attack, texts: list[str]) -> Iterator[tuple[str, Any, float]]:
    """Each text with what the attack made of it, and the seconds that it took."""
    if stream := getattr(attack, "stream", None):
        for start in range(0, len(texts), _STREAM_CHUNK):
            chunk, since = texts[start : start + _STREAM_CHUNK], rt.clock()
            for position, result in stream(chunk, rt):
                yield chunk[position], result, rt.clock() - since
                since = rt.clock()
        return
    for part in chunks(texts, rt, getattr(attack, "first_chunk", 2)):
        rt.begin_chunk((), ())
        since = rt.clock()
        results = _one_each(attack.rewrite(part, rt), part)
        each = (rt.clock() - since) / len(part)
        yield from ((text, result, each) for text, result in zip(part, results, strict=True))
        rewrite_table(rt, attack).commit()


def rewrites(
    rt: Runtime, attack: Attack, texts: Sequence[str], progress: Progress = silent, label: str = ""
) -> list[Rewrite]:
    table = rewrite_table(rt, attack)
    todo, streams = missing(table, texts), hasattr(attack, "stream")
    if todo and rt.dry:
        raise NotCachedError
    with progress(label, len(todo)) as tick:
        try:
            pace = Pace(table)
            for text, result, took in _attacked(rt, attack, todo):
                rewrite = Rewrite(result) if isinstance(result, str) else result
                if not isinstance(rewrite, Rewrite) or not isinstance(rewrite.text, str):
                    raise UserError(f"it returned {result!r} for {excerpt(text)}; return a string")
                table.put(text_key(text), [asdict(rewrite), took])
                if streams:
                    pace.finished(took)
                tick(1)
        finally:
            table.commit()
    if lost := missing(table, todo):
        raise UserError(f"it gave no rewrite for {excerpt(lost[0])}")
    return [Rewrite(**table.get(text_key(text))[0]) for text in texts]


def known_rewrites(rt: Runtime, attack: Attack, texts: Sequence[str]) -> tuple[list[Rewrite], int]:
    """For a dry run: the cached rewrites, with a placeholder for each other, and their number."""
    rows = [*map(rewrite_table(rt, attack).get, map(text_key, texts))]
    both = zip(rows, placeholders(texts), strict=True)
    return [Rewrite(**row[0]) if row else other for row, other in both], sum(map(bool, rows))


def placeholders(texts: Sequence[str]) -> list[Rewrite]:
    return [Rewrite(text_key(text)) for text in texts]


def seconds(table: Table, texts: Sequence[str]) -> float:
    """The mean time that the cached values of these texts took to compute."""
    return sum(table.get(text_key(text))[-1] for text in texts) / max(len(texts), 1)


def score(rt: Runtime, detector: Detector, table: Table, texts: Sequence[str]) -> None:
    """Score the texts that `table` lacks, and commit them."""
    todo = missing(table, texts)
    for text in todo:
        if not text.strip():
            table.put(text_key(text), [None, "the text is empty", False, 0.0])
    if todo := [text for text in todo if text.strip()]:
        rt.cut = set()
        began = rt.clock()
        values = _one_each(detector.score(todo, rt), todo)
        each = (rt.clock() - began) / len(todo)
        rows = [[*_checked(v, t), t in rt.cut, each] for t, v in zip(todo, values, strict=True)]
        for text, row in zip(todo, rows, strict=True):
            table.put(text_key(text), row)
    table.commit()


def scored(table: Table, texts: Iterable[str]) -> list[Scored]:
    return [Scored(*table.get(text_key(text))) for text in texts]


def _checked(value: Any, text: str) -> tuple[float | None, str | None]:
    if isinstance(value, Unscorable):
        return None, value.reason
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is not None and not isinstance(value, numbers.Real):
        raise UserError(f"it returned {value!r} for {excerpt(text)}; return a number")
    if value is None or not math.isfinite(value):
        return None, f"{NOT_A_NUMBER} {value}"
    return float(value), None
