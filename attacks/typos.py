"""Slips of the fingers: the four character edits of DeepWordBug (Gao et al., 2018), at random."""

from numpy.random import Generator

from ..benchmark.plugins import versioned
from .shared.edits import WORD, Edit, splice

_KEYS = "qwertyuiop", "asdfghjkl", "zxcvbnm"
_BESIDE = {key: row[abs(i - 1)] for row in _KEYS for i, key in enumerate(row)}


def _slip(word: str, rng: Generator) -> str:
    """Swap, drop, double or miss one inner letter. The ends stay, so the word can still be read."""
    at = int(rng.integers(1, len(word) - 2))
    letter, after = word[at], word[at + 1]
    slips = [after + letter] * (letter != after) + [after, letter * 2 + after]
    slips += [key + after for key in _BESIDE.get(letter, "")]
    return word[:at] + slips[rng.integers(len(slips))] + word[at + 2 :]


@versioned("typos", 1)
class Typos(Edit):
    """One slip each in a share of the words that have four letters or more."""

    seed_name = "Typos"

    def edit(self, text: str, rng: Generator) -> str:
        words = self.some([word for word in WORD.finditer(text) if len(word[0]) > 3], rng)
        return splice(text, ((word.span(), _slip(word[0], rng)) for word in words))
