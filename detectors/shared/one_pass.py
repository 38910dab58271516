"""What the detectors that read token statistics have in common."""

from collections.abc import Sequence

from ...benchmark.plugins import Model, Score, Unscorable, versioned
from ...benchmark.runtime import Pass, Runtime, TokenStats

TOO_SHORT = Unscorable("the text has fewer than two tokens")


@versioned("one_pass", 1)
class OnePass:
    """A score that is a function of one pass's token statistics."""

    model: Model

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model),)

    def statistic(self, s: TokenStats) -> Score:
        raise NotImplementedError

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        stats = rt.token_stats(self.needs[0], texts)
        return [self.statistic(s) if len(s) else TOO_SHORT for s in stats]
