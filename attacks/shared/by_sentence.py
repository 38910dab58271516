"""For the attacks that rewrite a text one sentence at a time."""

from ...benchmark.text import sentence_spans
from .edits import Span

_FEWEST_WORDS = 5


def long_sentences(text: str) -> list[Span]:
    """Where the sentences lie that are worth rewriting. None spans a blank line."""
    spans, start = [], 0
    for paragraph in text.split("\n\n"):
        spans += [(start + a, start + b) for a, b in sentence_spans(paragraph)]
        start += len(paragraph) + 2
    words = ((text[a:b].split(), a, b) for a, b in spans)
    return [(text.index(w[0], a), b) for w, a, b in words if len(w) >= _FEWEST_WORDS]
