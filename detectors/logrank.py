"""LogRank (Solaiman et al., 2019; Mitchell et al., 2023)."""

from dataclasses import dataclass

from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@dataclass(frozen=True)
class LogRank(OnePass):
    """The negated mean log rank of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return -s.rank.log().mean().item()
