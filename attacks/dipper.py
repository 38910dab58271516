"""Dipper, an 11B paraphraser (Krishna et al., 2023, arXiv:2303.13408)."""

from collections.abc import Sequence
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import LocalWriter, Rewrite, Tokenizer, versioned
from ..benchmark.runtime import Request, Runtime, Sampling
from ..benchmark.text import sentences


@versioned("dipper", 1)
class Dipper:
    """Rewrites a few sentences at a time, with its own output so far as context."""

    model: LocalWriter
    tokenizer: Tokenizer
    sampling: Sampling
    lexical: int = 60
    order: int = 60
    window: int = 3
    first_chunk: ClassVar[int] = 64

    def __post_init__(self) -> None:
        if not {self.lexical, self.order} <= set(range(0, 101, 20)) or self.window < 1:
            raise UserError(
                "lexical and order must be 0, 20, 40, 60, 80 or 100, and window at least 1"
            )

    def windows(self, text: str) -> list[str]:
        parts = sentences(" ".join(text.split()))
        return [" ".join(parts[i : i + self.window]) for i in range(0, len(parts), self.window)]

    def prompt(self, context: Sequence[str], window: str) -> str:
        """The model takes similarities, so a diversity of 60 is written as 40."""
        codes = f"lexical = {100 - self.lexical}, order = {100 - self.order}"
        return " ".join([codes, *context, f"<sent> {window} </sent>"])

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        windows = [self.windows(text) for text in texts]
        outputs: list[list[str]] = [[] for _ in texts]
        cut_off = [False] * len(texts)
        for turn in range(max(map(len, windows), default=0)):
            active = [i for i in range(len(texts)) if turn < len(windows[i])]
            requests = [Request(self.prompt(outputs[i], windows[i][turn])) for i in active]
            replies = rt.generate(self.model, requests, self.sampling, tokenizer=self.tokenizer)
            for i, reply in zip(active, replies, strict=True):
                outputs[i].append(reply.text.strip())
                cut_off[i] |= reply.cut_off
        return [Rewrite(" ".join(o), cut_off=c) for o, c in zip(outputs, cut_off, strict=True)]
