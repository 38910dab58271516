"""The contract that every detector and attack must keep, and what to fix where one does not."""

import math
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from .. import crashes
from ..data.dataset import Dataset
from ..errors import UserError
from ..metrics.rates import Floats, Sample, auroc
from ..plugins import Mixes, calls, fit, learns, provides
from ..runtime import Runtime
from ..storage.cache import Cache, CacheTable
from ..storage.keys import VERSIONS
from ..text import excerpt

ODD_TEXTS = (
    "word",
    "a b",
    "🙂🙂🙂",
    "\u200b",
    "你好，世界。",
    "a <|endoftext|> </s> <mask> <extra_id_0> b",
)
_ALONE = 4  # Texts that are also given one at a time.
_LONG_WORDS = 3000
_TIED = 0.25  # The share of texts at the highest or lowest score that counts as saturation.


@dataclass(frozen=True)
class Finding:
    """A `fail` gives wrong or missing results. A `warn` needs a look."""

    level: Literal["ok", "warn", "fail"]
    message: str


@dataclass(frozen=True)
class Verdict:
    name: str
    findings: list[Finding]

    @property
    def passed(self) -> bool:
        return all(finding.level != "fail" for finding in self.findings)

    def __repr__(self) -> str:
        lines = [f"{finding.level:4}  {finding.message}" for finding in self.findings]
        return "\n".join(
            [*lines, f"{self.name} {'keeps' if self.passed else 'breaks'} the contract."]
        )


def _judged(holds: bool, good: str, level: Literal["warn", "fail"], bad: str) -> Finding:
    return Finding("ok", good) if holds else Finding(level, bad)


def saturation(scores: Floats) -> str:
    """A warning, if many of the scores tie at the highest or the lowest value."""
    scores = scores[np.isfinite(scores)]
    count, end = max((int((scores == end).sum()), end) for end in (scores.min(), scores.max()))
    return (count > max(2, _TIED * len(scores))) * (
        f"{count} of {len(scores)} texts score exactly {end:g}, and no threshold can part them; "
        "return a logit, not a label or a rounded probability"
    )


def _cause(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"it raised {type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"


def _same(a: Any, b: Any, scale: float) -> bool:
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=2e-3, abs_tol=0.01 * scale)
    return bool(a == b)


