"""Rows that start with the same tokens, which a causal model then reads once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from transformers.cache_utils import DynamicCache

Row = Sequence[int]
LEAST = 16  # Tokens that rows must share before reading them once pays.


def common(a: Row, b: Row) -> int:
    """How many tokens two rows start with, short of the last token of either."""
    most = min(len(a), len(b)) - 1
    return next((i for i in range(most) if a[i] != b[i]), most)


def groups(rows: Sequence[Row], cost: int) -> list[tuple[int, list[int]]]:
    """`(tokens in common, positions)` of the groups that save most, if each costs `cost` tokens.

    In sorted order, runs of rows are joined from the longest common start to the shortest. A
    joined run is one group if that saves more than its halves did.
    """
    order = sorted(range(len(rows)), key=lambda i: tuple(rows[i]))
    links = [common(rows[a], rows[b]) for a, b in pairwise(order)]
    far_end, saved = list(range(len(rows))), [0] * len(rows)
    chosen: dict[int, tuple[int, int]] = {}  # A group's first row -> its last, and its tokens.
    for at in sorted(range(len(links)), key=lambda i: -links[i]):
        first, last = far_end[at], far_end[at + 1]
        far_end[first], far_end[last] = last, first
        saved[first] += saved[at + 1]
        whole = (last - first) * links[at] - cost
        if whole > saved[first] and links[at] >= LEAST:
            saved[first], chosen[first] = whole, (last, links[at])
    best, reached = [], -1
    for first, (last, shared) in sorted(chosen.items()):
        if first > reached:
            best.append((shared, order[first : last + 1]))
            reached = last
    return best


def repeated(prefix: Any, rows: int) -> Any:
    """A new key-value cache, in which each of the rows has read the one row of `prefix`."""
    cache = DynamicCache()
    for index, layer in enumerate(prefix.layers):
        cache.update(*(t.expand(rows, -1, -1, -1) for t in (layer.keys, layer.values)), index)
    return cache
