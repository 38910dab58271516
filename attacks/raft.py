"""RAFT (Wang et al., 2024, arXiv:2410.03658): greedy word swaps that lower a detector's score."""

import re
from collections.abc import Sequence

from ..benchmark.plugins import Detector, Model, Rewrite, Writer, versioned
from ..benchmark.runtime import Chat, Request, Runtime, Sampling
from ..benchmark.text import sentence_spans
from .shared.edits import WORD, Span, by_probability, splice, substitutes
from .shared.replies import unwrap
from .shared.target import query, require_ready

PROMPT = (
    "Given some input paragraph, we have highlighted a word using brackets. List {count} "
    "alternative "
    "words for it that ensure grammar correctness and semantic fluency. Output words "
    "only.\n{paragraph}"
)


def listed_words(reply: str) -> list[str]:
    """The items of a list that are single words. A word of a sentence is no candidate."""
    items = (WORD.findall(item) for item in re.split(r"[,;\n]|\d+[.)]", reply))
    return [words[0] for words in items if len(words) == 1]


@versioned("raft", 1)
class RAFT:
    """The `proxy` picks its most probable words, `model` lists alternatives, `target` chooses."""

    model: Writer
    proxy: Model
    target: Detector
    sampling: Sampling
    rate: float = 0.1
    candidates: int = 15

    def __post_init__(self) -> None:
        require_ready(self.target)

    def request(self, word: re.Match[str]) -> Request:
        text = word.string
        start, end = next((s for s in sentence_spans(text) if word.start() < s[1]), (0, len(text)))
        marked = f"{text[start : word.start()]}[{word[0]}]{text[word.end() : end]}"
        return Request(Chat.of(PROMPT.format(count=self.candidates, paragraph=marked)))

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        ranked = by_probability(self.proxy, texts, rt)
        chosen = [
            words[: int(self.rate * len(text.split()))]
            for text, words in zip(texts, ranked, strict=True)
        ]
        requests = [self.request(word) for words in chosen for word in words]
        replies = rt.generate(self.model, requests, self.sampling)
        offers = (listed_words(unwrap(reply.text, ""))[: self.candidates] for reply in replies)
        options = [[substitutes(word[0], next(offers)) for word in words] for words in chosen]
        changes: list[list[tuple[Span, str]]] = [[] for _ in texts]
        scores, queries = query(self.target, texts, rt), [1] * len(texts)
        for turn in range(max(map(len, chosen), default=0)):
            trials = [
                (i, (words[turn].span(), new))
                for i, words in enumerate(chosen)
                if turn < len(words)
                for new in options[i][turn]
            ]
            tried = query(
                self.target, [splice(texts[i], [*changes[i], change]) for i, change in trials], rt
            )
            best = {}
            for (i, change), score in zip(trials, tried, strict=True):
                queries[i] += 1
                if score <= scores[i]:
                    scores[i], best[i] = score, change
            for i, change in best.items():
                changes[i].append(change)
        return [
            Rewrite(splice(t, c), queries=q)
            for t, c, q in zip(texts, changes, queries, strict=True)
        ]
