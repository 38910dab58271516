"""NPR, the normalised perturbed log rank (Su et al., 2023, arXiv:2306.05540)."""

from collections.abc import Sequence
from statistics import fmean

from ..benchmark.plugins import Score, Unscorable, versioned
from ..benchmark.runtime import TokenStats
from .shared.perturbations import Perturbed


@versioned("npr", 1)
class NPR(Perturbed):
    """The perturbations' mean log rank over the text's own."""

    def statistic(self, text: TokenStats, perturbed: Sequence[TokenStats]) -> Score:
        own = text.rank.log().mean().item()
        if own == 0:
            return Unscorable("every token has rank 1, so the ratio is undefined")
        return fmean(s.rank.log().mean().item() for s in perturbed) / own
