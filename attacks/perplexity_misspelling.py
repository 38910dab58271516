"""RAID's misspelling attack (Dugan et al., 2024): real typos, in the most predictable words."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from ..benchmark.plugins import Model, versioned
from ..benchmark.runtime import Runtime
from .shared.edits import Edit, by_probability, same_case, splice


@cache
def misspellings() -> dict[str, list[str]]:
    """Each word's known misspellings, from codespell's dictionary."""
    path = Path(str(distribution("codespell").locate_file("codespell_lib/data/dictionary.txt")))
    typos: dict[str, list[str]] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        wrong, _, right = line.partition("->")
        if wrong.isalpha() and right.isalpha():
            typos.setdefault(right, []).append(wrong)
    return typos


@versioned("perplexity_misspelling", 1)
class PerplexityMisspelling(Edit):
    model: Model

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        known, rewrites = misspellings(), []
        for text, words in zip(texts, by_probability(self.model, texts, rt), strict=True):
            rng = rt.rng(text, "misspelling")
            chosen = [word for word in words if word[0].lower() in known][
                : self.count(len(text.split()))
            ]
            typos = (
                (w.span(), same_case(str(rng.choice(known[w[0].lower()])), w[0])) for w in chosen
            )
            rewrites.append(splice(text, typos))
        return rewrites
