"""LogRank (Solaiman et al., 2019; Mitchell et al., 2023)."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@versioned("logrank", 1)
class LogRank(OnePass):
    """The negated mean log rank of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return -s.rank.log().mean().item()
