"""The runtime's verbs. torch and transformers are imported when the first model is needed."""

from __future__ import annotations

import gc
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ..errors import ModelUnavailableError, UserError
from ..plugins import SERVED, Attack, Rewrite, Step, in_order, split
from ..plugins import calls as memo
from ..storage.cache import Cache, digest
from .generation import completions
from .generation.served import Endpoint, Served
from .identity import CORE_VERSION
from .models import hardware, heap
from .models.hub import Hub
from .requests import (
    Completion,
    Guide,
    Pass,
    Reduction,
    Request,
    Retry,
    Sampling,
    Special,
    Steer,
    TokenStats,
    Training,
)

if TYPE_CHECKING:
    from torch import Tensor

    from .models.batching import Batcher
    from .models.loading import Kind, Loaded
    from .models.tokens import Tokens

T = TypeVar("T")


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
    dry: bool = False  # Whether work that the cache lacks is refused.

    def __post_init__(self) -> None:
        if self.dtype != "auto" and self.dtype not in hardware.DTYPES:
            raise UserError(
                f"dtype={self.dtype} is unknown; use auto, {', '.join(hardware.DTYPES)}"
            )
        self.device = hardware.pick_device(self.device)
        self.cut: set[str] = set()  # The texts that a model has read only the start of.
        self._models: dict[tuple[str, str, str], Loaded] = {}
        self._tokenizers: dict[str, Tokens] = {}
        self._adopted: dict[str, str] = {}
        self._pairs: set[tuple[str, str]] = set()
        self._charged = 0.0
        self.most_requests = 0  # In one call, since the harness last set this to 0.
        self.scratch: dict[object, Any] = {}  # For plugins' own use, until `release`.
        self.token = uuid.uuid4().hex  # Keys what cannot be recognised in a later run.
        self.sources: dict[object, str] = {}  # The hash of each plugin's code, read once a run.
        self.begin_chunk((), ())

    # Scoring

    def token_stats(
        self,
        model: str | Pass,
        texts: Sequence[str],
    ) -> list[TokenStats]:
        """Per-token statistics of each text, from a pass that all the chunk's detectors share."""
        wanted = Pass(model) if isinstance(model, str) else model
        kept = self._stats[wanted.key]
        missing = [
            text
            for text in dict.fromkeys(texts)
            if text not in kept or not all(r in kept[text][0].extra for r in wanted.reductions)
        ]
        self.charge(sum(kept[text][2] for text in set(texts).difference(missing)))
        if missing:
            declared = self._declared[wanted.key] if self._chunk.intersection(missing) else []
            reductions = tuple(dict.fromkeys([*wanted.reductions, *declared]))
            kept.update(self._run_pass(replace(wanted, reductions=reductions), missing))
        self.cut.update(text for text in texts if kept[text][1])
        return [kept[text][0] for text in texts]

    def token_spans(self, model: str, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The characters that each token of `token_stats` covers."""
        return [spans[1:] for spans in self.tokens(model).spans(texts)] if texts else []

    def classify(
        self,
        model: str,
        texts: Sequence[str],
        max_tokens: int = 512,
        *,
        wraps: int = 1,
        mean_pool: bool = False,
    ) -> list[Tensor]:
        """A sequence classifier's logits. Its special tokens are added `wraps` times."""
        from .scoring import encoders

        loaded, tokens = (
            self.load(model, "pooled" if mean_pool else "classifier"),
            self.tokens(model),
        )
        more = wraps - 1
        limit = min(max_tokens, loaded.context) - more * (len(tokens.head) + len(tokens.tail))
        rows = [
            tokens.head * more + row + tokens.tail * more for row in self._rows(model, texts, limit)
        ]
        return self._batched(rows, lambda batch: encoders.classify(loaded, batch))

    def encode(
        self, model: str, texts: Sequence[str], max_tokens: int = 512, layer: int | None = None
    ) -> list[Tensor]:
        """An encoder's hidden state for every token of each text: the last, or after `layer`."""
        from .scoring import encoders

        loaded = self.load(model, "encoder")
        rows = self._rows(model, texts, min(max_tokens, loaded.context))
        return self._batched(
            rows, lambda batch: [s.cpu() for s in encoders.encode(loaded, batch, layer)]
        )

    def embed(self, model: str, texts: Sequence[str], window: int = 256) -> list[Tensor]:
        """The mean token vector of each whole text, read in equal windows of at most `window`."""
        from .scoring import encoders

        loaded, tokens = self.load(model, "encoder"), self.tokens(model)
        room = min(window, loaded.context) - len(tokens.head) - len(tokens.tail)
        distinct = list(dict.fromkeys(texts))
        owners, rows = [], []
        for text, ids in zip(distinct, tokens.plain(distinct), strict=True):
            for part in np.array_split(np.array(ids, dtype=int), max(1, -(-len(ids) // room))):
                owners.append(text)
                rows.append(tokens.head + part.tolist() + tokens.tail)
        means = self._batched(rows, lambda b: [s.mean(0).cpu() for s in encoders.encode(loaded, b)])
        parts = defaultdict(list)
        for text, mean in zip(owners, means, strict=True):
            parts[text].append(mean)
        return [sum(parts[text][1:], parts[text][0]) / len(parts[text]) for text in texts]

    def fill_mask(
        self, model: str, gaps: Sequence[tuple[str, str]], top: int
    ) -> list[list[tuple[str, float]]]:
        """The likeliest tokens between each `(before, after)`, with their probabilities."""
        from .scoring import encoders

        loaded, tokens = self.load(model, "masked"), self.tokens(model)
        gap = tokens.id(Special(tokens.hf.mask_token))
        side = (loaded.context - len(tokens.head) - len(tokens.tail) - 1) // 2
        sides = (tokens.plain([pair[i] for pair in gaps]) for i in (0, 1))
        rows = [
            [*tokens.head, *before[-side:], gap, *after[:side], *tokens.tail]
            for before, after in zip(*sides, strict=True)
        ]
        best = self._batched(rows, lambda batch: encoders.fill(loaded, batch, gap, top))
        return [[(tokens.text([i]).strip(), p) for i, p in zip(*row, strict=True)] for row in best]

    def seq2seq_loss(
        self, model: str, pairs: Sequence[tuple[str, str]], max_tokens: int = 1024
    ) -> list[float]:
        """The mean token loss of each `(source, target)`. Identical pairs are run once."""
        from .scoring import encoders

        loaded = self.load(model, "language")
        if not loaded.seq2seq:
            raise UserError(f"{model} is not a sequence-to-sequence model")
        distinct = list(dict.fromkeys(pairs))
        limit = min(max_tokens, loaded.context)
        sources, targets = (self._rows(model, [p[i] for p in distinct], limit) for i in (0, 1))
        losses = self._batcher.run(
            [max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)],
            lambda at: encoders.seq2seq_loss(
                loaded, [sources[i] for i in at], [targets[i] for i in at]
            ),
        )
        by_pair = dict(zip(distinct, losses, strict=True))
        return [by_pair[pair] for pair in pairs]

    # Generation

    def generate(
        self, model: str, requests: Sequence[Request], sampling: Sampling, **options: Any
    ) -> list[Completion]:
        """One completion per request, in order. The options are those of `stream`.

        Unless a function steers it, each is saved as it finishes.
        """
        steered = options.get("steer") or options.get("guide")
        if steered or model.startswith(SERVED) or not self.cache.folder or not requests:
            return [t[-1] for t in in_order(self.stream(model, requests, sampling, **options))]
        return completions.generate(self, model, requests, sampling, **options)

    def stream(
        self,
        model: str,
        requests: Sequence[Request],
        sampling: Sampling,
        *,
        steer: Steer | None = None,
        guide: Guide | None = None,
        retry: Retry | None = None,
        tokenizer: str | None = None,
        keep_special: bool = False,
    ) -> Iterator[tuple[int, list[Completion]]]:
        """Yield `(position, tries)` for each request as soon as `retry` wants no more of it."""
        if not requests:
            return iter(())
        self.most_requests = max(self.most_requests, len(requests))
        if model.startswith(SERVED):
            served = Served(self.endpoint, model.removeprefix(SERVED), self.cache, self.seed)
            return served.stream(requests, sampling, retry)
        from .generation.local import Local

        rows = self.batch_rows or (128 if self.device == "cpu" else 512)
        loaded = self.load(model, "language", writes=True)
        began = time.perf_counter()
        loaded.ready_to_write(self.cuda_graphs)
        self.charge(began - time.perf_counter())
        local = Local(loaded, self.tokens(tokenizer or model), self._batcher, rows, self.seed)
        return local.stream(requests, sampling, steer, guide, retry, keep_special)

    def count_tokens(self, model: str, texts: Sequence[str]) -> list[int]:
        """Tokens per text. For a served model, an upper estimate from the text's bytes."""
        if model.startswith(SERVED):
            return [len(text.encode()) // 3 + 1 for text in texts]
        return [len(ids) for ids in self.tokens(model).plain(texts)]

    def rng(self, text: str, draw: int | str = 0) -> np.random.Generator:
        """A generator that depends on the run's seed, the text and `draw`, and on nothing else."""
        return np.random.default_rng(int(digest([self.seed, text, draw]), 16))

    # Work that is kept on disk

    def fine_tune(
        self, model: str, texts: Sequence[str], labels: Sequence[int], training: Training
    ) -> Path:
        """The folder of `model`, trained as a classifier of two classes. It is trained once."""
        from .scoring import training as trainer

        key = [CORE_VERSION, self.revision(model), self.seed, asdict(training), [*texts], [*labels]]
        folder = self._trained / digest(key)
        if not folder.is_dir():
            trainer.fine_tune(self, model, texts, labels, training, folder)
        return folder

    @cached_property
    def _trained(self) -> Path:
        if self.cache.folder:
            return self.cache.folder.absolute() / "models"
        self._temporary = TemporaryDirectory()
        return Path(self._temporary.name)

    def cached(self, step: Step[T], texts: Sequence[str]) -> list[T]:
        """`step(texts, rt)`, computed once per text, for all runs and all plugins that use it."""
        return memo.step(self, step, texts)

    def rewrite(self, attack: Attack, texts: Sequence[str]) -> list[Rewrite]:
        """Another attack's rewrites, through the cache."""
        return memo.rewrites(self, attack, texts)

    # For the harness

    def begin_chunk(self, texts: Iterable[str], needs: Iterable[Pass]) -> None:
        """Forget the last chunk's statistics, and note what the next one's detectors will ask."""
        self._chunk = set(texts)
        self._stats: dict[object, dict[str, tuple[TokenStats, bool, float]]] = defaultdict(dict)
        self._declared: dict[object, list[Reduction]] = defaultdict(list)
        for need in needs:
            self._declared[need.key] += need.reductions

    @property
    def holds_models(self) -> bool:
        return bool(self._models)

    def clock(self) -> float:
        """Seconds of work: loading a model is left out, and work that was reused is counted."""
        return time.perf_counter() + self._charged

    def charge(self, seconds: float) -> None:
        self._charged += seconds

    def precision(self, model: str, writes: bool = False) -> str:
        """The dtype that a model runs in."""
        if self.dtype != "auto":
            return self.dtype
        half = self.device != "cpu" and (writes or model in self.half_on_gpu)
        return "bfloat16" if half else "float32"

    def revision(self, model: str) -> str:
        if model.startswith(SERVED):
            return self.endpoint.revision
        return self._adopted.get(model) or self.hub.commit(model)

    def check(self, model: str, role: str) -> None:
        """Raise `UserError` if the model cannot play its role here. Nothing is downloaded."""
        if model.startswith(SERVED):
            if role != "writes":
                raise UserError(
                    f"it needs the model's logits, which {model} does not serve; name a local model"
                )
            self.endpoint.key()
            return
        if role == "holds files":
            self.hub.commit(model)
            return
        weights = role != "tokenises"
        if weights and (parameters := self.hub.parameters(model)):
            dtype = self.precision(model, role.startswith("writes"))
            need, have = parameters * hardware.DTYPES[dtype], hardware.total_memory(self.device)
            if need > 0.9 * have:
                raise ModelUnavailableError(
                    f"{split(model)[0]} needs {need / 1e9:.0f} GB in {dtype}, and this machine has "
                    f"{have / 1e9:.0f} GB on {self.device}; use a larger machine, or leave it out"
                )
        self.hub.check(model, weights)

    def check_pair(self, model: str, reference: str) -> None:
        """Raise `UserError` unless two models read a text as the same tokens."""
        if model != reference and (model, reference) not in self._pairs:
            first, second = self.tokens(model), self.tokens(reference)
            size = min(first.hf.vocab_size, second.hf.vocab_size)
            ids = list(range(size))
            if first.hf.convert_ids_to_tokens(ids) != second.hf.convert_ids_to_tokens(ids):
                raise UserError(
                    f"{model} and {reference} have different tokenizers; "
                    "a pair must come from one family"
                )
            self._pairs.add((model, reference))

    def load(self, model: str, kind: Kind, writes: bool = False) -> Loaded:
        """The model, loaded on first use and kept until `release`."""
        key = (model, kind, self.precision(model, writes))
        if key not in self._models:
            began = time.perf_counter()
            from .models import loading as models

            if self._is_trained(model):  # Each fold has its own, and they score in turn.
                self._models = {k: m for k, m in self._models.items() if not self._is_trained(k[0])}
            with heap.loading():
                loaded = models.Loaded(
                    models.load(self.hub.fetch(model), model, kind, self.device, key[2]), model
                )
            if kind == "language" and not loaded.seq2seq:
                loaded.check_head()
            self._models[key] = loaded
            self.charge(began - time.perf_counter())
        return self._models[key]

    def _is_trained(self, model: str) -> bool:
        return Path(model).parent == vars(self).get("_trained")

    def tokens(self, model: str) -> Tokens:
        if model not in self._tokenizers:
            began = time.perf_counter()
            from .models.loading import load_tokenizer
            from .models.tokens import Tokens

            folder = self.hub.fetch(model, weights=False)
            self._tokenizers[model] = Tokens(load_tokenizer(folder, model), model)
            self.charge(began - time.perf_counter())
        return self._tokenizers[model]

    def adopt(self, name: str, model: Any, tokenizer: Any, kind: Kind = "language") -> None:
        """Use a transformers model that is already in memory, and take it over, under `name`."""
        from .models.loading import Loaded
        from .models.tokens import Tokens

        with heap.loading():
            loaded = Loaded(model, name)
        self._models[name, kind, str(loaded.dtype).removeprefix("torch.")] = loaded
        self._tokenizers[name] = Tokens(tokenizer, name)
        self._adopted[name] = uuid.uuid4().hex  # Its weights are unknown, so nothing is reused.

    def release(self, keep: Iterable[str] = ()) -> None:
        """Free every model but those in `keep`."""
        self.begin_chunk((), ())
        self.scratch.clear()
        kept = set(keep)
        if any(key[0] not in kept for key in self._models):
            import torch

            self._models = {key: m for key, m in self._models.items() if key[0] in kept}
            gc.collect()
            torch.cuda.empty_cache()

    @cached_property
    def _batcher(self) -> Batcher:
        from .models.batching import Batcher

        return Batcher(self.batch_tokens or (1536 if self.device == "cpu" else 8192), self.device)

    def _batched(
        self, rows: list[list[int]], work: Callable[[list[list[int]]], Sequence[T]]
    ) -> list[T]:
        return self._batcher.run([len(row) for row in rows], lambda at: work([rows[i] for i in at]))

    def _rows(self, model: str, texts: Sequence[str], limit: int) -> list[list[int]]:
        rows, cut = self.tokens(model).wrapped(texts, limit)
        self.cut.update(text for text, was_cut in zip(texts, cut, strict=True) if was_cut)
        return rows

    def _run_pass(
        self, wanted: Pass, texts: list[str]
    ) -> dict[str, tuple[TokenStats, bool, float]]:
        from .scoring.stats import Reader

        model, reference, prepend_bos = wanted.key
        self.check_pair(model, reference)
        scorer, other, tokens = (
            self.load(model, "language"),
            self.load(reference, "language"),
            self.tokens(model),
        )
        if scorer.seq2seq or other.seq2seq:
            raise UserError(
                f"{(scorer if scorer.seq2seq else other).name} is no causal language model"
            )
        start = [tokens.hf.bos_token_id] if prepend_bos and not tokens.head else []
        rows, cut = tokens.wrapped(
            texts, min(self.max_tokens, scorer.context, other.context) - len(start)
        )
        rows = [start + row for row in rows]
        began = self.clock()
        found = Reader(
            scorer,
            other,
            wanted.reductions,
            rows,
            lambda i: self.rng(texts[i], "tokens"),
            self._batcher,
        ).read()
        each = (self.clock() - began) / len(texts)
        return {text: (found[i], cut[i], each) for i, text in enumerate(texts)}
