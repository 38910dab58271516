"""Rank (Gehrmann et al., 2019)."""

from dataclasses import dataclass

from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@dataclass(frozen=True)
class Rank(OnePass):
    """The negated mean rank of the tokens."""

    def statistic(self, s: TokenStats) -> float:
        return -s.rank.mean().item()
