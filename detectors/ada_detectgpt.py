"""AdaDetectGPT (Zhou et al., 2025, arXiv:2510.01268): Fast-DetectGPT with a learned witness."""

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import Model, Score, Unscorable, versioned
from ..benchmark.runtime import Pass, Runtime
from .shared.one_pass import TOO_SHORT

Array = NDArray[np.float64]
FLOOR, BASES, DEGREE = -32.0, 7, 2
_STEPS_PER_NAT = 256


def basis(logprobs: Array) -> Array:
    """Quadratic B-splines of the log-probability, on even knots over [-32, 0].

    They sum to 1, so the authors' intercept adds nothing and is left out.
    """
    from scipy.interpolate import BSpline

    start, end = 1.001 * FLOOR, -0.001 * FLOOR
    knots = start + (end - start) / (BASES - DEGREE) * np.arange(-DEGREE, BASES + 1)
    return np.asarray(BSpline.design_matrix(logprobs.clip(FLOOR, 0), knots, DEGREE).toarray())


@cache
def _grid(device: Any) -> Tensor:
    return torch.from_numpy(basis(-np.arange(-FLOOR * _STEPS_PER_NAT + 1) / _STEPS_PER_NAT)).to(
        device
    )


@cache
def _products(device: Any) -> Tensor:
    b = _grid(device)
    return torch.cat([b, (b[:, :, None] * b[:, None, :]).flatten(1)], 1)


@dataclass(frozen=True)
class BasisMoments:
    """E[b] and E[b bᵀ] under the sampling model, which give any witness's mean and variance.

    The probabilities are summed on a grid of 1/256 nat, so the vocabulary is read only once.
    """

    draws: int = 0

    def __call__(self, logp: Tensor, q: Tensor, uniform: Tensor) -> Tensor:
        table = _products(logp.device)
        steps = logp.mul(-_STEPS_PER_NAT).add_(0.5).clamp_(max=len(table) - 1).long()
        return q.new_zeros(len(q), len(table)).scatter_add_(1, steps, q).double() @ table


@versioned("ada_summary", 1)
class Summary:
    """All that fitting and scoring need of a text, whatever the witness turns out to be."""

    model: Model
    sampler: Model | None

    @property
    def wanted(self) -> Pass:
        return Pass(self.model, self.sampler, (BasisMoments(),))

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[dict[str, Any]]:
        summaries: list[dict[str, Any]] = []
        for s in rt.token_stats(self.wanted, texts):
            if len(s) < 2:
                summaries.append({})
                continue
            observed, moments = basis(s.logprob.numpy()), s.extra[BasisMoments()].numpy()
            moments = moments / moments[:, :BASES].sum(1, keepdims=True)
            mean, second = moments[:, :BASES], moments[:, BASES:].sum(0).reshape(BASES, BASES)
            summary = {
                "mean": observed.mean(0),
                "covariance": np.cov(observed.T) / len(s),
                "excess": (observed - mean).sum(0),
                "variance": second - mean.T @ mean,
            }
            summaries.append({name: value.tolist() for name, value in summary.items()})
        return summaries


@dataclass(frozen=True)
class Witness:
    features: Summary
    beta: Array

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        scores: list[Score] = []
        for s in rt.cached(self.features, texts):
            if not s:
                scores.append(TOO_SHORT)
            elif (variance := self.beta @ np.array(s["variance"]) @ self.beta) <= 0:
                scores.append(Unscorable("the sampling model is certain of every token"))
            else:
                scores.append(float(self.beta @ np.array(s["excess"]) / np.sqrt(variance)))
        return scores


@versioned("ada_detectgpt", 1)
class AdaDetectGPT:
    """β = S^(-power) δ. The authors' code has power 1/2; the optimum of their ratio has 1."""

    model: Model
    sampler: Model | None = None
    power: float = 0.5

    @property
    def features(self) -> Summary:
        return Summary(self.model, self.sampler)

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (self.features.wanted,)

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Witness:
        classes = [[s for s in rt.cached(self.features, texts) if s] for texts in (human, machine)]
        if not all(classes):
            raise UserError("the training texts are too short to fit a witness on")
        means = [np.mean([s["mean"] for s in texts], 0) for texts in classes]
        values, vectors = np.linalg.eigh(
            sum(np.mean([s["covariance"] for s in texts], 0) for texts in classes)
        )
        # Directions in which no training token varies say nothing, and get no weight.
        seen = values > 1e-9 * values.max()
        beta = vectors[:, seen] @ (
            values[seen] ** -self.power * (vectors[:, seen].T @ (means[1] - means[0]))
        )
        return Witness(self.features, beta / (np.linalg.norm(beta) or 1))
