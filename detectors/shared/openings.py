"""Detectors that regenerate or perturb a text read only its opening words."""

from collections.abc import Sequence

from ...benchmark.runtime import Runtime


def openings(texts: Sequence[str], max_words: int, rt: Runtime) -> list[str]:
    """Each text's first words. A text that loses any is counted as truncated."""
    starts = [" ".join(text.split(" ")[:max_words]) for text in texts]
    rt.mark_truncated(text for text, start in zip(texts, starts, strict=True) if start != text)
    return starts
