"""A control: what surface features alone can do. Read every other detector against it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..benchmark.data.surface import surface_features
from ..benchmark.runtime import Runtime
from .shared.linear import Fitted, fit_features


@dataclass(frozen=True)
class Surface:
    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        return [surface_features(text) for text in texts]


@dataclass(frozen=True)
class Shortcut:
    """Logistic regression on length, newlines, spacing and punctuation."""

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Fitted:
        return fit_features(Surface(), human, machine, rt)
