"""Surprisal, our own attack: a paraphrase in words that a language model would not expect.

Zero-shot detectors flag a text whose tokens are likelier than a language model expects its own to
be. So of the tokens that a paraphraser finds plausible, this favours those that a surrogate, which
does not see the sentence that is being rewritten, finds unlikely.
"""

__lazy_modules__ = ["torch"]

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import LocalWriter, Model, Rewrite, versioned
from ..benchmark.runtime import Chat, Completion, Runtime, Sampling
from .shared.by_sentence import long_sentences
from .shared.edits import Span, splice
from .shared.plausible import plausible
from .shared.replies import rewrite_requests, unwrap

_CONTEXT = 200  # Characters before a sentence, which the surrogate reads.
_FACT = re.compile(r"\d+|(?<=[\w,;] )[A-Z][a-z]+")  # A number or a name.
_STEM = 4  # Letters.


def invents(sentence: str, text: str) -> bool:
    """Whether a sentence has a number or a name that the text lacks."""
    known = {word[:_STEM] for word in re.findall(r"\d+|[^\W\d]+", text.lower())}
    return any(fact[:_STEM].lower() not in known for fact in _FACT.findall(sentence))


@versioned("surprisal", 1)
class Surprisal:
    """Samples each sentence from p(token | sentence) / q(token | the text before) ** lam.

    A sentence is tried again until its rewrite follows from it, invents nothing and is not much
    shorter. After `max_tries` it stays as it was. No detector is asked.
    """

    model: LocalWriter
    surrogate: LocalWriter
    entailment: Model
    sampling: Sampling
    system: str
    lam: float = 0.5
    alpha: float = 0.02
    max_tries: int = 3
    min_entailed: float = 0.5
    min_length_ratio: float = 0.5
    max_growth: float | None = 1.0
    first_chunk: ClassVar[int] = 16

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 1 or self.max_tries < 1:
            raise UserError("alpha must be from 0 to 1, and max_tries at least 1")

    def steer(self, paraphraser: Tensor, surrogate: Tensor, step: Tensor) -> Tensor:
        return plausible(paraphraser - self.lam * surrogate, paraphraser, self.alpha)

    def faithful(self, tries: Sequence[tuple[str, str, str]], rt: Runtime) -> list[bool]:
        """For each text, sentence of it and rewrite of that: whether the rewrite will do."""
        asked = {
            at: (old, new)
            for at, (text, old, new) in enumerate(tries)
            if new and len(new) >= self.min_length_ratio * len(old) and not invents(new, text)
        }
        answers = rt.classify_pairs(self.entailment, [*asked.values()], needs=["entailment"])
        entailed = {at: labels["entailment"] for at, labels in zip(asked, answers, strict=True)}
        return [at in asked and entailed[at] >= self.min_entailed for at in range(len(tries))]

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        places = [(i, span) for i, text in enumerate(texts) for span in long_sentences(text)]
        old = [texts[i][start:end] for i, (start, end) in places]
        chats = [Chat.of(sentence, self.system) for sentence in old]
        requests = [
            replace(request, contrast=texts[i][:start][-_CONTEXT:].strip() or "\n")
            for request, (i, (start, _)) in zip(
                rewrite_requests(self.model, chats, old, self.max_growth, rt), places, strict=True
            )
        ]
        new: list[dict[Span, str]] = [{} for _ in texts]

        def retry(finished: Sequence[tuple[int, Sequence[Completion]]]) -> list[bool]:
            tried = [
                (texts[places[at][0]], old[at], unwrap(reply.text, old[at]) * (not reply.cut_off))
                for at, (*_, reply) in finished
            ]
            passes = self.faithful(tried, rt)
            for (at, _), (*_, sentence), passed in zip(finished, tried, passes, strict=True):
                if passed:
                    new[places[at][0]][places[at][1]] = " ".join(sentence.split())
            return [
                not passed and len(tries) < self.max_tries
                for passed, (_, tries) in zip(passes, finished, strict=True)
            ]

        most = [1] * len(texts)
        for at, tries in rt.stream(
            self.model,
            requests,
            self.sampling,
            steer=self.steer,
            retry=retry,
            contrast_model=self.surrogate,
        ):
            most[places[at][0]] = max(most[places[at][0]], len(tries))
        return [
            Rewrite(splice(t, own.items()), n) for t, own, n in zip(texts, new, most, strict=True)
        ]
