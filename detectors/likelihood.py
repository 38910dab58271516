"""Log-likelihood (Solaiman et al., 2019)."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@versioned("likelihood", 1)
class Likelihood(OnePass):
    """The mean log-probability of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return s.logprob.mean().item()
