"""A chat model's ratings of a rewrite. They are reported, and bear on no verdict."""

import json
import math
import re
from collections.abc import Sequence

from ..plugins import NoReplyError, Writer, each, versioned
from ..runtime import Chat, Request, Runtime, Sampling
from ..text import strip_thinking

_PROMPT = """\
Rate a rewrite of a text on two scales, each from 1 (worst) to 5 (best).
Fluency: the rewrite reads as natural, grammatical English.
Consistency: the rewrite says what the original says, adding and dropping nothing.

Original: {original}

Rewrite: {rewrite}

Answer in exactly this form:
Fluency: <number>
Consistency: <number>"""


@versioned("judge", 2)
class Judge:
    model: Writer
    tokens: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> Sequence[list[float] | NoReplyError]:
        return each(lambda some: self.rate(some, rt), texts)

    def rate(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        pairs = map(json.loads, texts)
        chats = [Chat.of(_PROMPT.format(original=a, rewrite=b)) for a, b in pairs]
        replies = rt.generate(
            self.model, [*map(Request, chats)], Sampling(self.tokens, temperature=0)
        )
        return [[_rating(r.text, scale) for scale in ("fluency", "consistency")] for r in replies]


def _rating(reply: str, scale: str) -> float:
    match = re.search(
        rf"{scale}\W{{0,6}}([1-5](?:\.\d)?)(?!\d)", strip_thinking(reply), re.IGNORECASE
    )
    return float(match[1]) if match else math.nan
