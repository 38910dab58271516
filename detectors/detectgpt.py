"""DetectGPT (Mitchell et al., 2023, arXiv:2301.11305)."""

from collections.abc import Sequence
from statistics import fmean, pstdev

from ..benchmark.plugins import versioned
from ..benchmark.runtime import TokenStats
from .shared.perturbations import Perturbed


@versioned("detectgpt", 1)
class DetectGPT(Perturbed):
    """The z-score of the text's log-likelihood among those of its perturbations."""

    def statistic(self, text: TokenStats, perturbed: Sequence[TokenStats]) -> float:
        others = [s.logprob.mean().item() for s in perturbed]
        return (text.logprob.mean().item() - fmean(others)) / (pstdev(others) or 1.0)
