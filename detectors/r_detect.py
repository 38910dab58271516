"""R-Detect (Song et al., 2025): are a text's sentences nearer to human or to machine ones?"""

from __future__ import annotations

__lazy_modules__ = ["torch", f"{__package__}.shared.deep_kernel"]

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import Model, Score, Unscorable, versioned
from ..benchmark.runtime import Runtime
from ..benchmark.text import sentences
from .shared.deep_kernel import train

Array = NDArray[np.float64]
_ON_DEVICE = "the one fold of R-Detect that is on the device"


def long_sentences(text: str) -> list[str]:
    return [sentence for sentence in sentences(text) if len(sentence.split()) > 5]


def relative_test(xy: Array, xz: Array, yy: Array, zz: Array) -> float:
    """The z-score of MMD²(X, Y) - MMD²(X, Z), from m×m kernel matrices."""
    m = len(xy)

    def terms(xs: Array, ss: Array) -> tuple[float, float]:
        ss = ss - np.diag(np.diag(ss))
        u_ss, u_xs = ss.sum() / (m * (m - 1)), xs.mean()
        a, b, c = xs.mean(1), xs.mean(0), ss.mean(0)
        spread = a.var() + b.var() + (c**2).mean() - u_ss**2 - 2 * ((b * c).mean() - u_ss * u_xs)
        return u_ss - 2 * u_xs, spread

    (to_y, spread_y), (to_z, spread_z) = terms(xy, yy), terms(xz, zz)
    shared = (xy.mean(1) * xz.mean(1)).mean() - xy.mean() * xz.mean()
    zeta = max(spread_y + spread_z - 2 * shared, 1e-8)
    # With two sentences the first-order variance is 0, so they are given that of three.
    return (to_y - to_z) / math.sqrt(4 * max(m - 2, 1) * zeta / (m * (m - 1)))


@versioned("r_detect", 1)
class RDetect:
    """Trains the deep kernel on the training texts, whose sentences are also the references."""

    model: Model
    sentence_tokens: int = 100
    references: int = 1000
    steps: int = 1500
    batch: int = 200
    learning_rate: float = 5e-5
    rounds: int = 20

    def states(self, texts: Sequence[str], rt: Runtime, keep: bool) -> Tensor:
        """`[sentences, tokens, width]`, zero past each sentence's end. Folds share what is kept."""
        kept = rt.scratch.setdefault((self.model, self.sentence_tokens), {})
        new = [text for text in dict.fromkeys(texts) if text not in kept]
        fresh = dict(zip(new, rt.encode(self.model, new, self.sentence_tokens), strict=True))
        if keep:
            kept.update(fresh)
        rows = [fresh[text] if text in fresh else kept[text] for text in texts]
        padded = torch.zeros(len(rows), self.sentence_tokens, rows[0].shape[1])
        for target, row in zip(padded, rows, strict=True):
            target[: len(row)] = row
        return padded.to(rt.device)

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> RelativeTest:
        _make_room(rt)
        classes = []
        for texts in human, machine:
            pool = list(dict.fromkeys(s for text in texts for s in long_sentences(text)))
            if len(pool) < 4:
                raise UserError("the training texts have too few sentences of over five words")
            chosen = rt.rng("", "references").permutation(len(pool))[: self.references]
            classes.append(self.states([pool[i] for i in chosen], rt, keep=True))
        kernel = train(classes[0], classes[1], self.steps, self.batch, self.learning_rate, rt.seed)
        references = [kernel.embed(states) for states in classes]
        test = RelativeTest(self, kernel, references, [kernel.matrix(r, r) for r in references])
        rt.scratch[_ON_DEVICE] = test
        return test


def _make_room(rt: Runtime) -> None:
    """A caller may hold several fitted folds, so those that wait do so on the CPU."""
    if waiting := rt.scratch.pop(_ON_DEVICE, None):
        waiting.move("cpu")


@dataclass
class RelativeTest:
    settings: RDetect
    kernel: Any
    references: Sequence[Any]  # Human, then machine.
    within: Sequence[Array]

    def move(self, device: str) -> None:
        self.kernel.to(device)
        self.references = [tuple(part.to(device) for part in pair) for pair in self.references]

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        """The mean of 1 - p over rounds with fresh references."""
        if rt.scratch.get(_ON_DEVICE) is not self:
            _make_room(rt)
            self.move(rt.device)
            rt.scratch[_ON_DEVICE] = self
        scores: list[Score] = []
        most = min(map(len, self.within))
        for text in texts:
            if len(own := long_sentences(text)[:most]) < 2:
                scores.append(
                    Unscorable("the text has fewer than two sentences of over five words")
                )
                continue
            x = self.kernel.embed(self.settings.states(own, rt, keep=False))
            xy, xz = (self.kernel.matrix(x, reference) for reference in self.references)
            (yy, zz), rng, rounds = self.within, rt.rng(text, "r_detect"), []
            for _ in range(self.settings.rounds):
                y, z = (rng.choice(len(pool), len(own), replace=False) for pool in (yy, zz))
                t = relative_test(xy[:, y], xz[:, z], yy[np.ix_(y, y)], zz[np.ix_(z, z)])
                rounds.append(NormalDist().cdf(t))
            scores.append(fmean(rounds))
        return scores
