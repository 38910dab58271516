"""A corpus's rows, named and tagged in one way for all of them."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..dataset import Dataset, Row

DIPPER, BACK_TRANSLATION = "dipper", "back_translation"
HUMANIZER, HUMAN_EDIT = "humanizer", "human_edit"
WRITTEN, PARAPHRASE, POLISHED = "written", "paraphrase of a human text", "polished human text"
UNKNOWN = "unknown"
_LONG_WORD = re.compile(r"[a-z]{5,}")


def aligns(original: str, rewrite: str) -> bool:
    """Whether the original has 30% of the rewrite's distinct words of five letters or more."""
    has, wanted = ({*_LONG_WORD.findall(text.lower())} for text in (original, rewrite))
    return 10 * len(has & wanted) >= 3 * len(wanted) > 0


@dataclass
class Rows:
    """A document is named SOURCE-KEY. An id adds `h` or `m`, and any `variant`."""

    source: str
    human: list[Row] = field(default_factory=list)
    machine: list[Row] = field(default_factory=list)
    unaligned: Counter[str] = field(default_factory=Counter)

    def add_human(self, key: object, text: str, domain: str, variant: object = "") -> None:
        document, tags = f"{self.source}-{key}", frozendict(source=self.source)
        self.human.append(Row(f"{document}-h{variant}", text, document, domain, tags=tags))

    def add_machine(
        self,
        key: object,
        text: str,
        domain: str,
        generator: str,
        variant: object = "",
        kind: str = WRITTEN,
        rewrites: Mapping[str, str] = frozendict(),
        tags: Mapping[str, str] = frozendict(),
    ) -> None:
        document = f"{self.source}-{key}"
        kept = frozendict({name: new for name, new in rewrites.items() if aligns(text, new)})
        self.unaligned.update(name for name in rewrites if name not in kept)
        tags = frozendict(source=self.source, generator=generator, kind=kind, **tags)
        self.machine.append(Row(f"{document}-m{variant}", text, document, domain, kept, tags))

    def dataset(self, *notes: str) -> Dataset:
        counts = ", ".join(f"{n:,} of `{name}`" for name, n in sorted(self.unaligned.items()))
        left_out = f"Rewrites that share too few words with their original are left out: {counts}."
        return Dataset(self.human, self.machine, notes=(*notes, left_out) if counts else notes)
