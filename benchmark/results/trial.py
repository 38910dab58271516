"""The texts that a cell scores: one dataset, under one attack and one protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import pyarrow as pa

from ..data.dataset import Dataset, Row, per_dataset
from ..data.twins import match
from ..metrics.measures import APART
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


@per_dataset
def tag_names(dataset: Dataset) -> list[str]:
    rows = chain(dataset.human, dataset.machine, dataset.apart)
    return sorted({tag for row in rows for tag in row.tags})


@dataclass(frozen=True, eq=False)
class Trial:
    """`source` is the dataset as it was read, and `whole` is the same under the protocol.

    `shown` and `attacked` are what detectors get: every human text, and the machine texts that the
    attack covers. `rewrites`, `quality` and `attacked` have an item for each of those.
    """

    name: str
    attack: str
    protocol: str
    source: Dataset
    whole: Dataset
    shown: Dataset
    rewrites: Sequence[Rewrite]
    quality: Sequence[Quality]
    attacked: Sequence[str]

    @classmethod
    def of(
        cls,
        names: tuple[str, str, str],
        source: Dataset,
        judged: Mapping[int, tuple[Rewrite, Quality]],
        baseline: bool,
    ) -> Trial:
        """`judged` is by position among the machine texts. Only a baseline has the texts apart."""
        whole, texts = source, {at: rewrite.text for at, (rewrite, _) in judged.items()}
        rows = {at: source.machine[at] for at in judged}
        if names[2] == "matched":
            own = [[texts[at]] if at in judged else [] for at in range(len(source.machine))]
            # An invalid rewrite, such as an empty one, must not shorten the texts beside it.
            valid = [[] if not t or judged[at][1].invalid else t for at, t in enumerate(own)]
            whole, cut = match(replace(source, apart=()), own, valid)
            place = {row.document: at for at, row in rows.items()}
            kept = [(place[r.document], r, t) for r, t in zip(whole.machine, cut, strict=True) if t]
            rows, texts = {at: row for at, row, _ in kept}, {at: t[0] for at, _, t in kept}
        shown = whole
        if len(rows) < len(whole.machine) or (whole.apart and not baseline):
            shown = replace(whole, machine=[*rows.values()], apart=())
        rewrites, quality = [judged[at][0] for at in rows], [judged[at][1] for at in rows]
        return cls(*names, source, whole, shown, rewrites, quality, [*texts.values()])

    def documents(self) -> Iterator[tuple[str, str]]:
        """`(document, text)` for the human texts, the originals, the rewrites and those apart."""
        yield from ((row.document, row.text) for row in (*self.shown.human, *self.shown.machine))
        yield from zip((row.document for row in self.shown.machine), self.attacked, strict=True)
        yield from ((row.document, row.text) for row in self.shown.apart)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What all of its cells' tables share. Only the machine rows have a quality."""
        human, machine, apart = self.shown.human, self.shown.machine, self.shown.apart
        rows = *human, *machine, *apart

        def column(items: Sequence[Any], name: str, kind: Any) -> Any:
            values = [getattr(item, name) for item in items]
            return pa.array([None] * len(human) + values + [None] * len(apart), kind)

        measured = ("similarity", "length_ratio", "perplexity", "fluency", "consistency")
        labels = ["human"] * len(human) + ["machine"] * len(machine) + [APART] * len(apart)
        return {
            **{
                name: pa.array([getattr(row, name) for row in rows])
                for name in ("id", "document", "domain")
            },
            "label": pa.array(labels),
            "invalid": column(self.quality, "invalid", pa.string()),
            **{name: column(self.quality, name, pa.float64()) for name in measured},
            "unchanged": column(self.quality, "unchanged", pa.bool_()),
            "cut_off": column(self.rewrites, "cut_off", pa.bool_()),
            **{name: column(self.rewrites, name, pa.int64()) for name in ("tries", "queries")},
            **{
                tag: pa.array([row.tags.get(tag) for row in rows], pa.string())
                for tag in tag_names(self.whole)
            },
        }
