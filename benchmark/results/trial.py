"""The texts that a cell scores: one dataset, under one attack and one protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any

import pyarrow as pa

from ..data.dataset import Dataset, Row, per_dataset
from ..data.twins import match
from ..plugins import STORED, Rewrite
from ..quality.gate import Quality
from ..storage.hashes import fingerprint


def _parts(row: Row) -> Iterator[str]:
    yield from (row.id, row.document, row.domain, row.text, row.rewrites.get(STORED, ""))
    for named in row.rewrites, row.tags:
        yield from chain.from_iterable(item for item in named.items() if item[0] != STORED)


@per_dataset
def dataset_fingerprint(dataset: Dataset) -> str:
    parts = map(_parts, chain(dataset.human, dataset.machine, dataset.apart))
    return fingerprint(chain([str(len(dataset.human))], chain.from_iterable(parts)))[:16]


@dataclass(frozen=True, eq=False)
class Trial:
    """`source` is the dataset as it was read. `shown` and `attacked` are what detectors get.

    `rewrites`, `quality` and `attacked` have an item for each machine text of `shown`.
    """

    name: str
    attack: str
    protocol: str
    source: Dataset
    rewrites: Sequence[Rewrite]
    quality: Sequence[Quality]
    shown: Dataset
    attacked: Sequence[str]

    @classmethod
    def of(
        cls,
        name: str,
        attack: str,
        protocol: str,
        source: Dataset,
        rewrites: Sequence[Rewrite],
        quality: Sequence[Quality],
    ) -> Trial:
        shown, texts = source, [rewrite.text for rewrite in rewrites]
        if protocol == "matched":
            # An invalid rewrite, such as an empty one, must not shorten the texts beside it.
            valid = [[] if q.invalid else [t] for t, q in zip(texts, quality, strict=True)]
            shown, cut = match(source, [[text] for text in texts], valid)
            texts = [text for (text,) in cut]
            documents = {row.document for row in shown.machine}
            kept = [row.document in documents for row in source.machine]
            rewrites, quality = [*compress(rewrites, kept)], [*compress(quality, kept)]
        return cls(name, attack, protocol, source, rewrites, quality, shown, texts)

    def documents(self) -> Iterator[tuple[str, str]]:
        """`(document, text)` for the human texts, then the originals, then the rewrites."""
        yield from ((row.document, row.text) for row in (*self.shown.human, *self.shown.machine))
        yield from zip((row.document for row in self.shown.machine), self.attacked, strict=True)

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
