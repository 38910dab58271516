"""Light polishing of human text (Saha and Feizi, 2025), which should not get a person flagged."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal

from ..benchmark.plugins import Rewrite, Writer, in_order, versioned
from ..benchmark.runtime import Chat, Runtime, Sampling
from .shared.replies import rewrite_requests, unwrap


@versioned("polish", 1)
class Polish:
    model: Writer
    sampling: Sampling
    system: str
    prompt: str
    degree: Literal["extremely minor", "minor", "slight major", "major"] = "extremely minor"
    max_growth: float | None = 2.0
    rewrites_humans: ClassVar[bool] = True

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, Rewrite]]:
        prompt = self.prompt.replace("{degree}", self.degree)
        chats = [Chat.of(f'{prompt}\n"{text}"', self.system) for text in texts]
        requests = rewrite_requests(self.model, chats, texts, self.max_growth, rt)
        for i, (reply,) in rt.stream(self.model, requests, self.sampling):
            yield i, Rewrite(unwrap(reply.text, texts[i], [prompt]), cut_off=reply.cut_off)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_order(self.stream(texts, rt))
