"""RAID's synonym attack (Dugan et al., 2024): a masked model's guesses that mean much the same."""

import re
from collections.abc import Sequence
from itertools import compress

from ..benchmark.plugins import Model, versioned
from ..benchmark.quality.similarity import Embedding
from ..benchmark.runtime import Runtime
from .shared.edits import Edit, content_words, splice, substitutes


@versioned("synonym", 1)
class Synonym(Edit):
    """Swaps up to a share `rate` of the words, the most probable substitutes first."""

    model: Model
    embedder: Model
    context_words: int = 20
    top: int = 20
    min_probability: float = 0.0025
    min_cosine: float = 0.6

    def gap(self, word: re.Match[str]) -> tuple[str, str]:
        before, after = word.string[: word.start()].split(" "), word.string[word.end() :].split(" ")
        return " ".join(before[-self.context_words - 1 :]), " ".join(
            after[: self.context_words + 1]
        )

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        words = [(i, word) for i, text in enumerate(texts) for word in content_words(text)]
        guesses = rt.fill_mask(self.model, [self.gap(word) for _, word in words], self.top)
        options = [
            (p, i, word, new)
            for (i, word), guessed in zip(words, guesses, strict=True)
            for guess, p in guessed
            if p >= self.min_probability and guess[:1].isupper() == word[0][0].isupper()
            for new in substitutes(word[0], [guess])
        ]
        pairs = [(word[0].lower(), new.lower()) for _, _, word, new in options]
        cosines = Embedding(self.embedder, self.min_cosine).compare(pairs, rt)
        close = compress(options, (cosine >= self.min_cosine for cosine in cosines))
        changes: list[dict[tuple[int, int], str]] = [{} for _ in texts]
        for _, i, word, new in sorted(close, key=lambda option: -option[0]):
            if len(changes[i]) < self.count(len(texts[i].split())):
                changes[i].setdefault(word.span(), new)
        return [splice(text, guessed.items()) for text, guessed in zip(texts, changes, strict=True)]
