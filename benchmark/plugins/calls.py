"""Calls a plugin on the texts that the cache lacks, in chunks, and checks what it returns."""

import math
import numbers
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from itertools import batched
from typing import Any

from tqdm.auto import tqdm

from ..errors import UserError
from ..runtime import Runtime, Step
from ..runtime.models.endpoint import any_served
from ..storage.cache import CacheTable, Row
from ..storage.hashes import text_key
from ..text import excerpt
from . import (
    Attack,
    Detector,
    Failed,
    Mixes,
    NoReplyError,
    Rewrite,
    StartsLarge,
    Streams,
    Unscorable,
    each,
    provides,
)

type Tick = Callable[[int], object]  # Takes each count of texts that are done.
type Progress = Callable[[str, int], AbstractContextManager[Tick]]  # Takes a label and a total.
NOT_A_NUMBER = "the detector returned"
_CHUNK_SECONDS = 15.0
_FULL_BATCH = 128  # Requests.
_MOST_TO_FILL = 20  # Texts.
_MOST_TEXTS = 4096
_MOST_CHARACTERS = 400_000
_STREAM_CHUNK = 2048


@dataclass(frozen=True, slots=True)
class Scored:
    """A detector's verdict on a text. Without a score there is a reason."""

    score: float | None
    reason: str | None = None
    truncated: bool = False
    seconds: float = 0.0


@contextmanager
def bar(label: str, total: int) -> Iterator[Tick]:
    interval = 0.2 if sys.stderr.isatty() else 20.0
    with tqdm(
        desc=label, total=total, unit="text", disable=not total, mininterval=interval, smoothing=0
    ) as bar:
        yield bar.update


def silent(label: str, total: int) -> AbstractContextManager[Tick]:
    return nullcontext(lambda _: None)


