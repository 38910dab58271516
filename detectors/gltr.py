"""GLTR (Gehrmann et al., 2019, arXiv:1906.04043), as the one number that RAID takes from it."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import Pass, TokenStats
from .shared.one_pass import OnePass


@versioned("gltr", 1)
class GLTR(OnePass):
    """The share of tokens among the model's `top` guesses."""

    top: int = 10
    prepend_bos: bool = False

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model, prepend_bos=self.prepend_bos),)

    def statistic(self, s: TokenStats) -> float:
        return (s.rank <= self.top).double().mean().item()
