"""Human and machine texts, each tied to the source document that it stands for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, Protocol

from ..errors import UserError
from ..plugins import STORED
from ..runtime import Runtime
from ..storage.hashes import text_key
from ..text import is_blank


@dataclass(frozen=True, slots=True)
class Row:
    """One text. Rows with the same `document` are sampled, folded and resampled together."""

    id: str
    text: str
    document: str
    domain: str = ""
    # The rewrites that came with the data, each under the name that an attack replays.
    rewrites: Mapping[str, str] = frozendict()
    tags: Mapping[str, str] = frozendict()  # More that results keep of it, such as its `generator`.
    uncut: Row | None = None  # If it and its rewrites were cut short, the whole texts for the gate.


@dataclass(frozen=True)
class Dataset:
    human: Sequence[Row]
    machine: Sequence[Row]
    public: bool = False  # Whether a leaderboard may show the texts.
    origin: Mapping[str, str] = field(default_factory=dict)  # For results to say, as the `model`.
    notes: Sequence[str] = ()  # What a report should say of it, in whole sentences.
    # Texts by people that set no threshold. The share that is flagged is given for each `domain`.
    apart: Sequence[Row] = ()
    worked_out: dict[object, Any] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @classmethod
    def parallel(
        cls, human: Sequence[str], machine: Sequence[str], published: Sequence[str] | None = None
    ) -> Dataset:
        """Lists in which the texts at one position share a source document."""
        twins = [Row(str(i), text, str(i)) for i, text in enumerate(machine)]
        if published:
            twins = [replace(row, rewrites={STORED: published[i]}) for i, row in enumerate(twins)]
        return cls([Row(str(i), text, str(i)) for i, text in enumerate(human)], twins)

    @property
    def paired(self) -> bool:
        """Whether every document has exactly one human text and one machine text."""
        human, machine = ({row.document for row in rows} for rows in (self.human, self.machine))
        return human == machine and len(self.human) == len(self.machine) == len(human)

    def pairs(self, name: str) -> Iterator[dict[str, str]]:
        """A paired dataset's rows, in the layout of parallel lists."""
        humans = {row.document: row.text for row in self.human}
        for row in self.machine:
            texts = {"original": humans[row.document], "sampled": row.text}
            rewrite = {STORED: row.rewrites[STORED]} if STORED in row.rewrites else {}
            yield {**texts, **rewrite, "domain": row.domain or name, **self.origin}

    def require_pairs(self, name: str) -> None:
        if not self.paired:
            raise UserError(
                "protocol=matched needs one human and one machine text per document, and "
                f"{name} is not paired so; use parallel lists, or add a `document` column"
            )
        if len(self.with_blanks()) == len(self.human):
            raise UserError(
                f"protocol=matched has nothing to match: each pair of {name} has a blank "
                "text; use protocol=as_is"
            )

    def with_blanks(self) -> set[str]:
        """The documents that have a blank text."""
        return {row.document for row in chain(self.human, self.machine) if is_blank(row.text)}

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
        classes: dict[str, str] = {}  # "h", "hm" or "m".
        order: dict[str, int] = {}
        domains: dict[str, str] = {}
        for label, rows in ("h", self.human), ("m", self.machine):
            for row in rows:
                classes[row.document] = label if classes.get(row.document, label) == label else "hm"
                key = int(text_key(f"{seed} {row.text}"), 16)
                order[row.document] = min(order.get(row.document, key), key)
                domains[row.document] = min(domains.get(row.document, row.domain), row.domain)
        strata = defaultdict(list)
        for document in sorted(classes, key=order.__getitem__):
            strata[domains[document], classes[document]].append(document)
        turns = chain.from_iterable(zip_longest(*(strata[key] for key in sorted(strata))))
        kept = set([document for document in turns if document is not None][:limit])
        rest = Dataset(self.apart, []).sample(limit, seed).human if self.apart else ()
        return replace(self.where(lambda row: row.document in kept), apart=rest)

    def where(self, keeps: Callable[[Row], bool]) -> Dataset:
        human, machine = (list(filter(keeps, rows)) for rows in (self.human, self.machine))
        return replace(self, human=human, machine=machine)


def per_dataset[T](function: Callable[[Dataset], T]) -> Callable[[Dataset], T]:
    """Call `function` once for each dataset, however many attacks and detectors share it."""

    @wraps(function)
    def once(dataset: Dataset) -> T:
        if function not in dataset.worked_out:
            dataset.worked_out[function] = function(dataset)
        result: T = dataset.worked_out[function]
        return result

    return once


class Source(Protocol):
    """What a dataset's config builds."""

    def load(self, data_dir: Path, rt: Runtime) -> Dataset: ...
