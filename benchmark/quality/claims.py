"""Reads two texts by sentence, and asks of each sentence whether the other text says it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from rapidfuzz.distance import OSA
lazy from scipy.sparse import csr_array, hstack

from ..plugins import Model, versioned
from ..runtime import Runtime
from ..text import pieces, sentences

_FEWEST, _MOST = 4, 60  # Words of a claim.
_PASSAGE = 3  # The most sentences that one claim is looked for in.
_GAIN = 0.03  # The likeness that one more sentence must add, to be worth reading.
_AT_ONCE = 256  # Claims, so that a book needs no square table.
_STEM = 5  # Letters.
_OTHER_STOP = re.compile(r"(?<=[。।؟])(?=\s*\S)")  # Those that Punkt does not know.
_NUMBER = re.compile(r"\d+")
_NAME = re.compile(r"(?<=[a-z,;] )[A-Z][a-z]{2,}")


class Claim(NamedTuple):
    """A sentence, beside the passage of the other text that is most like it."""

    words: int
    match: int  # The place of the other text's nearest sentence.
    likeness: float  # To the passage, from 0 to 1, in meaning and in words.
    entailed: float  # The probability that it follows from the passage.
    contradicted: float
    names: int
    other_names: int  # Those that stand where the passage has others.
    numbers: int
    other_numbers: int


def split(text: str) -> list[str]:
    """A text's sentences. A very short one joins the one before, and an endless one is cut up."""
    claims: list[list[str]] = []
    for sentence in (part for whole in sentences(text) for part in _OTHER_STOP.split(whole)):
        words = pieces(sentence)
        if claims and min(len(words), len(claims[-1])) < _FEWEST:
            words = claims.pop() + words
        parts = -(-len(words) // _MOST)
        claims += map(list, batched(words, -(-len(words) // parts), strict=False))
    return ["".join(words).strip() for words in claims]


def _vectors(claims: Sequence[str], embedded: Sequence[NDArray[Any]]) -> Any:
    """A sparse row for each claim. The product of two is their likeness.

    That is the mean of two cosines: of their embeddings, and of their words. A word weighs less
    the more claims have it, so that the topic alone makes no two alike.
    """
    stems = [{re.sub(r"\W", "", word)[:_STEM] for word in pieces(c.lower())} for c in claims]
    column = {stem: at for at, stem in enumerate(sorted(set().union(*stems)))}
    rows, columns = np.array([(at, column[s]) for at, own in enumerate(stems) for s in own]).T
    weights = np.log(1 + len(claims) / np.bincount(columns))[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    meaning = embedded / np.linalg.norm(embedded, axis=1, keepdims=True).clip(1e-9)
    return hstack([csr_array((weights, (rows, columns))), csr_array(meaning)], "csr") / 2**0.5


def _lacking(kind: re.Pattern[str], text: str, other: str) -> int:
    """How many of a text's names, or of its numbers, the other lacks."""
    text, other = (re.sub(r"(?<=\d)[, ](?=\d{3}\b)", "", each) for each in (text, other))
    known = {word[:_STEM] for word in re.findall(r"\d+|[^\W\d]+", other.lower())}
    return len({fact[:_STEM].lower() for fact in kind.findall(text)} - known)


def _same(first: str, second: str) -> bool:
    """Whether they differ at most in case, articles and slips of one letter inside a word."""
    a, b = ([w for w in t.lower().split() if w not in ("a", "an", "the")] for t in (first, second))
    return len(a) == len(b) and all(
        x == y or (x[0] + x[-1] == y[0] + y[-1] and x.isalpha() and OSA.distance(x, y) == 1)
        for x, y in zip(a, b, strict=True)
    )


@dataclass(frozen=True)
class _Match:
    claim: str
    passage: str
    nearest: int
    likeness: float
    facts: list[int]


def _matches(own: Sequence[str], other: Sequence[str], mine: Any, theirs: Any) -> list[_Match]:
    """Each claim's nearest sentence in the other text, with the neighbours that bring it nearer."""
    # The likeness of the other text's sentences to themselves, to the next ones, and so on.
    bands = [(theirs[k:] * theirs[: max(len(other) - k, 0)]).sum(1) for k in range(_PASSAGE)]

    def match(claim: str, across: NDArray[Any]) -> _Match:
        def likeness(span: slice) -> float:
            start, stop, _ = span.indices(len(other))
            own, *rest = (band[start : max(stop - k, 0)].sum() for k, band in enumerate(bands))
            return float(across[span].sum() / np.sqrt(own + 2 * sum(rest)))

        nearest = int(across.argmax())
        span = slice(nearest, nearest + 1)
        for _ in range(_PASSAGE - 1):
            sides = slice(max(span.start - 1, 0), span.stop), slice(span.start, span.stop + 1)
            if likeness(wider := max(sides, key=likeness)) < likeness(span) + _GAIN:
                break
            span = wider
        passage, facts = " ".join(other[span]), []
        for kind in _NAME, _NUMBER:
            new, gone = _lacking(kind, claim, passage), _lacking(kind, other[nearest], claim)
            facts += [_lacking(kind, claim, ""), min(new, gone)]
        return _Match(claim, passage, nearest, likeness(span), facts)

    blocks = (mine[at : at + _AT_ONCE] @ theirs.T for at in range(0, len(own), _AT_ONCE))
    return [*map(match, own, (row for block in blocks for row in block.toarray()), strict=True)]


@versioned("claims", 1)
class Reader:
    """A step over JSON pairs of texts. It gives the original's claims, and then the rewrite's."""

    embedder: Model
    entailment: Model

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[list[Claim]]]:
        pairs = [[*map(split, json.loads(pair))] for pair in texts]
        claims = [claim for first, second in pairs for claim in first + second]
        vectors = (vector.double().numpy() for vector in rt.embed(self.embedder, claims))
        embedded, found = dict(zip(claims, vectors, strict=True)), []
        for first, second in pairs:
            rows = _vectors(first + second, [embedded[claim] for claim in first + second])
            a, b = rows[: len(first)], rows[len(first) :]
            found.append([_matches(first, second, a, b), _matches(second, first, b, a)])
        asked = [(m.passage, m.claim) for both in found for side in both for m in side]
        answers = self._answers([(a, b) for a, b in asked if not _same(a, b)], rt)

        def judged(m: _Match) -> Claim:
            figures = m.likeness, *answers.get((m.passage, m.claim), (1, 0))
            likeness, entailed, contradicted = (round(figure, 4) for figure in figures)
            words = len(pieces(m.claim))
            return Claim(words, m.nearest, likeness, entailed, contradicted, *m.facts)

        return [[[*map(judged, side)] for side in both] for both in found]

    def _answers(
        self, asked: Sequence[tuple[str, str]], rt: Runtime
    ) -> dict[tuple[str, str], tuple[float, float]]:
        answers = rt.classify_pairs(self.entailment, asked, needs=("entailment", "contradiction"))
        both = ((labels["entailment"], labels["contradiction"]) for labels in answers)
        return dict(zip(asked, both, strict=True))
