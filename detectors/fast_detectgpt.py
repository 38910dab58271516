"""Fast-DetectGPT (Bao et al., 2024, arXiv:2310.05130), in its analytic form."""

from ..benchmark.plugins import Model, Score, Unscorable, versioned
from ..benchmark.runtime import Pass, TokenStats
from .shared.one_pass import OnePass


@versioned("fast_detectgpt", 1)
class FastDetectGPT(OnePass):
    """How far the text's log-probability under `model` lies above that of `sampler`'s tokens."""

    sampler: Model | None = None

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model, self.sampler),)

    def statistic(self, s: TokenStats) -> Score:
        spread = s.variance.sum().sqrt().item()
        if spread == 0:
            return Unscorable("the sampling model is certain of every token")
        return (s.logprob - s.mean).sum().item() / spread
