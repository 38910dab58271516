"""CoPA, the contrastive paraphrase attack (Fang et al., 2025, arXiv:2505.15337)."""

__lazy_modules__ = ["torch"]

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import LocalWriter, Rewrite, Similarity, in_order, versioned
from ..benchmark.runtime import Chat, Completion, Request, Runtime, Sampling
from .shared.replies import rewrite_requests, unwrap


def contrast(human: Tensor, machine: Tensor, lam: float, alpha: float) -> Tensor:
    """The logits of equation 3, over the tokens that equation 4 finds plausible."""
    logits = (1 + lam) * human - lam * machine
    if alpha == 0:
        return logits
    implausible = human < human.amax(-1, keepdim=True) + math.log(alpha)
    return logits.masked_fill_(implausible, -math.inf)


@versioned("copa", 1)
class CoPA:
    """Samples from a human-style prompt's logits, pushed away from a machine-style prompt's.

    A text is rewritten until `similarity` says that its meaning is kept. After `max_tries`, the
    most similar try stands. With `lam=0` this is plain sampling from the human-style prompt.
    """

    model: LocalWriter
    similarity: Similarity
    sampling: Sampling
    human_system: str
    human_prompt: str
    machine_system: str
    machine_prompt: str
    lam: float = 0.5
    alpha: float = 1e-5
    contrast: Literal["every_step", "first_token"] = "every_step"
    max_tries: int = 10
    max_growth: float | None = 2.0

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 1 or self.max_tries < 1:
            raise UserError("alpha must be from 0 to 1, and max_tries at least 1")

    def steer(self, human: Tensor, machine: Tensor, step: Tensor) -> Tensor:
        logits = contrast(human, machine, self.lam, self.alpha)
        if self.contrast == "first_token":  # What the authors' released loop does.
            return logits.where(step[:, None] == 0, human)
        return logits

    def requests(self, texts: Sequence[str], rt: Runtime) -> list[Request]:
        human = [Chat.of(f"{self.human_prompt} {text}", self.human_system) for text in texts]
        requests = rewrite_requests(self.model, human, texts, self.max_growth, rt)
        machine = (Chat.of(f"{self.machine_prompt} {text}", self.machine_system) for text in texts)
        return [replace(r, contrast=next(machine)) for r in requests] if self.lam else requests

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, Rewrite]]:
        best: dict[int, tuple[float, str, bool]] = {}

        def retry(finished: Sequence[tuple[int, Sequence[Completion]]]) -> list[bool]:
            instructions = self.human_system, self.human_prompt
            pairs = [
                (texts[i], unwrap(tries[-1].text, texts[i], instructions)) for i, tries in finished
            ]
            for (i, tries), pair, kept in zip(
                finished, pairs, self.similarity.compare(pairs, rt), strict=True
            ):
                if i not in best or kept > best[i][0]:
                    best[i] = kept, pair[1], tries[-1].cut_off
            return [
                best[i][0] <= self.similarity.threshold and len(tries) < self.max_tries
                for i, tries in finished
            ]

        steer = self.steer if self.lam else None
        for i, tries in rt.stream(
            self.model, self.requests(texts, rt), self.sampling, steer=steer, retry=retry
        ):
            _, text, cut_off = best.get(i, (0.0, "", True))
            yield i, Rewrite(text, tries=len(tries), cut_off=cut_off)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_order(self.stream(texts, rt))
