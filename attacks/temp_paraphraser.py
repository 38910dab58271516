"""TempParaphraser (EMNLP 2025): hot samples of each sentence, of which a detector picks one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import Detector, Rewrite, Writer, versioned
from ..benchmark.runtime import Chat, Runtime, Sampling
from .shared.by_sentence import long_sentences
from .shared.edits import Span, splice
from .shared.replies import rewrite_requests, unwrap
from .shared.target import query, require_ready

_CONTEXT = 1500  # Characters. Past its 512 tokens, a classifier would give every candidate a tie.


@versioned("temp_paraphraser", 1)
class TempParaphraser:
    """Keeps the candidate, or the sentence itself, with which the text so far scores lowest."""

    model: Writer
    target: Detector
    sampling: Sampling
    system: str
    candidates: int = 7
    max_growth: float | None = 2.0
    first_chunk: ClassVar[int] = 4

    def __post_init__(self) -> None:
        require_ready(self.target)
        if self.candidates < 1:
            raise UserError("candidates must be at least 1")

    def options(self, sentences: Sequence[str], rt: Runtime) -> dict[str, list[str]]:
        """Each sentence, and then those of its rewrites that are whole and new."""
        chats = [Chat.of(sentence, self.system) for sentence in sentences]
        requests = rewrite_requests(self.model, chats, sentences, self.max_growth, rt)
        draws = [replace(r, draw=draw) for r in requests for draw in range(self.candidates)]
        found = {sentence: [sentence] for sentence in sentences}
        for at, reply in enumerate(rt.generate(self.model, draws, self.sampling)):
            sentence = sentences[at // self.candidates]
            text = unwrap(reply.text, sentence, [self.system])
            if text and not reply.cut_off and text not in found[sentence]:
                found[sentence].append(text)
        return found

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        spans = [*map(long_sentences, texts)]
        sentences = (t[a:b] for t, own in zip(texts, spans, strict=True) for a, b in own)
        options = self.options(list(dict.fromkeys(sentences)), rt)
        chosen: list[dict[Span, str]] = [{} for _ in texts]
        queries = [0] * len(texts)
        for turn in range(max(map(len, spans), default=0)):
            live = {i: own[turn] for i, own in enumerate(spans) if turn < len(own)}
            asked = [
                splice(texts[i][:start], chosen[i].items())[-_CONTEXT:] + option
                for i, (start, end) in live.items()
                for option in options[texts[i][start:end]]
            ]
            scores = iter(query(self.target, asked, rt))
            for i, span in live.items():
                scored = {option: next(scores) for option in options[texts[i][slice(*span)]]}
                chosen[i][span] = min(scored, key=scored.__getitem__)
                queries[i] += len(scored)
        return [
            Rewrite(splice(text, own.items()), queries=count)
            for text, own, count in zip(texts, chosen, queries, strict=True)
        ]
