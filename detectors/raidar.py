"""Raidar (Mao et al., 2024, arXiv:2401.12970): a model edits machine text less than human text."""

__lazy_modules__ = ["sklearn.neural_network"]

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from rapidfuzz import fuzz, utils
from sklearn.neural_network import MLPClassifier

from ..benchmark.plugins import NoReplyError, Writer, each, versioned
from ..benchmark.runtime import Chat, Request, Runtime, Sampling
from ..benchmark.text import strip_thinking
from .shared.linear import Fitted, fit_features
from .shared.openings import openings


def shared_ngrams(text: str, rewrite: str) -> list[float]:
    """For n from 1 to 4, the distinct n-grams that both have, per word of the text."""
    a, b = text.lower().split(), rewrite.lower().split()

    def grams(words: list[str], n: int) -> set[tuple[str, ...]]:
        return {tuple(words[i : i + n]) for i in range(len(words) - n + 1)}

    return [len(grams(a, n) & grams(b, n)) / max(len(a), 1) for n in range(1, 5)]


def edit_features(text: str, rewrites: Sequence[str]) -> list[float]:
    apart = np.array([shared_ngrams(text, rewrite) for rewrite in rewrites])
    token_set = partial(fuzz.token_set_ratio, processor=utils.default_process)
    ratios = [x for new in rewrites for x in (fuzz.ratio(text, new), token_set(text, new))]
    joined = shared_ngrams(text, " ".join(rewrites))
    return [*apart.mean(0).tolist(), *apart.ravel().tolist(), *joined, *ratios]


def _answer(reply: str, text: str) -> str:
    if "think>" not in reply or "think>" in text:
        return reply
    if answer := strip_thinking(reply).strip():
        return answer
    raise NoReplyError("the token limit came before any answer")


@versioned("raidar_edits", 1)
class Edits:
    """How much a model changes each text, when asked to rewrite it with each prompt."""

    model: Writer
    sampling: Sampling
    prompts: tuple[str, ...]
    max_growth: float
    max_words: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> Sequence[list[float] | NoReplyError]:
        return each(lambda some: self.edits(some, rt), texts)

    def edits(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        texts = openings(texts, self.max_words, rt)
        limits = [int(self.max_growth * n) + 16 for n in rt.count_tokens(self.model, texts)]
        requests = [
            Request(Chat.of(f'{prompt}: "{text}"'), max_new_tokens=limit)
            for text, limit in zip(texts, limits, strict=True)
            for prompt in self.prompts
        ]
        replies = iter(rt.generate(self.model, requests, self.sampling))
        return [
            edit_features(text, [_answer(next(replies).text, text) for _ in self.prompts])
            for text in texts
        ]


@versioned("raidar", 1)
class Raidar:
    """A small classifier on the edit features. Its score is the log-odds, never a hard label."""

    model: Writer
    sampling: Sampling
    prompts: Sequence[str]
    classifier: Literal["logistic", "mlp"] = "logistic"
    max_growth: float = 1.25
    max_words: int = 350

    @property
    def features(self) -> Edits:
        return Edits(
            self.model, self.sampling, tuple(self.prompts), self.max_growth, self.max_words
        )

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Fitted:
        classifier: Any = None
        if self.classifier == "mlp":
            classifier = MLPClassifier((10,), max_iter=1000, random_state=rt.seed % 2**32)
        with warnings.catch_warnings(action="ignore"):  # The authors stop at 1,000 iterations too.
            return fit_features(self.features, human, machine, rt, classifier)
