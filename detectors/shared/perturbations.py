"""DetectGPT's perturbations: a T5 model refills short spans. NPR uses the same ones."""

import re
from collections.abc import Sequence

import numpy as np

from ...benchmark.plugins import LocalWriter, Model, Score, Unscorable, versioned
from ...benchmark.runtime import Pass, Request, Runtime, Sampling, Special, TokenStats
from .one_pass import TOO_SHORT
from .openings import openings

_SENTINEL = re.compile(r"<extra_id_(\d+)>")


def sentinel(index: int) -> Special:
    return Special(f"<extra_id_{index}>")


@versioned("perturber", 1)
class Perturber:
    """Gives each text its `count` perturbations, or as many as were filled in `max_tries`.

    Long texts are filled in pieces of `piece_words`: T5 was trained on 512 tokens, has only 100
    sentinels, and the more gaps a piece has, the likelier it is to leave one unfilled.
    """

    model: LocalWriter
    sampling: Sampling
    count: int = 10
    span: int = 2
    rate: float = 0.3
    piece_words: int = 128
    max_tries: int = 10

    def gaps(self, words: int, rng: np.random.Generator) -> list[int]:
        """Where the spans start. They lie at least one word apart."""
        count = int(self.rate * words / (self.span + 2))
        # Choosing among the words left over makes every valid layout equally likely.
        free = np.sort(rng.choice(words - count * self.span + 1, count, replace=False))
        return [int(start) + i * self.span for i, start in enumerate(free)]

    def pieces(self, text: str, rng: np.random.Generator) -> list[list[str]]:
        """Per piece, the stretches of text around its gaps."""
        words = text.split(" ")
        pieces: list[list[str]] = [[]]
        at = piece_start = 0
        for start in self.gaps(len(words), rng):
            if pieces[-1] and start - piece_start > self.piece_words:
                middle = (at + start + 1) // 2
                pieces[-1].append(" ".join(words[at:middle]))
                pieces.append([])
                at = piece_start = middle
            pieces[-1].append(" ".join(words[at:start]))
            at = start + self.span
        pieces[-1].append(" ".join(words[at:]))
        return pieces

    @staticmethod
    def filled(stretches: Sequence[str], reply: str, cut_off: bool) -> str | None:
        """The piece with its gaps filled from the reply, or None if the reply skips one."""
        _, *parts = _SENTINEL.split(reply.replace("<pad>", ""))
        gaps = len(stretches) - 1
        if cut_off or parts[: 2 * gaps : 2] != [str(i) for i in range(gaps)]:
            return None
        fills = [fill.strip() for fill in parts[1 : 2 * gaps : 2]]
        joined = [part for pair in zip(stretches, [*fills, ""], strict=True) for part in pair]
        return " ".join(part for part in joined if part)

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[str]]:
        layouts = [
            [self.pieces(text, rt.rng(text, f"gaps {k}")) for k in range(self.count)]
            for text in texts
        ]
        pieces = ((k, piece) for text in layouts for k, each in enumerate(text) for piece in each)
        work = [(k, piece) for k, piece in pieces if len(piece) > 1]
        requests = []
        for k, piece in work:
            *prompt, _ = (p for i, part in enumerate(piece) for p in (part, sentinel(i)))
            requests.append(Request(tuple(prompt), draw=k, stop=sentinel(len(piece) - 1)))
        replies = rt.generate(
            self.model,
            requests,
            self.sampling,
            keep_special=True,
            retry=lambda finished: [
                len(tries) < self.max_tries
                and self.filled(work[i][1], tries[-1].text, tries[-1].cut_off) is None
                for i, tries in finished
            ],
        )
        fills = iter(
            self.filled(p, r.text, r.cut_off) for (_, p), r in zip(work, replies, strict=True)
        )
        results = []
        for text in layouts:
            copies = [[next(fills) for piece in pieces if len(piece) > 1] for pieces in text]
            results.append([" ".join(filter(None, c)) for c in copies if c and None not in c])
        return results


@versioned("perturbed", 1)
class Perturbed:
    """A score that compares a text's token statistics with those of its perturbations."""

    model: Model
    perturber: Perturber
    max_words: int = 512

    @property
    def needs(self) -> tuple[Pass, ...]:
        return (Pass(self.model),)

    def statistic(self, text: TokenStats, perturbed: Sequence[TokenStats]) -> Score:
        raise NotImplementedError

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        starts = openings(texts, self.max_words, rt)
        with rt.in_place_of(texts, starts):
            copies, own = rt.cached(self.perturber, starts), rt.token_stats(self.model, starts)
        with rt.unsaved():
            others = iter(rt.token_stats(self.model, [copy for group in copies for copy in group]))
        scores: list[Score] = []
        for start, s, group in zip(starts, own, copies, strict=True):
            perturbed = [stats for stats in (next(others) for _ in group) if len(stats)]
            if not len(s):
                scores.append(TOO_SHORT)
            elif not self.perturber.gaps(len(start.split(" ")), rt.rng(start)):
                scores.append(Unscorable("the text has too few words to perturb"))
            elif len(perturbed) < max(2, self.perturber.count // 2):
                scores.append(Unscorable("the mask filler left most perturbations unfilled"))
            else:
                scores.append(self.statistic(s, perturbed))
        return scores
