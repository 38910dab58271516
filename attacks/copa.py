"""CoPA, the contrastive paraphrase attack (Fang et al., 2025, arXiv:2505.15337)."""

__lazy_modules__ = ["torch"]

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import (
    LocalWriter,
    Rewrite,
    Similarity,
    Validity,
    added,
    in_order,
    versioned,
)
from ..benchmark.runtime import Chat, Completion, Request, Runtime, Sampling
from .shared.plausible import plausible
from .shared.replies import rewrite_requests, unwrap

# A small model copies the layout of the prompt: it labels an input, or goes on to a second output.
_LABEL = re.compile(
    r"""^[ *'"]*(?i:(?:in|out)put)(?: \w+)?[*'"]*:|[*']*\b(?:IN|OUT)PUT[*'"]*:""", re.MULTILINE
)


def before_restart(reply: str, source: str) -> str:
    """A reply up to where it starts over. If the source has such a label, the reply is whole."""
    for label in () if _LABEL.search(source) else _LABEL.finditer(reply):
        if (before := reply[: label.start()]).strip() or "output" not in label[0].lower():
            return before
    return reply


def contrast(human: Tensor, machine: Tensor, lam: float, alpha: float) -> Tensor:
    """The logits of equation 3, over the tokens that equation 4 finds plausible."""
    return plausible((1 + lam) * human - lam * machine, human, alpha)


@versioned("copa", 1)
class CoPA:
    """Samples from a human-style prompt's logits, pushed away from a machine-style prompt's.

    Under `retry="gate"`, a reply stops where it starts over, and a text is rewritten until `gate`
    passes it. Under `"similarity"`, the authors' rule, `similarity` alone decides. After
    `max_tries`, the most similar try stands. With `lam=0` there is no contrast.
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
    retry: Literal["gate", "similarity"] = added("similarity")
    gate: Validity | None = added(None)

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 1 or self.max_tries < 1:
            raise UserError("alpha must be from 0 to 1, and max_tries at least 1")
        if self.retry == "similarity":  # The gate then changes nothing, and needs no models.
            object.__setattr__(self, "gate", None)
        elif self.gate is None:
            raise UserError("retry=gate needs a gate; set retry=similarity to go without")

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
        best: dict[int, tuple[bool, float, str, bool]] = {}

        def rewrite_in(i: int, reply: str) -> str:
            reply = before_restart(reply, texts[i]) if self.gate else reply
            return unwrap(reply, texts[i], (self.human_system, self.human_prompt))

        def starts_over(i: int, reply: str) -> bool:
            return before_restart(reply, texts[i]) != reply

        def retry(finished: Sequence[tuple[int, Sequence[Completion]]]) -> list[bool]:
            pairs = [(texts[i], rewrite_in(i, tries[-1].text)) for i, tries in finished]
            kept = self.similarity.compare(pairs, rt)
            if self.gate:
                passes = [fault is None for fault in self.gate.faults(pairs, rt)]
            else:
                passes = [value > self.similarity.threshold for value in kept]
            merits = zip(passes, kept, strict=True)
            for (i, tries), (_, text), merit in zip(finished, pairs, merits, strict=True):
                if i not in best or merit > best[i][:2]:
                    best[i] = *merit, text, tries[-1].cut_off
            return [not best[i][0] and len(tries) < self.max_tries for i, tries in finished]

        steer, until = self.steer if self.lam else None, starts_over if self.gate else None
        for i, tries in rt.stream(
            self.model,
            self.requests(texts, rt),
            self.sampling,
            steer=steer,
            retry=retry,
            until=until,
        ):
            *_, text, cut_off = best.get(i, (False, 0.0, "", True))
            yield i, Rewrite(text, tries=len(tries), cut_off=cut_off)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_order(self.stream(texts, rt))
