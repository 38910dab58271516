"""DNA-DetectLLM (Zhu et al., 2025, arXiv:2509.15550)."""

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .binoculars import Binoculars


@versioned("dna_detectllm", 1)
class DNADetectLLM(Binoculars):
    """Binoculars, averaged between the text and the performer's best token at each position."""

    def statistic(self, s: TokenStats) -> float:
        text, ideal, cross_entropy = -s.logprob.mean(), -s.top_logprob.mean(), -s.mean.mean()
        return -((text + ideal) / (2 * cross_entropy)).item()
