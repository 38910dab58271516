"""Rank (Gehrmann et al., 2019)."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@versioned("rank", 1)
class Rank(OnePass):
    """The negated mean rank of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return -s.rank.mean().item()
