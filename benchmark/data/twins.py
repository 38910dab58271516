"""The dataset builder: a machine-written twin for each human text (Bao et al., 2024)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..plugins import SERVED, Tokenizer, Writer
from ..runtime import Chat, Completion, Request, Runtime, Sampling


@dataclass(frozen=True)
class Twins:
    """Has a model write on from the opening of a human text. Calling it gives the machine texts."""

    model: Writer
    tokenizer: Tokenizer
    system: str
    prompt: str
    sampling: Sampling
    prefix_tokens: int = 30
    max_tries: int = 3

    def prefixes(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        """The first tokens of each text, less the last word, which they may have split."""
        tokens = rt.tokens(self.tokenizer)
        openings = (tokens.text(ids[: self.prefix_tokens]) for ids in tokens.plain(texts))
        return [" ".join(opening.split()[:-1]) for opening in openings]

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        prefixes = self.prefixes(texts, rt)
        # A local model's reply is started for it. A served one can only be asked to start so.
        local = not self.model.startswith(SERVED)
        chats = [Chat.of(self.prompt.replace("{prefix}", p), self.system) for p in prefixes]
        if local:
            chats = [replace(chat, prefill=p) for chat, p in zip(chats, prefixes, strict=True)]

        def twin(index: int, reply: Completion) -> str:
            prefix = prefixes[index]
            if local:
                return prefix + reply.text
            repeats = reply.text.lstrip().startswith(prefix[:20])
            return reply.text if repeats else f"{prefix} {reply.text}"

        def too_short(finished: Sequence[tuple[int, Sequence[Completion]]]) -> list[bool]:
            return [
                len(tries) < self.max_tries
                and not tries[-1].cut_off
                and len(twin(i, tries[-1]).split()) < len(texts[i].split())
                for i, tries in finished
            ]

        requests = [Request(chat) for chat in chats]
        replies = rt.generate(self.model, requests, self.sampling, retry=too_short)
        return [twin(index, reply) for index, reply in enumerate(replies)]


def matched(*texts: str) -> list[str]:
    """The texts with single spaces, each cut to the word count of the shortest."""
    words = [text.split() for text in texts]
    return [" ".join(text[: min(map(len, words))]) for text in words]
