"""Making a corpus's rows into documents that are cleaned, cut, and unlike all earlier ones."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import cache

from ..dataset import Row
from .cleaning import body, clean, cut, prose

_WORD = re.compile(r"\w+")
_RUN = 8
type _Run = tuple[str, ...]


def _runs(text: str) -> set[_Run]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[i:] for i in range(_RUN)), strict=False))


class Documents:
    """Remembers what it has made, and makes no near-copy of it.

    Two documents are near-copies if their whole texts share as many runs of eight words as a
    quarter of the shorter one's cut text has. So neither whole nor cut texts share a quarter.
    """

    def __init__(self) -> None:
        self._prose = cache(prose)
        self._used: set[str] = set()
        self._lengths: list[int] = []  # Of each document's cut texts, in runs.
        self._holders: dict[_Run, tuple[int, ...]] = {}

    def is_spare(self, row: Row) -> bool:
        """Whether a human text could be part of a new document."""
        if row.document in self._used:
            return False
        short = cut([body(text := self._prose(row.text))])
        return short is not None and self._is_new(_runs(text), short[0])

    def pair(self, human: Row, machine: Row) -> tuple[Row, Row] | None:
        """The two as one document. It keeps the rewrites that are prose, and must not lose all."""
        if machine.document in self._used:
            return None
        if not (twin := self._prose(machine.text)) or not (own := self._prose(human.text)):
            return None
        rewrites = {k: new for k, text in machine.rewrites.items() if (new := self._prose(text))}
        if machine.rewrites and not rewrites:
            return None
        texts = cut([body(own), *(body(text, own) for text in (twin, *rewrites.values()))])
        if not texts or not self._add([own, twin, *rewrites.values()], texts[0]):
            return None
        self._used |= {human.document, machine.document}
        uncut = replace(machine, text=twin, rewrites=frozendict(rewrites)) if rewrites else None
        short = frozendict(zip(rewrites, texts[2:], strict=True))
        return (
            replace(human, text=texts[0], document=machine.document),
            replace(machine, text=texts[1], rewrites=short, uncut=uncut),
        )

    def forms(self, rows: Sequence[Row]) -> list[Row]:
        """A text and its polished forms as one document, or nothing."""
        wholes = [clean(row.text) for row in rows]
        texts = cut([*map(body, wholes)])
        if not texts or not self._add(wholes, texts[0]):
            return []
        return [replace(row, text=text) for row, text in zip(rows, texts, strict=True)]

    def _is_new(self, runs: Set[_Run], short: str) -> bool:
        shared = Counter(n for run in self._holders.keys() & runs for n in self._holders[run])
        length = len(short.split()) - _RUN + 1
        return all(4 * count < min(length, self._lengths[n]) for n, count in shared.items())

    def _add(self, wholes: Sequence[str], short: str) -> bool:
        runs = set[_Run]().union(*map(_runs, wholes))
        if not self._is_new(runs, short):
            return False
        own = (len(self._lengths),)
        for run in runs:
            self._holders[run] = self._holders.get(run, ()) + own
        self._lengths.append(len(short.split()) - _RUN + 1)
        return True
