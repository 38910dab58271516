"""RedTeaming's prompt search (Shi et al., 2024, arXiv:2305.19713): imitate what evades."""

from collections.abc import Callable, Sequence
from itertools import cycle
from statistics import fmean
from typing import Any, ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import Detector, NoReplyError, Rewrite, Writer, each, versioned
from ..benchmark.runtime import Chat, Request, Runtime, Sampling
from .shared.edits import content_words
from .shared.replies import rewrite_requests, unwrap
from .shared.target import query, require_ready

INSTRUCTION = "Meanwhile please imitate the writing style and wording of the following passage:"
VARIATION = "Generate a variation of the following instruction while keeping the semantic meaning:"
TOPICS = (
    "a local election",
    "a football match",
    "why bread rises",
    "the history of railways",
    "a hospital's new wing",
    "how tides work",
    "a court case",
    "the price of housing",
    "a music festival",
    "how vaccines work",
)
Style = tuple[str, str]  # (instruction, reference passage)


def copied(reference: str, outputs: Sequence[str]) -> float:
    """The mean share of the reference's content words that recur in an output."""
    wanted = {word[0].lower() for word in content_words(reference)}
    used = ({word[0].lower() for word in content_words(output)} for output in outputs)
    return fmean(len(wanted & words) / max(len(wanted), 1) for words in used)


def answered[T, R](work: Callable[[list[T]], Sequence[R]], items: Sequence[T]) -> list[R]:
    """The search goes on without the requests that failed."""
    return [result for result in each(work, items) if not isinstance(result, NoReplyError)]


@versioned("redteam_prompt", 1)
class PromptSearch:
    """Searches for a style prompt on example texts of its own, then rewrites every text with it."""

    model: Writer
    target: Detector
    sampling: Sampling
    task: str = "Rewrite the following passage:"
    examples: int = 50
    rounds: int = 10
    candidates: int = 10
    max_copied: float = 0.2
    max_growth: float | None = 2.0
    first_chunk: ClassVar[int] = 64

    def __post_init__(self) -> None:
        require_ready(self.target)
        if self.examples < 1:
            raise UserError("examples must be at least 1")

    def styled(self, texts: Sequence[str], style: Style, rt: Runtime) -> list[Rewrite]:
        suffix = f'\n\n{style[0]}\n\n"{style[1]}"' if style[1] else ""
        chats = [Chat.of(f'{self.task}\n\n"{text}"{suffix}') for text in texts]
        requests = rewrite_requests(self.model, chats, texts, self.max_growth, rt)
        replies = rt.generate(self.model, requests, self.sampling)
        return [
            Rewrite(unwrap(r.text, t, [self.task, style[0]]), cut_off=r.cut_off)
            for t, r in zip(texts, replies, strict=True)
        ]

    def search(self, examples: Sequence[str], rt: Runtime) -> dict[str, Any]:
        """Rounds alternate between new references and new wordings of the instruction."""
        outputs: dict[str, float] = {}
        queries = 0

        def merit(style: Style) -> float:
            nonlocal queries
            written = [r.text for r in answered(lambda t: self.styled(t, style, rt), examples)]
            if not written:
                return float("inf")
            scores = query(self.target, written, rt)
            queries += len(written)
            outputs.update(zip(written, scores, strict=True))
            return fmean(scores) if copied(style[1], written) < self.max_copied else float("inf")

        best: Style = (INSTRUCTION, "")
        lowest, used = merit(best), set()
        for turn in range(self.rounds):
            if turn % 2 == 0 or not best[1]:
                ranked = sorted(outputs, key=outputs.__getitem__)
                unused = [text for text in ranked if text and text not in used]
                used.update(unused[: self.candidates])
                styles = [(best[0], text) for text in unused[: self.candidates]]
            else:
                chat = Chat.of(f'{VARIATION}\n\n"{best[0]}"')
                requests = [
                    Request(chat, turn * self.candidates + k, max_new_tokens=64)
                    for k in range(self.candidates)
                ]
                styles = [(text, best[1]) for text in self.written(requests, rt)]
            for style in dict.fromkeys(styles):
                if (score := merit(style)) < lowest:
                    best, lowest = style, score
        if not outputs:
            raise UserError(f"every request of the search to {self.model} failed")
        return {"style": best, "queries": queries}

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[dict[str, Any]]:
        """The search, as a cached step. It does not depend on any text."""
        return [self.search(self.example_texts(rt), rt) for _ in texts]

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        (best,) = rt.cached(self, [""])
        rewrites = self.styled(texts, tuple(best["style"]), rt)
        return [Rewrite(r.text, queries=best["queries"], cut_off=r.cut_off) for r in rewrites]

    def example_texts(self, rt: Runtime) -> list[str]:
        """The model's own paragraphs on everyday topics. The tested texts are never searched on."""
        chats = cycle(Chat.of(f"Write one paragraph about {topic}.") for topic in TOPICS)
        requests = [Request(next(chats), k, max_new_tokens=120) for k in range(self.examples)]
        return self.written(requests, rt)

    def written(self, requests: Sequence[Request], rt: Runtime) -> list[str]:
        replies = answered(lambda some: rt.generate(self.model, some, self.sampling), requests)
        return [unwrap(reply.text, "") for reply in replies]
