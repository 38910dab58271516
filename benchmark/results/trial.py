"""The texts that a cell scores: one dataset, under one attack and one protocol."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from statistics import median
from typing import Any

import pyarrow as pa
lazy from rapidfuzz.distance import Levenshtein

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
    # If the attack rewrote human texts: the rewrite of each text apart, and its quality.
    of_apart: Sequence[tuple[Rewrite, Quality]] = ()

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

    @classmethod
    def of_humans(
        cls,
        names: tuple[str, str, str],
        source: Dataset,
        judged: Mapping[int, tuple[Rewrite, Quality]],
    ) -> Trial:
        """`judged` is by position among the human texts. Their rewrites are the texts apart.

        The threshold is still the originals', and an invalid rewrite counts as its original.
        """
        apart, edited = [], []
        for at, (rewrite, quality) in judged.items():
            row = source.human[at]
            text = row.text if quality.invalid else rewrite.text
            apart.append(replace(row, id=f"{row.id}-{names[1]}", text=text, domain=names[1]))
            if not quality.invalid:
                edited.append(Levenshtein.normalized_distance(row.text, text))
        note = f"{names[1]} validly rewrote {len(edited)} of {len(apart)} human texts"
        note += f", at a median edit distance of {median(edited):.0%}." if edited else "."
        shown = replace(source, apart=apart, notes=(*source.notes, note))
        texts = [row.text for row in source.machine]
        same = [*map(Rewrite, texts)], [Quality()] * len(texts), texts
        return cls(*names, source, source, shown, *same, [*judged.values()])

    def judged(self) -> tuple[Sequence[Row], Sequence[Rewrite], Sequence[Quality]]:
        """The rows that the attack rewrote, with their rewrites and the quality of those."""
        if self.of_apart:
            rewrites, quality = zip(*self.of_apart, strict=True)
            return self.shown.apart, rewrites, quality
        return self.shown.machine, self.rewrites, self.quality

    def documents(self) -> Iterator[tuple[str, str]]:
        """`(document, text)` for the human texts, the originals, the rewrites and those apart."""
        yield from ((row.document, row.text) for row in (*self.shown.human, *self.shown.machine))
        yield from zip((row.document for row in self.shown.machine), self.attacked, strict=True)
        yield from ((row.document, row.text) for row in self.shown.apart)

    @cached_property
    def columns(self) -> dict[str, Any]:
        """What all of its cells' tables share. Only the rows that were rewritten have a quality."""
        human, machine, apart = self.shown.human, self.shown.machine, self.shown.apart
        rows, (_, rewrites, quality) = (*human, *machine, *apart), self.judged()
        before = len(human) + len(machine) * bool(self.of_apart)

        def column(items: Sequence[Any], name: str, kind: Any) -> Any:
            values = [getattr(item, name) for item in items]
            return pa.array(
                [None] * before + values + [None] * (len(rows) - before - len(items)), kind
            )

        measured = ("similarity", "length_ratio", "perplexity", "fluency", "consistency")
        labels = ["human"] * len(human) + ["machine"] * len(machine) + [APART] * len(apart)
        return {
            **{
                name: pa.array([getattr(row, name) for row in rows])
                for name in ("id", "document", "domain")
            },
            "label": pa.array(labels),
            "invalid": column(quality, "invalid", pa.string()),
            **{name: column(quality, name, pa.float64()) for name in measured},
            "unchanged": column(quality, "unchanged", pa.bool_()),
            "cut_off": column(rewrites, "cut_off", pa.bool_()),
            **{name: column(rewrites, name, pa.int64()) for name in ("tries", "queries")},
            **{
                tag: pa.array([row.tags.get(tag) for row in rows], pa.string())
                for tag in tag_names(self.whole)
            },
        }