def _common(
    call: Callable[[Sequence[str]], list[Any]], texts: list[str], outputs: list[Any], scale: float
) -> Iterator[Finding]:
    """The checks of detectors and attacks alike. `found` is what `call(texts)` gave."""
    few = texts[:: max(1, len(texts) // _ALONE)]
    expected = [outputs[texts.index(text)] for text in few]

    def difference(again: list[Any]) -> str | None:
        triples = zip(few, expected, again, strict=True)
        for text, a, b in triples:
            if not _same(a, b, scale):
                return f"{excerpt(text)} got {str(a)[:40]}, and then {str(b)[:40]}"
        return None

    began = time.perf_counter()
    again = call(texts[::-1])[::-1]
    seconds = (time.perf_counter() - began) / len(texts)
    reversed_ = difference([again[texts.index(text)] for text in few])
    yield _judged(
        not reversed_,
        "the order of the texts does not matter",
        "fail",
        f"in another order, {reversed_}; return results in the order of the texts, turn dropout "
        "off, and draw random numbers from rt.rng(text)",
    )
    if not reversed_:
        alone = difference([call([text])[0] for text in few])
        yield _judged(
            not alone,
            "the other texts of the batch do not matter",
            "fail",
            f"in a batch and then alone, {alone}; mask the padding, and compare no two texts",
        )
    words = " ".join(texts).split()
    long = " ".join((words * (_LONG_WORDS // len(words) + 1))[:_LONG_WORDS])
    for text in (*ODD_TEXTS, long):
        try:
            call([text])
        except (Exception, SystemExit) as error:
            what = f"a text of {_LONG_WORDS} words" if text is long else excerpt(text)
            remedy = (
                "cut it to the model's context" if text is long else "return Unscorable(reason)"
            )
            yield Finding("fail", f"on {what}, {_cause(error)}; {remedy}")
            break
    else:
        yield Finding("ok", "very short, very long and unusual texts do not stop it")
    yield Finding(
        "ok", f"it takes {seconds:.3g} s a text, so {seconds * 1000 / 60:.2g} min for 1,000"
    )


def _detector(detector: Any, dataset: Dataset, rt: Runtime) -> Iterator[Finding]:
    built_in = VERSIONS.get(type(detector), {}).get("id", "function") != "function"
    human, machine = ([row.text for row in rows] for rows in (dataset.human, dataset.machine))
    if learns(detector):
        cuts = len(human) // 2, len(machine) // 2
        detector = fit(detector, human[: cuts[0]], machine[: cuts[1]], rt)
        human, machine = human[cuts[0] :], machine[cuts[1] :]

    def scored(texts: Sequence[str]) -> list[calls.Scored]:
        rt.cache.forget()
        rt.begin_chunk()
        return [calls.Scored(*row) for row in calls.score(detector, CacheTable(None), texts, rt)]

    texts = [*human, *machine]
    verdicts = scored(texts)
    yield Finding("ok", f"it returns one number for each of {len(texts)} texts")
    for text, s in zip(texts, verdicts, strict=True):
        if s.reason and s.reason.startswith(calls.NOT_A_NUMBER):
            remedy = "return a finite number, or Unscorable(reason)"
            yield Finding("fail", f"for {excerpt(text)}, {s.reason}; {remedy}")
            break
    values = [s.score for s in verdicts if s.score is not None]
    if not values:
        yield Finding("fail", f"it scored no text: {verdicts[0].reason}")
        return
    ranked = np.array([-math.inf if s.score is None else s.score for s in verdicts])
    humans = ranked[: len(human)][np.isfinite(ranked[: len(human)])]
    if not len(humans):
        yield Finding("fail", f"it scored no human text: {verdicts[0].reason}")
        return
    area, low, high = auroc(Sample.of(humans, ranked[len(human) :]))
    advice = "higher must mean machine, so you may need to negate the score"
    if built_in:
        advice = "a high sampling temperature, or a language that its model lacks, can do that"
    figure = f"AUROC {area:.2f} [{low:.2f}–{high:.2f}]"
    yield _judged(
        area >= 0.4,
        f"the sign is not seen to be inverted: {figure}",
        "warn",
        f"machine texts score lower than human ones, {figure}; {advice}",
    )
    tied = saturation(np.array(values))
    yield _judged(not tied, "the scores do not saturate", "warn", tied)
    scores = [s.score for s in verdicts]
    yield from _common(lambda t: [s.score for s in scored(t)], texts, scores, float(np.std(values)))


def _attack(attack: Any, dataset: Dataset, rt: Runtime) -> Iterator[Finding]:
    def call(texts: Sequence[str]) -> list[str]:
        rt.cache.forget()
        if provides(attack, Mixes):
            return [calls.mix(attack, text, dataset.human[0].text, rt).text for text in texts]
        return [rewrite.text for rewrite in calls.rewrite(attack, texts, rt)]

    texts = [row.text for row in dataset.machine]
    rewrites = call(texts)
    yield Finding("ok", f"it returns one text for each of {len(texts)} texts")
    yield _judged(rewrites != texts, "it changes the texts", "warn", "it changed none of the texts")
    yield from _common(call, texts, rewrites, 0)


def check(name: str, plugin: Any, group: str, dataset: Dataset, rt: Runtime) -> Verdict:
    """Nothing is read from the cache or kept in it, so every call really runs."""
    findings: list[Finding] = []
    rt = replace(rt, cache=Cache())
    try:
        with crashes.blaming(name):
            for finding in (_detector if group == "detector" else _attack)(plugin, dataset, rt):
                findings += [finding]  # What was found before an error stays.
    except (Exception, SystemExit) as error:
        findings.append(Finding("fail", _cause(error)))
    return Verdict(name, findings)
