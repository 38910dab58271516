"""RedTeaming's word substitutions (Shi et al., 2024, arXiv:2305.19713): random, or searched."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ..benchmark.plugins import Detector, Rewrite, Writer, versioned
from ..benchmark.runtime import Chat, Request, Runtime, Sampling
from ..benchmark.text import sentence_spans, strip_thinking
from .shared.edits import WORD, Span, content_words, same_case, splice
from .shared.target import query, require_ready

PROMPT = (
    "Given this sentence: '{sentence}', for each word in {words}, give {count} substitution words "
    "that do not change the meaning of the sentence. Return each word and its substitutions in one "
    "line, in the format of 'word:substitutions'\n\n"
)
Changes = dict[Span, str]
Options = dict[Span, list[str]]


def parse(reply: str) -> dict[str, list[str]]:
    """Each `word: one, two` line of a reply. A substitute has at most two words."""
    offered: dict[str, list[str]] = {}
    for line in strip_thinking(reply, unclosed=False).splitlines():
        head, _, rest = line.partition(":")
        if len(word := WORD.findall(head)) == 1:
            items = (WORD.findall(item) for item in re.split(r"[,;/]", rest))
            new = [" ".join(words).lower() for words in items if 0 < len(words) <= 2]
            offered.setdefault(
                word[0].lower(), [w for w in dict.fromkeys(new) if w != word[0].lower()]
            )
    return offered


@versioned("redteam_proposals", 1)
class Proposals:
    """For each text, `[start, end, substitutes]` for every word that the model offered any for."""

    model: Writer
    sampling: Sampling
    count: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[tuple[int, int, list[str]]]]:
        asked = []
        for i, text in enumerate(texts):
            words = content_words(text)
            for start, end in sentence_spans(text):
                if inside := [word for word in words if start <= word.start() < end]:
                    listed = ", ".join(f"'{word[0]}'" for word in inside)
                    prompt = PROMPT.format(sentence=text[start:end], words=listed, count=self.count)
                    limit = len(inside) * (4 + 3 * self.count)
                    asked.append((i, inside, Request(Chat.of(prompt), max_new_tokens=limit)))
        replies = rt.generate(self.model, [request for _, _, request in asked], self.sampling)
        proposals: list[list[tuple[int, int, list[str]]]] = [[] for _ in texts]
        for (i, inside, _), reply in zip(asked, replies, strict=True):
            offered = parse(reply.text)
            for word in inside:
                if new := offered.get(word[0].lower()):
                    proposals[i].append(
                        (*word.span(), [same_case(n, word[0]) for n in new[: self.count]])
                    )
        return proposals


@versioned("redteam_substitution", 1)
class QueryFree:
    """Draws places in proportion to their number of substitutes, and a random one at each."""

    model: Writer
    sampling: Sampling
    rate: float = 0.2
    candidates: int = 10

    def options(self, texts: Sequence[str], rt: Runtime) -> list[Options]:
        proposals = rt.cached(Proposals(self.model, self.sampling, self.candidates), texts)
        return [{(start, end): new for start, end, new in each} for each in proposals]

    @staticmethod
    def place(options: Options, rng: np.random.Generator) -> Span:
        weights = np.array([len(new) for new in options.values()])
        return list(options)[rng.choice(len(weights), p=weights / weights.sum())]

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        rewrites = []
        for text, options in zip(texts, self.options(texts, rt), strict=True):
            rng, changes = rt.rng(text, "substitution"), {}
            for _ in range(int(self.rate * len(options))):
                span = self.place(options, rng)
                changes[span] = str(rng.choice(options[span]))
            rewrites.append(Rewrite(splice(text, changes.items())))
        return rewrites


@versioned("redteam_genetic", 1)
class Genetic(QueryFree):
    """Evolves sets of substitutions towards a low score from `target`."""

    _: KW_ONLY
    target: Detector
    population: int = 10
    max_generations: int | None = None

    def __post_init__(self) -> None:
        require_ready(self.target)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return [self.search(t, o, rt) for t, o in zip(texts, self.options(texts, rt), strict=True)]

    def search(self, text: str, options: Options, rt: Runtime) -> Rewrite:
        rng = rt.rng(text, "genetic")
        known: dict[str, float] = {}

        def mutated(children: Sequence[Changes]) -> list[tuple[float, Changes]]:
            """Each child, with the best substitute at one place that it had not changed."""
            broods = []
            for child in children:
                free = {span: new for span, new in options.items() if span not in child}
                span = self.place(free, rng) if free else None
                broods.append([{**child, span: new} for new in free[span]] if span else [child])
            variants = {splice(text, c.items()): None for brood in broods for c in brood}
            unknown = [variant for variant in variants if variant not in known]
            known.update(zip(unknown, query(self.target, unknown, rt), strict=True))
            scored = ([(known[splice(text, c.items())], c) for c in brood] for brood in broods)
            return [min(brood, key=lambda pair: pair[0]) for brood in scored]

        generations = min(int(self.rate * len(options)), self.max_generations or len(options))
        if not generations:
            return Rewrite(text)
        people = mutated([{}] * self.population)
        for _ in range(generations - 1):
            children = []
            for _ in range(self.population - 1):
                a, b = (
                    people[i][1]
                    for i in rng.choice(len(people), 2, p=fitness([s for s, _ in people]))
                )
                picks = {span: (a if rng.random() < 0.5 else b).get(span) for span in sorted(a | b)}
                children.append({span: new for span, new in picks.items() if new})
            people = [min(people, key=lambda pair: pair[0]), *mutated(children)]
        return Rewrite(
            splice(text, min(people, key=lambda pair: pair[0])[1].items()), queries=len(known)
        )


def fitness(scores: Sequence[float]) -> list[float]:
    """Chances of being a parent: in proportion to -score, as for a likelihood, or else by rank."""
    values = np.array(scores)
    weights = -values if (values < 0).all() else 1.0 + (values[:, None] < values).sum(1)
    return list(weights / weights.sum())
