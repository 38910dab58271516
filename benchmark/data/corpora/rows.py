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
UNALIGNED = (
    "A published rewrite is not used if it is a mere copy of its original, or shares too few words "
    "with it to be surely its rewrite."
)
_LONG_WORD = re.compile(r"[a-z]{5,}")


def aligns(original: str, rewrite: str, least: int) -> bool:
    """Whether it is no mere copy, and the original has `least` percent of its longer words."""
    has, wanted = ({*_LONG_WORD.findall(text.lower())} for text in (original, rewrite))
    return (
        100 * len(has & wanted) >= least * len(wanted) > 0 and original.split() != rewrite.split()
    )


@dataclass
class Rows:
    """A document is named SOURCE-KEY. An id adds `h` or `m`, and any `variant`."""

    source: str
    least: Mapping[str, int] = frozendict()  # For an attack whose rewrites need more than 30%.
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
        kept = frozendict(
            {
                name: new
                for name, new in rewrites.items()
                if aligns(text, new, self.least.get(name, 30))
            }
        )
        self.unaligned.update(name for name in rewrites if name not in kept)
        tags = frozendict(source=self.source, generator=generator, kind=kind, **tags)
        self.machine.append(Row(f"{document}-m{variant}", text, document, domain, kept, tags))

    def dataset(self, *notes: str) -> Dataset:
        counts = ", ".join(f"{n:,} of `{name}`" for name, n in sorted(self.unaligned.items()))
        left_out = f"{UNALIGNED} That leaves out {counts}."
        return Dataset(self.human, self.machine, notes=(*notes, left_out) if counts else notes)
