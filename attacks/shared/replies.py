"""From a chat model's reply to the rewrite inside it."""

import re
from collections.abc import Sequence

from ...benchmark.runtime import Chat, Request, Runtime
from ...benchmark.text import PREAMBLE, strip_thinking

_QUOTED = re.compile(r'\A["“]([^"“”]*)["”]\Z')


def unwrap(reply: str, source: str, instructions: Sequence[str] = ()) -> str:
    """Drop a model's thinking, an echo of its instructions, a preamble and enclosing quotes.

    Whatever the source text has too is left alone.
    """
    text = reply if "think>" in source else strip_thinking(reply)
    for instruction in instructions:
        if instruction not in source:
            text = text.replace(instruction, "")
    text = text.strip()
    while not PREAMBLE.match(source) and (preamble := PREAMBLE.match(text)):
        text = text[preamble.end() :]
    return text if _QUOTED.match(source.strip()) else _QUOTED.sub(r"\1", text)


def rewrite_requests(
    model: str, chats: Sequence[Chat], texts: Sequence[str], growth: float | None, rt: Runtime
) -> list[Request]:
    """A request for each text. It stops a reply that has grown too long to be a paraphrase."""
    if growth is None:
        return [*map(Request, chats)]
    pairs = zip(chats, rt.count_tokens(model, texts), strict=True)
    return [Request(chat, max_new_tokens=int(growth * count) + 32) for chat, count in pairs]
