"""The harness's verdict on each rewrite. An attack never grades itself."""

import json
import math
import re
from collections.abc import Iterable, Sequence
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
    versioned,
)
from ..runtime import Runtime
from ..text import normalise
from .chatter import chatter
from .judge import Judge
from .language import Languages, Loss, repetition
from .meaning import Meaning

type Pair = tuple[str, str]  # An original and its rewrite.
NOT_JUDGED = "language not judged"
_NATIVE = re.compile("[\u0370-\u052f]")  # Greek and Cyrillic.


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


def _as_read(original: str, rewrite: str) -> Pair:
    """Both texts as a reader sees them. Russian and Greek keep the letters that look Latin."""
    folded = normalise(original), normalise(rewrite)
    if folded[0] != folded[1] and len(_NATIVE.findall(folded[0])) > len(original) / 10:
        return normalise(original, fold=False), normalise(rewrite, fold=False)
    return folded


@versioned("gate", 2)
class Gate:
    """A valid rewrite says what its original says and no more, and still reads as language.

    It is judged as a reader sees it: see `text.normalise`.
    """

    similarity: Similarity
    similarity_slack: float
    meaning: Meaning | None
    languages: Sequence[str]  # Those that the models of the similarity and the meaning know.
    language_model: Model  # An English one.
    min_length_ratio: float
    max_length_ratio: float
    max_loss_increase: float
    max_stretch_loss: float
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
        uncut: Sequence[Pair | None] = (),
    ) -> list[Quality]:
        """The quality of each text's rewrite. One that failed is invalid, for its own reason."""
        pairs = [(text, rewrite.text) for text, rewrite in zip(texts, rewrites, strict=True)]
        return [
            Quality(math.nan, False, math.nan, invalid=r.reason)
            if isinstance(r, Failed)
            else quality
            for r, quality in zip(rewrites, self.measure(pairs, rt, progress, uncut), strict=True)
        ]

    def without_meaning(self) -> Gate:
        """For a rewrite that is meant to say something else. No cosine is under -1."""
        return replace(
            self, meaning=None, similarity_slack=2, judge_tokens=vars(self)["judge_tokens"]
        )

    def faults(self, pairs: Sequence[Pair], rt: Runtime) -> list[str | None]:
        """Why each of a few pairs is worth another try. None would mend an unknown language."""
        verdicts = self.measure(pairs, rt)
        return [None if q.invalid == NOT_JUDGED and q.similar else q.invalid for q in verdicts]

    def measure(
        self,
        pairs: Sequence[Pair],
        rt: Runtime,
        progress: calls.Progress | None = None,
        uncut: Sequence[Pair | None] = (),
    ) -> list[Quality]:
        """The quality of each pair. If none was changed, no model is needed.

        Where a pair was cut from longer texts, `uncut` has those. They are what is compared,
        since two cuts do not end at the same claim. Only the language model reads the cut ones.
        """
        if all(original == rewrite for original, rewrite in pairs):
            return [Quality()] * len(pairs)
        shown = [_as_read(*pair) for pair in pairs]
        whole = [
            _as_read(*u) if u else s
            for s, u in zip(shown, uncut or [None] * len(shown), strict=True)
        ]
        keys = {pair: json.dumps(pair) for pair in whole if pair[0] != pair[1] and all(pair)}

        def run[T](step: Step[T], texts: Iterable[str], label: str) -> dict[str, T]:
            texts = list(texts)
            found = (
                calls.step(step, texts, rt, progress, label) if progress else rt.cached(step, texts)
            )
            return dict(zip(texts, found, strict=True))

        similarity = run(_Compared(self.similarity), keys.values(), "similarity")
        loss = run(Loss(self.language_model), (t for pair in shown for t in pair), "perplexity")
        languages = run(Languages(), (original for original, _ in keys), "language")
        ratings = {}
        if self.judge:
            rated = run(Judge(self.judge, vars(self)["judge_tokens"]), keys.values(), "judge")
            ratings = {key: row for key, row in rated.items() if not isinstance(row, NoReplyError)}
            if rated and not ratings:
                raise UserError(f"the judge rated no rewrite: {next(iter(rated.values()))}")
        verdicts = []
        for raw, read, (original, rewrite) in zip(pairs, shown, whole, strict=True):
            key, (before, after) = keys.get((original, rewrite), ""), (loss[t] for t in read)
            cosine = similarity.get(key, float(original == rewrite))
            quality = Quality(
                cosine,
                cosine > self.similarity.threshold or original == rewrite,
                len(rewrite) / len(original) if original else 1.0,
                raw[0] == raw[1],
                math.exp(after[0]),
                math.exp(before[0]),
                *ratings.get(key, ()),
            )
            if original != rewrite:
                spoken = languages.get(original, self.languages)
                garbled = "en" in spoken and self._garbled(before, after)
                fault = self._fault(original, rewrite, quality, spoken, garbled)
                quality = replace(quality, invalid=fault)
            verdicts.append(quality)
        if not self.meaning:
            return verdicts
        # Entailment costs the most, so it is asked only of what is still valid.
        left = {at: keys[p] for at, p in enumerate(whole) if p in keys and not verdicts[at].invalid}
        claims = run(self.meaning.reader, left.values(), "meaning")
        for at, key in left.items():
            verdicts[at] = replace(verdicts[at], invalid=self.meaning.fault(*claims[key]))
        return verdicts

    def _garbled(self, before: Sequence[float], after: Sequence[float]) -> bool:
        """From each text's mean loss, and that of its worst stretch."""
        worst = max(self.max_stretch_loss, before[1] + self.max_loss_increase / 2)
        return after[0] - before[0] > self.max_loss_increase or after[1] > worst

    def _fault(
        self, original: str, rewrite: str, quality: Quality, spoken: Sequence[str], garbled: bool
    ) -> str | None:
        faults = {
            "loop": repetition(rewrite) > repetition(original) + self.max_repetition,
            "too short": quality.length_ratio < self.min_length_ratio,
            "too long": quality.length_ratio > self.max_length_ratio,
            NOT_JUDGED: set(spoken).isdisjoint(self.languages),
            "meaning lost": quality.similarity <= self.similarity.threshold - self.similarity_slack,
            "not language": garbled,
        }
        others = (name for name, holds in faults.items() if holds)
        return (chatter(original, rewrite) or next(others, None)) if rewrite else "empty"
