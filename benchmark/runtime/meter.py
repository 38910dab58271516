"""What a call of a plugin cost: its seconds, and the texts that were read only in part."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import UserError


class Meter:
    def __init__(self) -> None:
        self.most_requests = 0  # In one call of a generator, since this was last set to 0.
        self.per_token = False  # Whether token statistics have been asked for since a release.
        self._charged = 0.0
        self._calls: list[set[str]] = []  # The truncated texts of each call under way.

    def clock(self) -> float:
        """Seconds of work: loading a model is left out, and work that was reused is counted."""
        return time.perf_counter() + self._charged

    def charge(self, seconds: float) -> None:
        self._charged += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        began = self.clock()
        try:
            yield
        finally:
            self.charge(began - self.clock())

    def timed[T](self, stream: Iterable[T]) -> Iterator[tuple[T, float]]:
        """Each item, with the seconds that it was waited for."""
        since = self.clock()
        for item in stream:
            yield item, self.clock() - since
            since = self.clock()

    def mark_truncated(self, texts: Iterable[str]) -> None:
        """Say that only the start of these texts was read. Reports count them."""
        if self._calls:
            self._calls[-1].update(texts)

    @contextmanager
    def truncation(self) -> Iterator[set[str]]:
        """The texts that are marked as truncated inside."""
        self._calls.append(set())
        try:
            yield self._calls[-1]
        finally:
            self._calls.pop()

    @contextmanager
    def in_place_of(self, texts: Sequence[str], variants: Sequence[str]) -> Iterator[None]:
        """Inside, each text is read as its variant, and is truncated if that is."""
        with self.truncation() as truncated:
            yield
        self.mark_truncated(t for t, v in zip(texts, variants, strict=True) if v in truncated)

    def measure(
        self, call: Callable[[list[str]], Any], texts: Sequence[str]
    ) -> dict[str, tuple[Any, bool, float]]:
        """By text: what `call` gave for it, whether it was truncated, and its seconds."""
        with self.truncation() as truncated:
            began = self.clock()
            values = _one_each(call(list(texts)), texts)
        each = (self.clock() - began) / len(texts)
        return {t: (value, t in truncated, each) for t, value in zip(texts, values, strict=True)}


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
