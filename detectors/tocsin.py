"""TOCSIN: token cohesiveness on top of another detector (Ma and Wang, 2024, arXiv:2409.16914)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from ..benchmark.plugins import Detector, Model, Score, Unscorable, fit, learns, needs, versioned
from ..benchmark.runtime import Pass, Runtime


@versioned("cohesiveness", 1)
class Cohesiveness:
    """The mean loss of a text, given copies of it that lack a few words."""

    model: Model
    copies: int = 10
    deleted: float = 0.015

    def damaged(self, text: str, rt: Runtime) -> list[str]:
        words, rng = text.split(" "), rt.rng(text, "tocsin")
        count = int(self.deleted * len(words))
        gone = (set(rng.integers(len(words), size=count).tolist()) for _ in range(self.copies))
        return [" ".join("" if i in g else word for i, word in enumerate(words)) for g in gone]

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        pairs = [(copy, text) for text in texts for copy in self.damaged(text, rt)]
        losses, n = rt.seq2seq_loss(self.model, pairs), self.copies
        return [sum(losses[i * n : (i + 1) * n]) / n for i in range(len(texts))]


@versioned("tocsin", 1)
class TOCSIN:
    """Scales the base score by e^u, or by e^-u if it is negative, so that u always raises it.

    With `signed=false` the factor is always e^u, as the authors' code has it for Fast-DetectGPT.
    Without a base, the score is u.
    """

    base: Detector | None
    model: Model
    copies: int = 10
    deleted: float = 0.015
    signed: bool = True

    @property
    def features(self) -> Cohesiveness:
        return Cohesiveness(self.model, self.copies, self.deleted)

    @property
    def needs(self) -> tuple[Pass, ...]:
        return needs(self.base)

    @property
    def learns(self) -> bool:
        return learns(self.base)

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Self:
        return replace(self, base=fit(self.base, human, machine, rt))

    def combine(self, base: Score, u: float) -> Score:
        if isinstance(base, Unscorable):
            return base
        return base * math.exp(-u if self.signed and base < 0 else u)

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        cohesiveness = rt.cached(self.features, texts)
        if self.base is None:
            return list(cohesiveness)
        bases = self.base.score(texts, rt)
        return [self.combine(b, u) for b, u in zip(bases, cohesiveness, strict=True)]
