"""DNA-GPT (Yang et al., 2024, arXiv:2305.17359): regenerate a text's second half and compare."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Any

from ..benchmark.plugins import SERVED, LocalWriter, Score, Unscorable, Writer, versioned
from ..benchmark.runtime import Chat, Pass, Request, Runtime, Sampling
from .shared.openings import openings

SYSTEM = "You are a helpful assistant that continues the passage from the sentences provided."
_TOO_SHORT = Unscorable("the text has too few words to split")
_NO_CONTINUATION = Unscorable("the model wrote no continuation")


def split(text: str) -> tuple[str, str]:
    """The prefix and the remainder, cut at the last space in the first half of the characters."""
    at = max(text.rfind(" ", 0, len(text) // 2 + 1), 0)
    return text[:at], text[at:]


@versioned("dna_continuations", 1)
class Continuations:
    """`count` continuations of each text's prefix, each about as long as its remainder."""

    model: Writer
    sampling: Sampling
    count: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[str]]:
        halves = [split(text) for text in texts]
        lengths = rt.count_tokens(self.model, [remainder for _, remainder in halves])
        served = self.model.startswith(SERVED)
        requests = [
            Request(
                Chat((("system", SYSTEM), ("assistant", prefix))) if served else prefix,
                draw=k,
                max_new_tokens=None if served else length,
            )
            for (prefix, _), length in zip(halves, lengths, strict=True)
            if prefix.strip()
            for k in range(self.count)
        ]
        replies = iter(rt.generate(self.model, requests, self.sampling))
        groups = (
            [next(replies).text for _ in range(self.count if p.strip() else 0)] for p, _ in halves
        )
        return [[text for text in group if text.strip()] for group in groups]


@cache
def _stemmer() -> Any:
    from nltk.stem.porter import PorterStemmer

    return cache(PorterStemmer().stem)


def words(text: str) -> list[str]:
    return [_stemmer()(w) if len(w) > 3 else w for w in re.findall(r"[a-z0-9]+", text.lower())]


def overlap(
    remainder: Sequence[str], continuation: Sequence[str], shortest: int, longest: int
) -> float:
    """The sum over n of n·ln n times the share of the remainder's n-grams that recur, per word."""
    total = 0.0
    for n in range(shortest, longest + 1):
        wanted, written = (
            Counter(tuple(text[i : i + n]) for i in range(len(text) - n + 1))
            for text in (remainder, continuation)
        )
        if not (matches := (wanted & written).total()):
            break
        total += n * math.log(n) * matches / (wanted.total() * len(continuation))
    return total


@versioned("dna_gpt", 1)
class BlackBox:
    """The mean n-gram overlap between the remainder and its regenerations."""

    model: Writer
    sampling: Sampling
    count: int = 10
    shortest: int = 4
    longest: int = 25
    max_words: int = 512

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        texts = openings(texts, self.max_words, rt)
        groups = rt.cached(Continuations(self.model, self.sampling, self.count), texts)
        scores: list[Score] = []
        for text, group in zip(texts, groups, strict=True):
            prefix, remainder = split(text)
            wanted = words(remainder)
            if not prefix.strip() or len(wanted) < self.shortest:
                scores.append(_TOO_SHORT)
            elif not group:
                scores.append(_NO_CONTINUATION)
            else:
                scores.append(
                    fmean(overlap(wanted, words(c), self.shortest, self.longest) for c in group)
                )
        return scores


@versioned("dna_gpt_white_box", 1)
class WhiteBox:
    """The remainder's mean log-probability given the prefix, less that of its regenerations."""

    model: LocalWriter
    sampling: Sampling
    count: int = 10
    max_words: int = 512

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model),)

    def likelihoods(self, prefix: str, endings: Sequence[str], rt: Runtime) -> list[float]:
        wholes = [prefix + ending for ending in endings]
        means = []
        with rt.unsaved():
            stats = rt.token_stats(self.model, wholes)
        for s, spans in zip(stats, rt.token_spans(self.model, wholes), strict=True):
            first = sum(end <= len(prefix) for _, end in spans)
            means.append(s.logprob[first:].mean().item())
        return means

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        texts = openings(texts, self.max_words, rt)
        groups = rt.cached(Continuations(self.model, self.sampling, self.count), texts)
        scores: list[Score] = []
        for text, group in zip(texts, groups, strict=True):
            prefix, remainder = split(text)
            if not group:
                scores.append(_NO_CONTINUATION if prefix.strip() else _TOO_SHORT)
                continue
            own, *others = self.likelihoods(prefix, [remainder, *group], rt)
            scores.append(own - fmean(others))
        return scores
