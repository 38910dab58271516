"""LRR, the log-likelihood log-rank ratio (Su et al., 2023, arXiv:2306.05540)."""

from ..benchmark.plugins import Score, Unscorable, versioned
from ..benchmark.runtime import TokenStats
from .shared.one_pass import OnePass


@versioned("lrr", 1)
class LRR(OnePass):
    def statistic(self, s: TokenStats) -> Score:
        log_rank = s.rank.log().mean().item()
        if log_rank == 0:
            return Unscorable("every token has rank 1, so the ratio is undefined")
        return -s.logprob.mean().item() / log_rank
