"""Which language a text is in, and how well it reads."""

from collections.abc import Sequence
from functools import cache
from typing import Any

lazy from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ..plugins import Model, versioned
from ..runtime import Runtime

_RULED_OUT = 0.001  # A short or odd text is given the benefit of the doubt.
_STRETCH = 32  # Tokens.


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@versioned("languages", 1)
class Languages:
    """A step that gives the ISO 639 codes that each text may have, the likeliest first."""

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[str]]:
        ranked = (_identifier().rank(text[:2000]) for text in texts)
        return [[code for code, chance in row if chance > _RULED_OUT] for row in ranked]


@versioned("loss", 2)
class Loss:
    """A step that gives each text's mean loss, and that of its worst stretch, in nats a token."""

    model: Model

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[tuple[float, float]]:
        losses = (-stats.logprob for stats in rt.token_stats(self.model, texts))
        return [
            (x.mean().item(), x.unfold(0, min(_STRETCH, len(x)), 1).mean(1).max().item())
            for x in losses
        ]


def repetition(text: str) -> float:
    """The share of a text's four-word runs that repeat an earlier one."""
    words = text.lower().split()
    runs = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return 1 - len(set(runs)) / len(runs) if runs else 0.0
