"""Entropy (Gehrmann et al., 2019)."""

from dataclasses import dataclass

from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@dataclass(frozen=True)
class Entropy(OnePass):
    """The mean predictive entropy, negated because it is lower on machine text."""

    def statistic(self, s: TokenStats) -> float:
        return -s.entropy.mean().item()
