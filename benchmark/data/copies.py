"""Which texts are copies of one text, spaced or cut in another way."""

import string
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ..text import normalise

# Lengths are in bytes, without spaces and punctuation.
_PHRASE = 16  # Texts that share less than this are copies only if they are equal.
_OPENING = 32  # How much of a text's start is looked for inside the others.
_PASSAGE = 64  # A cut that is shorter than this must be half of the text that it is from.
_PLACES = 64  # The most that are tried in a text. One that loops has a place at every turn.
_AT_ONCE = 1 << 18
_MARKS = f" {string.punctuation}".encode()


def _letters(text: str) -> bytes:
    text = normalise(text).casefold()
    whole = text.replace(" ", "").encode("utf-8", "surrogatepass")
    for mark in () if text.isascii() else "‘’“”–—…":
        text = text.replace(mark, "")
    letters = text.encode("utf-8", "surrogatepass").translate(None, _MARKS)
    return letters if len(letters) >= _PHRASE else whole


def _hashes(data: bytes) -> NDArray[np.uint64]:
    """One for each run of `_OPENING` bytes."""
    words = np.ndarray(len(data) - 7, np.uint64, data, strides=(1,)).copy()
    hashes = np.zeros(count := len(data) - _OPENING + 1, np.uint64)
    for start in range(0, _OPENING, 8):
        hashes += words[start : start + count]
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _openings_inside(texts: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Each text and place in it, past its start, at which some text's opening stands."""
    if not (starts := b"".join(text[:_OPENING] for text in texts if len(text) >= _OPENING)):
        return
    openings = np.unique(_hashes(starts)[::_OPENING])
    shift = np.uint64(64 - (bits := len(openings).bit_length() + 6))
    (sieve := np.zeros(1 << bits, np.bool_))[openings >> shift] = True
    ends = np.cumsum([0, *map(len, texts)])
    first = 0
    while first < len(texts):
        last = min(int(np.searchsorted(ends, ends[first] + _AT_ONCE)), len(texts))
        hashes = _hashes(b"".join(texts[first:last]) + bytes(_OPENING))
        places = np.flatnonzero(sieve[hashes >> shift])
        nearest = np.searchsorted(openings, hashes[places]) % len(openings)
        places = places[openings[nearest] == hashes[places]] + ends[first]
        bounds = np.searchsorted(places, ends[first : last + 1]).tolist()
        for index, low, high in zip(range(first, last), bounds, bounds[1:], strict=False):
            for place in islice(places[low:high], _PLACES):
                if place > ends[index]:
                    yield index, int(place - ends[index])
        first = last


def _one_text(text: bytes, place: int, other: bytes) -> bool:
    """Whether `other`, laid over `text` at `place`, agrees with it all along, and for long."""
    shared = min(len(text) - place, len(other))
    least = (min if shared >= _PASSAGE else max)(len(text), len(other)) / 2
    if shared < max(least, _PHRASE) or not text.startswith(other[:shared], place):
        return False
    # "Essay 1" is no cut of "Essay 12".
    edge = other[shared - 1 : shared + 1] + text[place + shared : place + shared + 1]
    return shared >= _PASSAGE or not (len(edge) > 1 and edge.isdigit())


def _overlaps(texts: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """The pairs of sorted, distinct texts that are cuts of one text."""
    # Sorting puts a text after those that it starts with. Each points to the longest of them.
    starts_with: list[int] = []

    def longest_start(text: bytes, place: int, before: int) -> int:
        while before >= 0 and not text.startswith(texts[before], place):
            before = starts_with[before]
        return before

    for index, text in enumerate(texts):
        starts_with.append(other := longest_start(text, 0, index - 1))
        if other >= 0 and _one_text(text, 0, texts[other]):
            yield index, other
    for index, place in _openings_inside(texts):
        after = bisect_left(texts, (text := texts[index])[place:])
        for other in after, longest_start(text, place, after - 1):
            if 0 <= other < len(texts) and _one_text(text, place, texts[other]):
                yield index, other


def joined[T: Hashable](pairs: Iterable[tuple[T, T]]) -> dict[T, T]:
    """Each item's representative, which is the same for all that a chain of pairs links."""
    parent: dict[T, T] = {}

    def root(item: T) -> T:
        while parent.setdefault(item, item) != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    for first, second in pairs:
        parent[root(first)] = root(second)
    return {item: root(item) for item in list(parent)}


def originals(texts: Iterable[str]) -> list[int | None]:
    """A number for each text, which its copies share. A blank text has none.

    Copies may differ in spacing, punctuation and case, and in where they start and end. Texts
    that share an opening and then part ways are no copies.
    """
    letters = [*map(_letters, texts)]
    distinct = sorted(set(letters) - {b""})
    root = joined(_overlaps(distinct))
    number = {text: root.get(index, index) for index, text in enumerate(distinct)}
    return [*map(number.get, letters)]
