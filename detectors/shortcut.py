"""A control: what surface features alone can do. Read every other detector against it."""

from collections.abc import Sequence

from ..benchmark.data.surface import surface_features
from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime
from .shared.linear import Fitted, fit_features


@versioned("surface_features", 1)
class Surface:
    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        return [surface_features(text) for text in texts]


@versioned("shortcut", 1)
class Shortcut:
    """Logistic regression on length, newlines, spacing and punctuation."""

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Fitted:
        return fit_features(Surface(), human, machine, rt)
