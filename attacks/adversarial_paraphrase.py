"""Adversarial Paraphrasing (Cheng et al., 2025, arXiv:2506.07001): a detector picks each token."""

import re
from collections.abc import Iterator, Sequence

from ..benchmark.plugins import Detector, LocalWriter, Rewrite, in_order, versioned
from ..benchmark.runtime import Chat, Runtime, Sampling
from .shared.replies import rewrite_requests, unwrap
from .shared.target import query, require_ready


@versioned("adversarial_paraphrase", 1)
class AdversarialParaphrase:
    """Of the tokens that `sampling` leaves, takes the least machine-like to `target`."""

    model: LocalWriter
    target: Detector
    sampling: Sampling
    system: str
    max_growth: float | None = 2.0

    def __post_init__(self) -> None:
        require_ready(self.target)

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, Rewrite]]:
        queries = [0] * len(texts)

        def guide(live: Sequence[tuple[int, Sequence[str]]]) -> list[int]:
            # After the closing tag nothing is kept, so the likeliest token will do.
            asked = [(i, each) for i, each in live if len(each) > 1 and "</TAG" not in each[0]]
            scores = iter(
                query(self.target, [text for _, options in asked for text in options], rt)
            )
            picks = {}
            for i, options in asked:
                own = [next(scores) for _ in options]
                picks[i] = own.index(min(own))
                queries[i] += len(options)
            return [picks.get(i, 0) for i, _ in live]

        chats = [Chat((("system", self.system), ("user", t)), prefill="<TAG> ") for t in texts]
        requests = rewrite_requests(self.model, chats, texts, self.max_growth, rt)
        for i, (reply,) in rt.stream(self.model, requests, self.sampling, guide=guide):
            text, closed, _ = reply.text.partition("</TAG")
            if "Note:" not in texts[i]:
                text = re.sub(r"\s\(?Note:.*", "", text, flags=re.DOTALL)
            text = unwrap(text.replace("<TAG>", ""), texts[i])
            yield i, Rewrite(text, queries=queries[i], cut_off=reply.cut_off and not closed)

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[Rewrite]:
        return in_order(self.stream(texts, rt))
