"""Log-likelihood (Solaiman et al., 2019)."""

from dataclasses import dataclass

from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@dataclass(frozen=True)
class Likelihood(OnePass):
    """The mean log-probability of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return s.logprob.mean().item()
