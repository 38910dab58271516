"""The runtime's verbs that write texts."""

from __future__ import annotations

__lazy_modules__ = [f"{__package__}.local"]

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...storage.cache import Cache, Row
from ..models.names import SERVED, ModelRef
from ..models.pool import ModelPool
from ..requests import (
    CORE_VERSION,
    Chat,
    ChatWithThinking,
    Completion,
    Guide,
    NoReplyError,
    Request,
    Retry,
    Sampling,
    Steer,
    Until,
)
from .local import Local
from .served import Served

if TYPE_CHECKING:
    from ..models.loading import Loaded

_ROOM_TO_THINK = 4096  # Tokens.


def in_order[T](stream: Iterable[tuple[int, T]]) -> list[T]:
    """The items of a stream of `(position, item)`, sorted by position."""
    return [item for _, item in sorted(stream, key=lambda pair: pair[0])]


def _thinking(request: Request) -> Request:
    """The request with thinking left on, unless it has a limit of its own or a started reply."""
    chats: dict[str, Any] = {
        name: ChatWithThinking(chat.turns)
        for name in ("prompt", "contrast")
        if isinstance(chat := getattr(request, name), Chat) and not chat.prefill
    }
    return request if request.max_new_tokens else replace(request, **chats)


@dataclass
class Generator:
    pool: ModelPool
    cache: Cache
    seed: int
    rows: int  # Of the decode loop.
    cuda_graphs: bool
    failed: dict[str, NoReplyError] = field(default_factory=dict)  # Served requests, by key.

    def generate(
        self, model: str, requests: Sequence[Request], sampling: Sampling, **options: Any
    ) -> list[Completion]:
        """One completion per request, in order. The options are those of `stream`.

        Unless a function steers it, each is saved as it finishes. If a served model fails a
        request, `NoReplyError` is raised, and the harness finds the text that it was for.
        """
        steered = any(map(options.get, ("steer", "guide", "until")))
        if steered or model.startswith(SERVED) or not self.cache.folder or not requests:
            return [t[-1] for t in in_order(self.stream(model, requests, sampling, **options))]
        return self._saved(model, requests, sampling, **options)

    def stream(
        self,
        model: str,
        requests: Sequence[Request],
        sampling: Sampling,
        *,
        steer: Steer | None = None,
        guide: Guide | None = None,
        retry: Retry | None = None,
        until: Until | None = None,
        contrast_model: str | None = None,
        tokenizer: str | None = None,
        keep_special: bool = False,
    ) -> Iterator[tuple[int, list[Completion]]]:
        """Yield `(position, tries)` for each request as soon as `retry` wants no more of it.

        `until` spares a local model the rest of a reply; a served one writes on.
        `contrast_model`, which must have the same tokenizer, reads the requests' contrast prompts.
        """
        if not requests:
            return iter(())
        pool = self.pool
        pool.meter.most_requests = max(pool.meter.most_requests, len(requests))
        if model.startswith(SERVED):
            name = model.removeprefix(SERVED)
            served = Served(pool.endpoint, name, self.cache, self.seed, self.failed)
            return served.stream(requests, sampling, retry)
        if sampling.max_new_tokens >= _ROOM_TO_THINK:
            requests = [*map(_thinking, requests)]
        pool.check_pair(model, contrast_model or model)
        loaded, second = self._writer(model), self._writer(contrast_model or model)
        tokens = pool.tokens(tokenizer or model)
        local = Local(loaded, second, tokens, pool.batcher, self.rows, self.seed)
        return local.stream(requests, sampling, steer, guide, retry, until, keep_special)

    def _writer(self, model: str) -> Loaded:
        loaded = self.pool.load(model, "language", writes=True)
        with self.pool.meter.paused():
            loaded.ready_to_write(self.cuda_graphs)
        return loaded

    def count_tokens(self, model: str, texts: Sequence[str]) -> list[int]:
        """Tokens per text. For a served model, an upper estimate from the text's bytes."""
        if model.startswith(SERVED):
            return [len(text.encode()) // 3 + 1 for text in texts]
        return [len(ids) for ids in self.pool.tokens(model).plain(texts)]

    def _saved(
        self,
        model: str,
        requests: Sequence[Request],
        sampling: Sampling,
        retry: Retry | None = None,
        **options: Any,
    ) -> list[Completion]:
        """Every try is saved, and `retry` is asked about saved ones too, so it is in no key."""
        pool, meter, keys = self.pool, self.pool.meter, [request.key for request in requests]
        setup = [CORE_VERSION, self.seed, pool.revision(model), pool.precision(model, True)]
        table = self.cache.table(
            ["completions", *setup, options, sampling.key],
            {"model": ModelRef.parse(model).name, "seed": self.seed, **sampling.key},
        )
        positions, replies = {key: position for position, key in enumerate(keys)}, {}

        def usable(key: str, row: Row) -> bool:
            tries = [Completion(text, cut_off, tuple(ids)) for text, cut_off, ids in row[0]]
            for count, reply in enumerate(tries, 1):
                if not retry or not retry([(positions[key], tries[:count])])[0]:
                    replies[key] = reply
                    meter.charge(row[1])
                    return True
            return False

        def compute(todo: list[str]) -> Iterator[dict[str, Row]]:
            at = [positions[key] for key in todo]
            again: Retry | None = retry and (lambda done: retry([(at[i], t) for i, t in done]))
            stream = self.stream(model, [requests[i] for i in at], sampling, retry=again, **options)
            for (i, tries), seconds in meter.timed(stream):
                replies[todo[i]] = tries[-1]
                yield {todo[i]: [[*map(astuple, tries)], seconds]}

        table.fill(keys, compute, usable)
        return [replies[key] for key in keys]
