"""Mixing (Wu et al., 2024, arXiv:2410.23746): some sentences give way to a person's."""

from collections.abc import Sequence

from ..benchmark.errors import UserError
from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime
from ..benchmark.text import sentence_spans, sentences
from .shared.edits import splice


@versioned("mixing", 1)
class Mixing:
    """Replaces ⌊share · S⌋ of a text's S sentences with as many of its human twin's."""

    share: float = 0.25

    def __post_init__(self) -> None:
        if not 0 <= self.share < 1:
            raise UserError("share must be at least 0, and under 1")

    def mix(self, machine: str, human: str, rt: Runtime) -> str:
        spans, rng = sentence_spans(machine), rt.rng(machine, "mixing")
        # Twins often open alike, and a sentence that the text has would only repeat itself.
        donors = [s for s in dict.fromkeys(sentences(human)) if s not in machine]
        count = min(int(self.share * len(spans)), len(donors))
        drawn = (rng.permutation(len(items))[:count] for items in (spans, donors))
        return splice(machine, [(spans[a], donors[b]) for a, b in zip(*drawn, strict=True)])

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        raise UserError("mixing needs each text's human twin, so another attack cannot wrap it")
