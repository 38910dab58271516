"""A scikit-learn classifier on standardised per-text features."""

__lazy_modules__ = ["sklearn.linear_model", "sklearn.pipeline", "sklearn.preprocessing"]

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...benchmark.plugins import Step
from ...benchmark.runtime import Runtime


@dataclass(frozen=True)
class Fitted:
    features: Step[list[float]]
    pipeline: Any

    def score(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        """The log-odds of the machine class."""
        x = np.array(rt.cached(self.features, texts))
        if hasattr(self.pipeline, "decision_function"):
            return list(map(float, self.pipeline.decision_function(x)))
        human, machine = np.log(self.pipeline.predict_proba(x).clip(1e-300)).T
        return list(map(float, machine - human))


def fit_features(
    features: Step[list[float]],
    human: Sequence[str],
    machine: Sequence[str],
    rt: Runtime,
    classifier: Any = None,
) -> Fitted:
    """Fit `classifier`, or else logistic regression."""
    if classifier is None:
        classifier = LogisticRegression(max_iter=1000, class_weight="balanced")
    x = np.array(rt.cached(features, [*human, *machine]))
    labels = [0] * len(human) + [1] * len(machine)
    return Fitted(features, make_pipeline(StandardScaler(), classifier).fit(x, labels))
