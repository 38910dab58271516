"""A scikit-learn classifier on standardised per-text features."""

__lazy_modules__ = ["sklearn.linear_model", "sklearn.pipeline", "sklearn.preprocessing"]

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ...benchmark.errors import UserError
from ...benchmark.plugins import NoReplyError, Score, Step, Unscorable
from ...benchmark.runtime import Runtime

type Features = Step[list[float] | NoReplyError]


@dataclass(frozen=True)
class Fitted:
    features: Features
    pipeline: Any

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        rows = rt.cached(self.features, texts)
        x = [row for row in rows if not isinstance(row, NoReplyError)]
        odds = iter(self.log_odds(np.array(x)) if x else ())
        return [Unscorable(r.reason) if isinstance(r, NoReplyError) else next(odds) for r in rows]

    def log_odds(self, x: np.ndarray) -> list[float]:
        """Of the machine class."""
        if hasattr(self.pipeline, "decision_function"):
            return list(map(float, self.pipeline.decision_function(x)))
        human, machine = np.log(self.pipeline.predict_proba(x).clip(1e-300)).T
        return list(map(float, machine - human))


def fit_features(
    features: Features,
    human: Sequence[str],
    machine: Sequence[str],
    rt: Runtime,
    classifier: Any = None,
) -> Fitted:
    """Fit `classifier`, or else logistic regression, on the texts that have features."""
    if classifier is None:
        classifier = LogisticRegression(max_iter=1000, class_weight="balanced")
    rows = rt.cached(features, [*human, *machine])
    failed = {i: row for i, row in enumerate(rows) if isinstance(row, NoReplyError)}
    x = np.array([row for i, row in enumerate(rows) if i not in failed])
    labels = [int(i >= len(human)) for i in range(len(rows)) if i not in failed]
    if failed and len(set(labels)) < 2:
        raise UserError(f"too few texts are left to learn from: {failed.popitem()[1]}")
    return Fitted(features, make_pipeline(StandardScaler(), classifier).fit(x, labels))
