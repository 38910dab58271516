"""Attacks in sequence. Recursive paraphrasing (Sadasivan et al., 2023) is one attack, repeated."""

from collections.abc import Sequence
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import Attack, Failed, Rewrite, calls, versioned
from ..benchmark.runtime import Runtime


def in_turn(attacks: Sequence[Attack], texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
    """Each attack on the last one's output. Every stage goes through the cache on its own."""
    so_far = [Rewrite(text, tries=0) for text in texts]
    for attack in attacks:
        live = [i for i, rewrite in enumerate(so_far) if not isinstance(rewrite, Failed)]
        stage = calls.rewrite(attack, [so_far[i].text for i in live], rt)
        for i, new in zip(live, stage, strict=True):
            old = so_far[i]
            costs = old.tries + new.tries, old.queries + new.queries
            if isinstance(new, Failed):
                so_far[i] = Failed(texts[i], reason=new.reason)
            else:
                so_far[i] = Rewrite(new.text, *costs, old.cut_off or new.cut_off)
    return so_far


@versioned("chain", 1)
class Chain:
    attacks: Sequence[Attack]
    first_chunk: ClassVar[int] = 2048  # The stages commit their own work, and batch best whole.

    def __post_init__(self) -> None:
        if not self.attacks:
            raise UserError("attacks is empty; name some, as in attacks=[raidar_a,homoglyph]")

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_turn(self.attacks, texts, rt)


@versioned("recursive", 1)
class Recursive:
    attack: Attack
    rounds: int = 2
    first_chunk: ClassVar[int] = 2048

    def __post_init__(self) -> None:
        if self.rounds < 1:
            raise UserError("rounds must be at least 1")

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_turn([self.attack] * self.rounds, texts, rt)
