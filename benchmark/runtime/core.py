"""The runtime's verbs. torch and transformers are imported when the first model is needed."""

from __future__ import annotations

__lazy_modules__ = [f"{__package__}.scoring.training"]

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

import numpy as np

from ..storage.cache import MODELS, Cache, CacheTable, Note, Row
from ..storage.hashes import digest
from ..storage.keys import flat
from .generation.generator import Generator
from .identity import Identity
from .meter import Meter
from .models import hardware
from .models.endpoint import Endpoint, any_served
from .models.hub import Hub
from .models.pool import ModelPool
from .requests import CORE_VERSION, REPLY_VERSION, NoReplyError, Training
from .scoring.passes import Passes
from .scoring.saved import Saved
from .scoring.scorer import Scorer
from .scoring.training import fine_tune


class Step[T](Protocol):
    """Per-text work with JSON results, which `Runtime.cached` does once and keeps on disk."""

    def __call__(self, texts: Sequence[str], rt: Runtime) -> Sequence[T]: ...


@dataclass
class Runtime:
    """Owns devices, precision, loading and batching, so that a plugin holds only its method."""

    device: str = "auto"
    dtype: str = "auto"
    seed: int = 0
    max_tokens: int = 2048
    batch_tokens: int | None = None
    batch_rows: int | None = None
    cuda_graphs: bool = False
    half_on_gpu: Sequence[str] = ()
    endpoint: Endpoint = field(default_factory=Endpoint)
    hub: Hub = field(default_factory=Hub)
    cache: Cache = field(default_factory=Cache)

    def __post_init__(self) -> None:
        device = self.device = hardware.pick_device(self.device)
        meter = self.meter = Meter()
        pool = self.models = ModelPool(
            device, self.dtype, self.batch_tokens, self.half_on_gpu, self.endpoint, self.hub, meter
        )
        self.identity = Identity(pool)
        self.scratch: dict[object, Any] = {}  # For plugins' own use, until `release`.
        self.tokens = pool.tokens
        self.mark_truncated, self.in_place_of = meter.mark_truncated, meter.in_place_of

        passes = Passes(pool, Saved(pool, self.cache, self.max_tokens), self.rng)
        self.begin_chunk, self.expect = passes.begin_chunk, passes.expect
        self.unsaved = passes.unsaved
        scorer = Scorer(pool, passes)
        self.token_stats, self.token_spans = passes.token_stats, scorer.token_spans
        self.classify, self.encode, self.embed = scorer.classify, scorer.encode, scorer.embed
        self.classify_pairs = scorer.classify_pairs
        self.fill_mask, self.seq2seq_loss = scorer.fill_mask, scorer.seq2seq_loss

        rows = self.batch_rows or (128 if device == "cpu" else 512)
        generator = Generator(pool, self.cache, self.seed, rows, self.cuda_graphs)
        self.generate, self.stream = generator.generate, generator.stream
        self.count_tokens, self.failed_requests = generator.count_tokens, generator.failed

    def rng(self, text: str, draw: int | str = 0) -> np.random.Generator:
        """A generator that depends on the run's seed, the text and `draw`, and on nothing else."""
        return np.random.default_rng(int(digest([self.seed, text, draw]), 16))

    def cached[T](self, step: Step[T], texts: Sequence[str]) -> list[T]:
        """`step(texts, rt)`, computed once per text, for all runs and all plugins that use it.

        A step may give a `NoReplyError` for a text. That is passed on, and is not kept.
        """
        failed: dict[str, Row] = {}

        def compute(todo: list[str]) -> Iterator[dict[str, Row]]:
            rows = self.meter.measure(lambda texts: step(texts, self), todo)
            failed.update(
                {t: [*row] for t, row in rows.items() if isinstance(row[0], NoReplyError)}
            )
            # Through JSON, so that a fresh value and a cached one are the same.
            yield {t: json.loads(json.dumps(row)) for t, row in rows.items() if t not in failed}

        table = self.table("step", step)
        self.meter.charge(table.seconds(set(texts)))  # A detector's time includes its cached steps.
        rows = [row or failed[t] for t, row in zip(texts, table.fill(texts, compute), strict=True)]
        self.mark_truncated(text for text, row in zip(texts, rows, strict=True) if row[1])
        return [row[0] for row in rows]

    def fine_tune(
        self, model: str, texts: Sequence[str], labels: Sequence[int], training: Training
    ) -> Path:
        """The folder of `model`, trained as a classifier of two classes. It is trained once."""
        name, commit = self.models.resolve(model)
        key = [CORE_VERSION, commit, self.seed, training.key, [*texts], [*labels]]
        if not (folder := self._trained / digest(key)).is_dir():
            rng = self.rng("", "fine-tuning")
            fine_tune(self.models, model, texts, labels, training, self.seed, rng, folder)
        self.cache.sign(Note(MODELS, {"model": name}), folder)
        self.models.in_turn.add(str(folder))  # Each fold has its own, and they score in turn.
        return folder

    def table(self, kind: str, plugin: object, *more: Any, own: bool = False) -> CacheTable:
        """The cache's table of a plugin's results. Batch size and device are not in its key."""
        run, described = (
            {"seed": self.seed, "max_tokens": self.max_tokens},
            self.identity.describe(plugin),
        )
        key = [kind, {"core": CORE_VERSION, **run, "plugin": described}, *more]
        # A streamed rewrite shows whether its reply had an answer, so `calls.rewrite` checks each.
        if any_served(flat(described)) and not (kind == "rewrites" and hasattr(plugin, "stream")):
            key.append({"replies": REPLY_VERSION})
        return self.cache.table(key, described | run, own)

    def release(self, keep: Iterable[str] = ()) -> None:
        """Free every model but those in `keep`, what was kept for plugins, and failed requests."""
        self.begin_chunk()
        self.meter.per_token = False
        self.scratch.clear()
        self.failed_requests.clear()
        self.models.release(keep)

    @cached_property
    def _trained(self) -> Path:
        if self.cache.folder:
            return self.cache.folder.absolute() / MODELS
        self._temporary = TemporaryDirectory()
        return Path(self._temporary.name)
