"""Entropy (Gehrmann et al., 2019)."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@versioned("entropy", 1)
class Entropy(OnePass):
    """The mean predictive entropy, negated because it is lower on machine text."""

    def statistic(self, s: TokenStats) -> float:
        return -s.entropy.mean().item()
