"""A few numbers per text from one pass of a pair of language models, for detectors that learn."""

from collections.abc import Sequence

from ...benchmark.plugins import Model, versioned
from ...benchmark.runtime import Pass, Runtime, TokenStats


def summary(s: TokenStats) -> list[float]:
    """Means over the tokens, so that none grows with the text's length."""
    likelihood, cross, top = s.logprob.mean(), s.mean.mean(), s.top_logprob.mean()
    features = [
        likelihood / cross,  # Binoculars
        (likelihood + top) / cross,  # DNA-DetectLLM
        (likelihood - cross) / s.variance.mean().sqrt(),  # Fast-DetectGPT, per token
        likelihood,
        cross,
        top,
        s.entropy.mean(),
        s.rank.log().mean(),
        s.logprob.std(correction=0) if len(s) else likelihood,
        (s.rank == 1).double().mean(),
        (s.rank > 100).double().mean(),
    ]
    return [feature.nan_to_num(0, 0, 0).item() for feature in features]


@versioned("token_summary", 1)
class TokenSummary:
    observer: Model
    performer: Model

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        return [*map(summary, rt.token_stats(Pass(self.performer, self.observer), texts))]
