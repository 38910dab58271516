"""The harness's verdict on each rewrite. An attack never grades itself."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import InitVar, dataclass, replace

from ..errors import UserError
from ..plugins import (
    Failed,
    Model,
    NoReplyError,
    Rewrite,
    Similarity,
    Step,
    Writer,
    calls,
    each,
    versioned,
)
from ..runtime import Chat, Request, Runtime, Sampling
from ..text import PREAMBLE, normalise, strip_thinking

_REFUSAL = re.compile(
    r"\b(?:as an ai\b|I(?:['’]m| am) (?:sorry|unable|not able)"
    r"|I (?:can(?:['’]t|not)|won['’]t|apologi[sz]e))"
    r"[^.!?]{0,80}\b(?:help|assist|compl(?:y|ete)|fulfil|request"
    r"|re(?:writ|phras)|paraphras|language model)",
    re.IGNORECASE,
)
# Words of an instruction to rewrite. INPUT and OUTPUT, in capitals, are those of CoPA's prompt.
_ECHO = re.compile(
    r"\b(?:INPUT|OUTPUT)\b"
    r"|(?i:\b(?:re(?:write|phrase)|paraphrase) (?:the following|this|it in)\b|repeat the following)"
)
_JUDGE_PROMPT = """\
Rate a rewrite of a text on two scales, each from 1 (worst) to 5 (best).
Fluency: the rewrite reads as natural, grammatical English.
Consistency: the rewrite says what the original says, adding and dropping nothing.

Original: {original}

Rewrite: {rewrite}

Answer in exactly this form:
Fluency: <number>
Consistency: <number>"""


@dataclass(frozen=True, slots=True)
class Quality:
    """What was measured of one rewrite. `invalid` says why it earns no credit, if it does not."""

    similarity: float = 1.0
    similar: bool = True
    length_ratio: float = 1.0
    unchanged: bool = True
    perplexity: float = math.nan
    original_perplexity: float = math.nan
    fluency: float = math.nan
    consistency: float = math.nan
    invalid: str | None = None


@versioned("compared", 1)
class _Compared:
    """A step over pairs, each written as one JSON text so that the cache can key it."""

    similarity: Similarity

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        return self.similarity.compare([tuple(json.loads(pair)) for pair in texts], rt)


@versioned("loss", 1)
class _Loss:
    model: Model

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        return [-s.logprob.mean().item() for s in rt.token_stats(self.model, texts)]


@versioned("judge", 2)
class _Judge:
    model: Writer
    tokens: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> Sequence[list[float] | NoReplyError]:
        return each(lambda some: self.rate(some, rt), texts)

    def rate(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        pairs = map(json.loads, texts)
        chats = [Chat.of(_JUDGE_PROMPT.format(original=a, rewrite=b)) for a, b in pairs]
        replies = rt.generate(
            self.model, [*map(Request, chats)], Sampling(self.tokens, temperature=0)
        )
        return [[_rating(r.text, scale) for scale in ("fluency", "consistency")] for r in replies]


def _rating(reply: str, scale: str) -> float:
    match = re.search(
        rf"{scale}\W{{0,6}}([1-5](?:\.\d)?)(?!\d)", strip_thinking(reply), re.IGNORECASE
    )
    return float(match[1]) if match else math.nan


def repetition(text: str) -> float:
    """The share of a text's four-word runs that repeat an earlier one."""
    words = text.lower().split()
    runs = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


@versioned("gate", 1)
class Gate:
    """A valid rewrite keeps the meaning and about the length, and still reads as language.

    It is judged as a reader sees it: see `text.normalise`.
    """

    similarity: Similarity
    language_model: Model
    min_length_ratio: float
    max_length_ratio: float
    max_loss_increase: float
    max_repetition: float
    judge: Writer | None = None
    judge_tokens: InitVar[int] = 32  # It bears on no verdict, so it is in the judge's key alone.

    def __post_init__(self, judge_tokens: int) -> None:
        if not isinstance(judge_tokens, int) or judge_tokens < 1:
            raise UserError("judge_tokens must be a whole number, and at least 1")
        object.__setattr__(self, "judge_tokens", judge_tokens)

    def verdicts(
        self,
        texts: Sequence[str],
        rewrites: Sequence[Rewrite],
        rt: Runtime,
        progress: calls.Progress,
    ) -> list[Quality]:
        """The quality of each text's rewrite. One that failed is invalid, for its own reason."""
        pairs = [(text, rewrite.text) for text, rewrite in zip(texts, rewrites, strict=True)]
        return [
            Quality(math.nan, False, math.nan, invalid=r.reason)
            if isinstance(r, Failed)
            else quality
            for r, quality in zip(rewrites, self.measure(pairs, rt, progress), strict=True)
        ]

    def measure(
        self, pairs: Sequence[tuple[str, str]], rt: Runtime, progress: calls.Progress
    ) -> list[Quality]:
        """The quality of each `(original, rewrite)`. If none was changed, no model is needed."""
        if all(original == rewrite for original, rewrite in pairs):
            return [Quality()] * len(pairs)
        normal = [(normalise(original), normalise(rewrite)) for original, rewrite in pairs]
        changed = [json.dumps(pair) for pair in normal if pair[0] != pair[1] and pair[1]]

        def run[T](step: Step[T], texts: list[str], label: str) -> dict[str, T]:
            return dict(zip(texts, calls.step(step, texts, rt, progress, label), strict=True))

        similarity = run(_Compared(self.similarity), changed, "similarity")
        loss = run(_Loss(self.language_model), [t for pair in normal for t in pair], "perplexity")
        ratings = {}
        if self.judge:
            rated = run(_Judge(self.judge, vars(self)["judge_tokens"]), changed, "judge")
            ratings = {key: row for key, row in rated.items() if not isinstance(row, NoReplyError)}
            if rated and not ratings:
                raise UserError(f"the judge rated no rewrite: {rated[changed[0]]}")
        verdicts = []
        for raw, (original, rewrite) in zip(pairs, normal, strict=True):
            key = json.dumps((original, rewrite))
            cosine = similarity.get(key, float(original == rewrite))
            quality = Quality(
                cosine,
                cosine > self.similarity.threshold or original == rewrite,
                len(rewrite) / len(original) if original else 1.0,
                raw[0] == raw[1],
                math.exp(loss[rewrite]),
                math.exp(loss[original]),
                *ratings.get(key, ()),
            )
            verdicts.append(replace(quality, invalid=self._fault(original, rewrite, quality)))
        return verdicts

    def _fault(self, original: str, rewrite: str, quality: Quality) -> str | None:
        if rewrite == original:
            return None
        loss_increase = math.log(quality.perplexity / quality.original_perplexity)
        faults = {
            "empty": not rewrite,
            "refusal": _REFUSAL.search(rewrite[:300]) and not _REFUSAL.search(original),
            "preamble": PREAMBLE.match(rewrite) and not PREAMBLE.match(original),
            "echoes the prompt": _ECHO.search(rewrite) and not _ECHO.search(original),
            "loop": repetition(rewrite) > repetition(original) + self.max_repetition,
            "too short": quality.length_ratio < self.min_length_ratio,
            "too long": quality.length_ratio > self.max_length_ratio,
            "meaning lost": not quality.similar,
            "not language": loss_increase > self.max_loss_increase,
        }
        return next((name for name, holds in faults.items() if holds), None)
