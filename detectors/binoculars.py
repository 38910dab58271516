"""Binoculars (Hans et al., 2024, arXiv:2401.12070)."""

from collections.abc import Sequence

from ..benchmark.plugins import Model, Score, versioned
from ..benchmark.runtime import Pass, Runtime, TokenStats
from .shared.one_pass import TOO_SHORT


@versioned("binoculars", 1)
class Binoculars:
    """The performer's log-perplexity over its cross-entropy with the observer, negated."""

    observer: Model
    performer: Model

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.performer, reference=self.observer),)

    def statistic(self, s: TokenStats) -> float:
        log_perplexity, cross_entropy = -s.logprob.mean(), -s.mean.mean()
        return -(log_perplexity / cross_entropy).item()

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        stats = rt.token_stats(self.needs[0], texts)
        return [self.statistic(s) if len(s) else TOO_SHORT for s in stats]
