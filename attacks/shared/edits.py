"""What the attacks that edit single words or characters have in common."""

__lazy_modules__ = ["sklearn.feature_extraction.text"]

import re
from collections.abc import Iterable, Sequence
from typing import ClassVar

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...benchmark.errors import UserError
from ...benchmark.plugins import versioned
from ...benchmark.runtime import Runtime

Span = tuple[int, int]
WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")


@versioned("edit", 1)
class Edit:
    """An attack that changes a share `rate` of the places where it could."""

    rate: float
    seed_name: ClassVar[str] = "Edit"  # Stored suites are rebuilt from it, so it never changes.

    def __post_init__(self) -> None:
        if not 0 <= self.rate <= 1:
            raise UserError(f"rate must be from 0 to 1, not {self.rate}")

    def count(self, places: int) -> int:
        return int(self.rate * places + 1e-9)

    def some[T](self, places: Sequence[T], rng: np.random.Generator) -> list[T]:
        chosen = rng.permutation(len(places))[: self.count(len(places))]
        return [places[i] for i in sorted(chosen.tolist())]

    def edit(self, text: str, rng: np.random.Generator) -> str:
        raise NotImplementedError

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        return [self.edit(text, rt.rng(text, self.seed_name)) for text in texts]


def splice(text: str, changes: Iterable[tuple[Span, str]]) -> str:
    """The text with each span replaced. Everything else stays as it is, spacing included."""
    parts, at = [], 0
    for (start, end), new in sorted(changes):
        parts += [text[at:start], new]
        at = end
    return "".join([*parts, text[at:]])


def same_case(new: str, old: str) -> str:
    if len(old) > 1 and old.isupper():
        return new.upper()
    return new[:1].upper() + new[1:] if old[:1].isupper() else new


def content_words(text: str) -> list[re.Match[str]]:
    """The words that are not stop words."""
    words = (word for word in WORD.finditer(text) if word[0].isalpha() and len(word[0]) > 1)
    return [word for word in words if word[0].lower() not in ENGLISH_STOP_WORDS]


def substitutes(word: str, candidates: Iterable[str]) -> list[str]:
    """The candidates that are other single words with the same inflection, in the word's case.

    Equal endings (-ing, -ed, -ly, -s) stand in for the equal part-of-speech tags that the
    published attacks ask for, so that no tagger has to be downloaded.
    """

    def ending(w: str) -> str:
        return end[0] if (end := re.search(r"(?<=\w\w)(?:ing|ed|ly|(?<![su])s)$", w)) else ""

    own = word.lower()
    others = (c for c in map(str.lower, candidates) if c.isalpha() and c != own)
    fitting = (c for c in others if ending(c) == ending(own))
    return [
        same_case(candidate, word) for candidate in dict.fromkeys(fitting) if len(candidate) > 1
    ]


def by_probability(model: str, texts: Sequence[str], rt: Runtime) -> list[list[re.Match[str]]]:
    """Each text's words, those whose first token the model finds most probable first."""
    ranked = []
    for text, stats, spans in zip(
        texts, rt.token_stats(model, texts), rt.token_spans(model, texts), strict=True
    ):
        words = list(WORD.finditer(text))
        ends, logprobs = [end for _, end in spans[: len(stats)]], stats.logprob.tolist()
        tokens = np.searchsorted(ends, [word.start() for word in words], side="right").tolist()
        # The first token is only context, and a text may run on past the model's window.
        scored = [
            (logprobs[t], w)
            for t, w in zip(tokens, words, strict=True)
            if t < len(ends) and spans[t][0] <= w.start()
        ]
        ranked.append([word for _, word in sorted(scored, key=lambda pair: -pair[0])])
    return ranked
