"""From a chat model's reply to the rewrite inside it."""

import re
from collections.abc import Sequence

from ...benchmark.runtime import Runtime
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


def token_limits(
    model: str, texts: Sequence[str], growth: float | None, rt: Runtime
) -> list[int | None]:
    """Where to stop a reply that has outgrown its source, and so can no longer be a paraphrase."""
    if growth is None:
        return [None] * len(texts)
    return [int(growth * count) + 32 for count in rt.count_tokens(model, texts)]
