"""Back-translation: into another language and back, a sentence at a time."""

from collections.abc import Sequence
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import Rewrite, Writer, versioned
from ..benchmark.runtime import Chat, Runtime, Sampling
from .shared.by_sentence import long_sentences
from .shared.edits import splice
from .shared.replies import rewrite_requests, unwrap


@versioned("back_translation", 1)
class BackTranslation:
    """A sentence whose translation is empty or never ends, either way, stays as it was."""

    model: Writer
    sampling: Sampling
    prompt: str
    pivot: str = "French"
    language: str = "English"
    max_growth: float | None = 3.0
    first_chunk: ClassVar[int] = 16

    def __post_init__(self) -> None:
        if "{language}" not in self.prompt:
            raise UserError("the prompt needs {language} in it")

    def translate(self, sentences: Sequence[str], language: str, rt: Runtime) -> dict[str, str]:
        """The translations of those sentences that get one."""
        prompt = self.prompt.replace("{language}", language)
        chats = [Chat.of(f"{prompt}\n\n{sentence}") for sentence in sentences]
        requests = rewrite_requests(self.model, chats, sentences, self.max_growth, rt)
        replies = rt.generate(self.model, requests, self.sampling)
        return {
            sentence: " ".join(text.split())
            for sentence, reply in zip(sentences, replies, strict=True)
            if not reply.cut_off and (text := unwrap(reply.text, sentence, [prompt]))
        }

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        own = [{span: text[slice(*span)] for span in long_sentences(text)} for text in texts]
        sentences = list(dict.fromkeys(s for each in own for s in each.values()))
        there = self.translate(sentences, self.pivot, rt)
        back = self.translate(list(dict.fromkeys(there.values())), self.language, rt)
        return [
            Rewrite(splice(text, [(at, back.get(there.get(s, ""), s)) for at, s in each.items()]))
            for text, each in zip(texts, own, strict=True)
        ]
