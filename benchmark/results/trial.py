"""The texts that a cell scores: one dataset, under one attack and one protocol."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa

from ..config.build import Method
from ..data.dataset import Dataset, per_dataset
from ..data.twins import match
from ..plugins import Rewrite
from ..quality.gate import Quality


def fingerprint(texts: Iterable[str]) -> str:
    """A hash of a sequence of texts, however long."""
    state = hashlib.sha256()
    for text in texts:
        data = text.encode("utf-8", "surrogatepass")
        state.update(len(data).to_bytes(8))
        state.update(data)
    return state.hexdigest()[:32]


@per_dataset
def dataset_fingerprint(dataset: Dataset) -> str:
    rows = (*dataset.human, *dataset.machine)
    parts = (p for r in rows for p in (r.id, r.document, r.domain, r.text, r.published or ""))
    return fingerprint(chain([str(len(dataset.human))], parts))[:16]


@dataclass(frozen=True)
class Trial:
    """`source` is the dataset as it was read. `shown` and `attacked` are what detectors get."""

    name: str
    source: Dataset
    attack: Method
    rewrites: Sequence[Rewrite]
    quality: Sequence[Quality]
    seconds: float | None  # A text. Unknown for rewrites that came with the data.
    protocol: str = "as_is"
    summary: dict[str, Any] = field(default_factory=dict, init=False)  # See summaries.py.

    def documents(self) -> Iterator[tuple[str, str]]:
        """`(document, text)` for the human texts, then the originals, then the rewrites."""
        yield from ((row.document, row.text) for row in (*self.shown.human, *self.shown.machine))
        yield from zip((row.document for row in self.shown.machine), self.attacked, strict=True)

    @property
    def shown(self) -> Dataset:
        return self._texts[0]

    @property
    def attacked(self) -> list[str]:
        return self._texts[1]

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What all of its cells' tables share. The human rows come first, and have no quality."""
        human, machine = self.shown.human, self.shown.machine
        blank: list[Any] = [None] * len(human)

        def column(items: Sequence[Any], name: str, kind: Any) -> Any:
            return pa.array(blank + [getattr(item, name) for item in items], kind)

        measured = ("similarity", "length_ratio", "perplexity", "fluency", "consistency")
        return {
            **{
                name: pa.array([getattr(row, name) for row in chain(human, machine)])
                for name in ("id", "document", "domain")
            },
            "label": pa.array(["human"] * len(human) + ["machine"] * len(machine)),
            "invalid": column(self.quality, "invalid", pa.string()),
            **{name: column(self.quality, name, pa.float64()) for name in measured},
            "unchanged": column(self.quality, "unchanged", pa.bool_()),
            "cut_off": column(self.rewrites, "cut_off", pa.bool_()),
            **{name: column(self.rewrites, name, pa.int64()) for name in ("tries", "queries")},
        }

    @cached_property
    def _texts(self) -> tuple[Dataset, list[str]]:
        rewrites = [rewrite.text for rewrite in self.rewrites]
        if self.protocol == "as_is":
            return self.source, rewrites
        # An invalid rewrite, such as an empty one, must not shorten the texts beside it.
        valid = [[] if q.invalid else [t] for t, q in zip(rewrites, self.quality, strict=True)]
        shown, attacked = match(self.source, [[text] for text in rewrites], valid)
        return shown, [text for (text,) in attacked]
