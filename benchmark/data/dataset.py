"""Human and machine texts, each tied to the source document that it stands for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..cache import text_key
from ..errors import UserError

if TYPE_CHECKING:
    from ..runtime import Runtime


@dataclass(frozen=True, slots=True)
class Row:
    """One text. Rows with the same `document` are sampled, folded and resampled together."""

    id: str
    text: str
    document: str
    domain: str = ""
    published: str | None = None  # A rewrite that came with the data.


@dataclass(frozen=True)
class Dataset:
    human: Sequence[Row]
    machine: Sequence[Row]
    public: bool = False  # Whether a leaderboard may show the texts.

    @classmethod
    def parallel(
        cls, human: Sequence[str], machine: Sequence[str], published: Sequence[str] | None = None
    ) -> Dataset:
        """Lists in which the texts at one position share a source document."""
        return cls(
            [Row(str(i), text, str(i)) for i, text in enumerate(human)],
            [
                Row(str(i), text, str(i), published=published[i] if published else None)
                for i, text in enumerate(machine)
            ],
        )

    @property
    def paired(self) -> bool:
        """Whether every document has exactly one human text and one machine text."""
        human, machine = ({row.document for row in rows} for rows in (self.human, self.machine))
        return human == machine and len(self.human) == len(self.machine) == len(human)

    def require_both_classes(self, name: str) -> None:
        for label, rows in ("human", self.human), ("machine", self.machine):
            if not rows:
                raise UserError(f"dataset {name} has no {label} text; it needs both classes")

    def sample(self, limit: int | None, seed: int) -> Dataset:
        """`limit` whole documents, drawn in turn from each domain and class.

        The draw does not depend on the order of rows, and a larger sample holds every smaller one.
        """
        if limit is None:
            return self
        labels: dict[str, set[int]] = defaultdict(set)
        order: dict[str, str] = {}
        domains: dict[str, str] = {}
        for label, rows in enumerate((self.human, self.machine)):
            for row in rows:
                labels[row.document].add(label)
                key = text_key(f"{seed} {row.text}")
                order[row.document] = min(order.get(row.document, key), key)
                domains[row.document] = min(domains.get(row.document, row.domain), row.domain)
        strata = defaultdict(list)
        for document in sorted(labels, key=order.__getitem__):
            strata[domains[document], tuple(sorted(labels[document]))].append(document)
        turns = chain.from_iterable(zip_longest(*(strata[key] for key in sorted(strata))))
        kept = set([document for document in turns if document is not None][:limit])
        return Dataset(
            [row for row in self.human if row.document in kept],
            [row for row in self.machine if row.document in kept],
            self.public,
        )


class Source(Protocol):
    """What a dataset's config builds."""

    def load(self, data_dir: Path, rt: Runtime) -> Dataset: ...
