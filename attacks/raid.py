"""RAID's edits (Dugan et al., 2024, arXiv:2405.07940) that need no model."""

__lazy_modules__ = ["breame.data.spelling_constants"]

import re
from functools import cache
from itertools import pairwise

from breame.data.spelling_constants import AMERICAN_ENGLISH_SPELLINGS as BRITISH
from numpy.random import Generator

from ..benchmark.errors import UserError
from ..benchmark.plugins import versioned
from ..benchmark.text import look_alikes, sentence_spans
from .shared.edits import WORD, Edit, same_case, splice


@cache
def _homoglyphs() -> dict[str, str]:
    """For each Latin letter, its twin among the everyday Cyrillic letters or the Greek capitals."""
    twins = {}
    for other, latin in sorted(look_alikes().items()):
        everyday = "Ѐ" <= other <= "џ" or "Α" <= other <= "Ω"
        if (
            everyday and other.isupper() == latin.isupper() and other != "г"
        ):  # г is no r in most fonts.
            twins[latin] = other
    return twins


@versioned("homoglyph", 2)
class Homoglyph(Edit):
    letters: str = "aceiopxyABCEHIKMNOPTXZ"
    seed_name = "Homoglyph"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.letters or not set(self.letters) <= _homoglyphs().keys():
            known = "".join(sorted(_homoglyphs()))
            raise UserError(f"letters must be some of {known}, not {self.letters!r}")

    def edit(self, text: str, rng: Generator) -> str:
        twins = _homoglyphs()
        places = self.some([i for i, c in enumerate(text) if c in self.letters], rng)
        return splice(text, (((i, i + 1), twins[text[i]]) for i in places))


@versioned("zero_width_space", 1)
class ZeroWidthSpace(Edit):
    seed_name = "ZeroWidthSpace"

    def edit(self, text: str, rng: Generator) -> str:
        return splice(text, (((i, i), "\u200b") for i in self.some(range(1, len(text) + 1), rng)))


@versioned("whitespace", 1)
class Whitespace(Edit):
    """Extra spaces after words, drawn with replacement."""

    seed_name = "Whitespace"

    def edit(self, text: str, rng: Generator) -> str:
        ends = [word.end() for word in re.finditer(r"\S+", text)]
        drawn = rng.integers(max(len(ends), 1), size=self.count(len(ends)))
        return splice(text, (((ends[i], ends[i]), " ") for i in drawn))


@versioned("upper_lower", 1)
class UpperLower(Edit):
    seed_name = "UpperLower"

    def edit(self, text: str, rng: Generator) -> str:
        starts = self.some([word.start() for word in WORD.finditer(text)], rng)
        return splice(text, (((i, i + 1), text[i].swapcase()) for i in starts))


@versioned("number", 1)
class Number(Edit):
    seed_name = "Number"

    def edit(self, text: str, rng: Generator) -> str:
        numbers = self.some(list(re.finditer(r"[0-9]+(?:[.,][0-9]+)*", text)), rng)
        return splice(
            text,
            ((n.span(), re.sub("[0-9]", lambda _: str(rng.integers(10)), n[0])) for n in numbers),
        )


@versioned("article_deletion", 1)
class ArticleDeletion(Edit):
    seed_name = "ArticleDeletion"

    def edit(self, text: str, rng: Generator) -> str:
        articles = list(re.finditer(r"(?<= )(?:a|an|the) ", text))
        return splice(text, ((article.span(), "") for article in self.some(articles, rng)))


@versioned("insert_paragraphs", 1)
class InsertParagraphs(Edit):
    seed_name = "InsertParagraphs"

    def edit(self, text: str, rng: Generator) -> str:
        starts = [after[0] for _, after in pairwise(sentence_spans(text))]
        return splice(text, (((i, i), "\n\n") for i in self.some(starts, rng)))


@versioned("alternative_spelling", 1)
class AlternativeSpelling(Edit):
    """British spellings for American ones."""

    seed_name = "AlternativeSpelling"

    def edit(self, text: str, rng: Generator) -> str:
        words = self.some([word for word in WORD.finditer(text) if word[0].lower() in BRITISH], rng)
        return splice(text, ((w.span(), same_case(BRITISH[w[0].lower()], w[0])) for w in words))