def chunks(
    texts: Sequence[str],
    rt: Runtime,
    progress: AbstractContextManager[Tick],
    first: int = 2,
) -> Iterator[list[str]]:
    """The texts, longest first, in chunks that each take the caller about 15 seconds.

    The caller commits each chunk, so that bounds what a crash can lose. Work that generates gets
    enough texts to fill a batch, since a decode step costs nearly as much for 5 rows as for 20.
    """
    ordered, meter = sorted(texts, key=len, reverse=True), rt.meter
    start, size = 0, first
    with progress as tick:
        while start < len(ordered):
            began, meter.most_requests = time.monotonic(), 0
            if rt.models.loaded or meter.per_token:  # Values per token are kept for the chunk.
                size = max(1, min(size, _MOST_CHARACTERS // max(len(ordered[start]), 1)))
            rt.begin_chunk(chunk := ordered[start : start + size])
            yield chunk
            tick(len(chunk))
            start += size
            rate = size / max(time.monotonic() - began, 1e-3)
            fills = (
                math.ceil(_FULL_BATCH * size / meter.most_requests) if meter.most_requests else 1
            )
            size = max(
                min(fills, _MOST_TO_FILL), min(int(rate * _CHUNK_SECONDS), 8 * size, _MOST_TEXTS)
            )


def step[T](
    work: Step[T], texts: Sequence[str], rt: Runtime, progress: Progress, label: str
) -> list[T]:
    """`rt.cached`, for more texts than should be held or lost at once."""
    todo = rt.table("step", work).missing(texts)
    for chunk in chunks(todo, rt, progress(label, len(todo))):
        rt.cached(work, chunk)
    return rt.cached(work, texts)


def rewrite(
    attack: Attack, texts: Sequence[str], rt: Runtime, progress: Progress = silent, label: str = ""
) -> list[Rewrite]:
    """An attack's rewrites, through the cache. A dry run gets a placeholder for each that lacks.

    A text whose request failed gets a `Failed`. If all did, that is an error.
    """
    failed: dict[str, NoReplyError] = {}

    def kept(text: str, result: Any, seconds: float) -> dict[str, Row]:
        if isinstance(result, NoReplyError | Failed):
            failed[text] = NoReplyError(result.reason) if isinstance(result, Failed) else result
            return {}
        return {text: [asdict(_as_rewrite(text, result)), seconds]}

    def streamed(attack: Streams, chunk: list[str]) -> Iterator[dict[str, Row]]:
        left = dict(enumerate(chunk))
        try:
            for (at, result), seconds in rt.meter.timed(attack.stream([*chunk], rt)):
                left.pop(at, None)
                yield kept(chunk[at], result, seconds)
        except NoReplyError as error:
            for text in left.values():
                yield from streamed(attack, [text]) if len(chunk) > 1 else [kept(text, error, 0)]

    def usable(text: str, row: Row) -> bool:
        """A served model's empty rewrite may stand for a failed reply, so its reply decides."""
        return bool(row[0]["text"].strip()) or not any_served(table.note.settings)

    def compute(todo: list[str]) -> Iterator[dict[str, Row]]:
        if not provides(attack, Streams):
            first = attack.first_chunk if provides(attack, StartsLarge) else 2
            for chunk in chunks(todo, rt, progress(label, len(todo)), first):
                rows = rt.meter.measure(partial(each, lambda t: attack.rewrite(t, rt)), chunk)
                yield {
                    t: new
                    for text, row in rows.items()
                    for t, new in kept(text, row[0], row[2]).items()
                }
            return
        with progress(label, len(todo)) as tick:
            for chunk in map(list, batched(todo, _STREAM_CHUNK)):
                for batch in streamed(attack, chunk):
                    yield batch
                    tick(1)

    table = rt.table("rewrites", attack)
    with rt.unsaved():  # An attack may try thousands of variants of each text.
        rows = table.rows(texts) if table.dry else table.fill(texts, compute, usable)
    if failed and failed.keys() >= set(texts):
        raise failed[texts[0]]

    def result(text: str, row: Row | None) -> Rewrite:
        if text in failed:
            return Failed(text, reason=failed[text].reason)
        if not row and not table.dry:
            raise UserError(f"it gave no rewrite for {excerpt(text)}")
        return Rewrite(**row[0]) if row else Rewrite(text_key(text))

    return [result(text, row) for text, row in zip(texts, rows, strict=True)]


def mix(attack: Mixes, machine: str, human: str, rt: Runtime) -> Rewrite:
    return _as_rewrite(machine, attack.mix(machine, human, rt))


def _as_rewrite(text: str, result: Any) -> Rewrite:
    rewrite = Rewrite(result) if isinstance(result, str) else result
    if not isinstance(rewrite, Rewrite) or not isinstance(rewrite.text, str):
        raise UserError(f"it returned {result!r} for {excerpt(text)}; return a string")
    return rewrite


def score(detector: Detector, table: CacheTable, texts: Sequence[str], rt: Runtime) -> list[Row]:
    """The fields of each text's `Scored`, through the table."""

    def compute(todo: list[str]) -> Iterator[dict[str, Row]]:
        yield {text: [None, "the text is empty", False, 0.0] for text in todo if not text.strip()}
        if visible := [text for text in todo if text.strip()]:
            rows = rt.meter.measure(partial(each, lambda t: detector.score(t, rt)), visible)
            if rt.failed_requests and any_served(table.note.settings):
                # A failure can reach every score through a fit, so these last for this run only.
                table.commit()
                table.folder = None
            yield {text: [*_checked(row[0], text), *row[1:]] for text, row in rows.items()}

    return table.fill(texts, compute)


def _checked(value: Any, text: str) -> tuple[float | None, str | None]:
    if isinstance(value, Unscorable | NoReplyError):
        return None, value.reason
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if value is not None and not isinstance(value, numbers.Real):
        raise UserError(f"it returned {value!r} for {excerpt(text)}; return a number")
    if value is None or not math.isfinite(value):
        return None, f"{NOT_A_NUMBER} {value}"
    return float(value), None
