"""Raidar-A: one chat rewrite (Mao et al., 2024, arXiv:2401.12970, as the CoPA paper runs it)."""

from collections.abc import Iterator, Sequence

from ..benchmark.plugins import Rewrite, Writer, in_order, versioned
from ..benchmark.runtime import Chat, Request, Runtime, Sampling
from .shared.replies import rewrite_requests, unwrap


@versioned("raidar_a", 1)
class RaidarA:
    model: Writer
    sampling: Sampling
    prompt: str = "Help me rephrase it in human style."
    max_growth: float | None = 2.0

    def requests(self, texts: Sequence[str], rt: Runtime) -> list[Request]:
        chats = [Chat.of(f"{self.prompt} {text}") for text in texts]
        return rewrite_requests(self.model, chats, texts, self.max_growth, rt)

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, Rewrite]]:
        for i, (reply,) in rt.stream(self.model, self.requests(texts, rt), self.sampling):
            yield i, Rewrite(unwrap(reply.text, texts[i], [self.prompt]), cut_off=reply.cut_off)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_order(self.stream(texts, rt))
