"""Lastde and Lastde++ (Xu et al., 2025, arXiv:2410.06072)."""

__lazy_modules__ = ["torch"]

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor

from ..benchmark.plugins import Model, Score, Unscorable, versioned
from ..benchmark.runtime import Pass, TokenStats
from .shared.one_pass import OnePass

Array = NDArray[np.float64]


def diversity_entropy(series: Array, window: int, bins: int) -> Array:
    """For each row, the normalised entropy of the cosines between consecutive windows."""
    windows = sliding_window_view(series, window, axis=1)
    norms = np.sqrt(np.einsum("rnw,rnw->rn", windows, windows))
    dots = np.einsum("rnw,rnw->rn", windows[:, :-1], windows[:, 1:])
    cosines = dots / np.maximum(norms[:, :-1] * norms[:, 1:], 1e-12)
    which = np.clip(((cosines + 1) / 2 * bins).astype(int), 0, bins - 1)
    which += bins * np.arange(len(series))[:, None]
    # The sum of -p ln p over bins is the mean, over cosines, of -ln p of the cosine's own bin.
    shares = np.bincount(which.ravel())[which] / which.shape[1]
    return np.asarray(-np.log(shares).mean(1) / math.log(bins))


@versioned("lastde", 1)
class Lastde(OnePass):
    """The log-likelihood over the spread of its diversity entropy across time scales."""

    window: int = 3
    bins_per_token: int = 10
    scales: int = 5

    def lastde(self, logprobs: Array) -> Array:
        """The statistic of each row of token log-probabilities. NaN where it is undefined."""
        bins = self.bins_per_token * logprobs.shape[1]
        scales = range(1, self.scales + 1)
        smoothed = (sliding_window_view(logprobs, scale, axis=1).mean(2) for scale in scales)
        entropies = [diversity_entropy(series, self.window, bins) for series in smoothed]
        spread = np.std(entropies, axis=0, ddof=1)
        return np.asarray(logprobs.mean(1) / np.where(spread > 1e-12, spread, np.nan))

    def value(self, s: TokenStats) -> float:
        return float(self.lastde(s.logprob.numpy()[None])[0])

    def statistic(self, s: TokenStats) -> Score:
        if len(s) < self.scales + self.window:
            return Unscorable(f"the text has fewer than {self.scales + self.window + 1} tokens")
        value = self.value(s)
        if math.isnan(value):
            return Unscorable("its diversity entropy is the same at every scale")
        return value


@dataclass(frozen=True)
class SampledLogprobs:
    """The log-probabilities of `draws` tokens sampled at each position."""

    draws: int

    def __call__(self, logp: Tensor, q: Tensor, uniform: Tensor) -> Tensor:
        cumulative = q.cumsum(1)
        tokens = torch.searchsorted(cumulative, uniform * cumulative[:, -1:], right=True)
        return logp.gather(1, tokens.clamp_(max=q.shape[1] - 1))


@versioned("lastde_pp", 1)
class LastdePlusPlus(Lastde):
    """The z-score of Lastde among sequences sampled position by position."""

    window: int = 4
    bins_per_token: int = 8
    scales: int = 15
    samples: int = 100
    sampler: Model | None = None

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model, self.sampler, (SampledLogprobs(self.samples),)),)

    def value(self, s: TokenStats) -> float:
        sampled = self.lastde(s.extra[SampledLogprobs(self.samples)].numpy().T.copy())
        sampled = sampled[~np.isnan(sampled)]
        if len(sampled) < 2 or sampled.std() == 0:
            return math.nan
        return float((super().value(s) - sampled.mean()) / sampled.std(ddof=1))
