"""This project's defence: a linear probe of an encoder's middle layer, plus Binoculars' ratios.

A paraphrase can hide a text from a language model's statistics, but it brings a style of its own,
which the probe learns. The statistics keep hold of text that is in no style the probe has seen.
"""

from __future__ import annotations

__lazy_modules__ = ["sklearn.linear_model", "sklearn.pipeline", "sklearn.preprocessing"]

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ..benchmark.errors import UserError
from ..benchmark.plugins import Model, Score, versioned
from ..benchmark.runtime import Runtime
from ..benchmark.text import normalise
from .shared.encoder_crops import Crops, unpack
from .shared.one_pass import TOO_SHORT
from .shared.token_summary import TokenSummary

Array = NDArray[np.float64]


@versioned("probe_features", 1)
class Features:
    """Of each text as it looks, so that spacing and look-alike letters change nothing."""

    crops: Crops
    summary: TokenSummary

    def read(self, texts: Sequence[str], rt: Runtime) -> tuple[list[Array], Array]:
        normal = [normalise(text) for text in texts]
        with rt.in_place_of(texts, normal):
            crops, summaries = rt.cached(self.crops, normal), rt.cached(self.summary, normal)
        return [*map(unpack, crops)], np.array(summaries)

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[int]:
        """Put both parts in the cache, which holds them under the normalised text."""
        return [len(crops) for crops in self.read(texts, rt)[0]]


@dataclass(frozen=True)
class Linear:
    """Logistic regression, whose output is in standard deviations of the human training texts."""

    pipeline: Any
    centre: float
    spread: float

    @classmethod
    def fit(cls, x: Array, machine: NDArray[np.int64], alpha: float, human: Array) -> Linear:
        model = LogisticRegression(alpha=alpha, class_weight="balanced", max_iter=1000)
        pipeline = make_pipeline(StandardScaler(), model).fit(x, machine)
        scores = pipeline.decision_function(human)
        return cls(pipeline, scores.mean(), scores.std() or 1.0)

    def __call__(self, x: Array) -> Array:
        return np.asarray((self.pipeline.decision_function(x) - self.centre) / self.spread)


@versioned("probe", 1)
class Probe:
    """The probe is trained on short crops, which tell it less of a text's length and subject."""

    encoder: Model
    observer: Model
    performer: Model
    layer: int = 9
    crop: int = 32
    penalty: float = 3.0  # Of the squared weights, against the mean loss.
    weight: float = 0.4  # Of the statistics. The probe has the rest.
    statistics: int = 2  # How many of `token_summary.summary` are used.

    def __post_init__(self) -> None:
        if min(self.layer, self.crop, self.statistics) < 1 or self.penalty <= 0:
            raise UserError("layer, crop and statistics must be at least 1, and penalty above 0")

    @property
    def features(self) -> Features:
        crops = Crops(self.encoder, self.layer, self.crop)
        return Features(crops, TokenSummary(self.observer, self.performer))

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> FittedProbe:
        crops, summaries = self.features.read([*human, *machine], rt)
        labels = np.array([0] * len(human) + [1] * len(machine))
        x, y = np.concatenate(crops), labels.repeat([len(each) for each in crops])
        whole = np.array([each.mean(0) for each in crops[: len(human)]])
        style = Linear.fit(x, y, self.penalty * len(y), whole)
        summaries = summaries[:, : self.statistics]
        return FittedProbe(self, style, Linear.fit(summaries, labels, 1, summaries[: len(human)]))


@dataclass(frozen=True)
class FittedProbe:
    settings: Probe
    style: Linear
    statistics: Linear

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        crops, summaries = self.settings.features.read(texts, rt)
        style = self.style(np.array([each.mean(0) for each in crops]))
        statistics = self.statistics(summaries[:, : self.settings.statistics])
        scores = (1 - self.settings.weight) * style + self.settings.weight * statistics
        return [
            float(s) if row.any() else TOO_SHORT for s, row in zip(scores, summaries, strict=True)
        ]
