"""Making a corpus's rows into documents that are cleaned, cut, and unlike all earlier ones."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..dataset import Row
from .cleaning import body, clean, cut, is_flawed

_WORD = re.compile(r"\w+")
_RUN = 8


def _runs(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[i:] for i in range(_RUN)), strict=False))


class Documents:
    """Remembers what it has made, and makes no document twice."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._lengths: list[int] = []
        self._holders: dict[tuple[str, ...], tuple[int, ...]] = {}

    def is_used(self, row: Row) -> bool:
        return row.document in self._used

    def is_fit(self, row: Row) -> bool:
        """Whether a text that has no twin could be part of a new document."""
        text = clean(row.text)
        short = None if self.is_used(row) or is_flawed(text) else cut([body(text)])
        return short is not None and self._is_new(_runs(text), 0)

    def pair(self, human: Row, machine: Row) -> tuple[Row, Row] | None:
        """A human and a machine text as one document, with the rewrites that have no flaw."""
        own, twin = clean(human.text), clean(machine.text)
        if is_flawed(own) or is_flawed(twin):
            return None
        rewrites = {name: clean(text) for name, text in machine.rewrites.items()}
        rewrites = {name: text for name, text in rewrites.items() if not is_flawed(text)}
        if machine.rewrites and not rewrites:
            return None
        texts = cut([body(own), *(body(text, own) for text in (twin, *rewrites.values()))])
        if not texts or not self._add([own, twin, *rewrites.values()], texts[0], human, machine):
            return None
        whole = replace(machine, text=twin, rewrites=frozendict(rewrites))
        return replace(human, text=texts[0], document=machine.document), replace(
            machine,
            text=texts[1],
            rewrites=frozendict(zip(rewrites, texts[2:], strict=True)),
            uncut=whole if rewrites else None,
        )

    def forms(self, rows: Sequence[Row]) -> list[Row]:
        """A text and its polished forms as one document, or nothing."""
        wholes = [clean(row.text) for row in rows]
        texts = cut([*map(body, wholes)])
        if not texts or not self._add(wholes, texts[0], *rows):
            return []
        return [replace(row, text=text) for row, text in zip(rows, texts, strict=True)]

    def _is_new(self, runs: set[tuple[str, ...]], length: int) -> bool:
        """No earlier document shares as many runs as a quarter of the shorter one's cut text."""
        shared = Counter(n for run in runs & self._holders.keys() for n in self._holders[run])
        length = length or len(runs)
        return all(4 * count < min(length, self._lengths[n]) for n, count in shared.items())

    def _add(self, wholes: Sequence[str], short: str, *rows: Row) -> bool:
        runs, length = set().union(*map(_runs, wholes)), len(short.split()) - _RUN + 1
        if not self._is_new(runs, length):
            return False
        own = (len(self._lengths),)
        held = {run: self._holders[run] + own for run in runs & self._holders.keys()}
        self._holders |= dict.fromkeys(runs, own) | held
        self._lengths.append(length)
        self._used.update(row.document for row in rows)
        return True
