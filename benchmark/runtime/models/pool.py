"""The models of a run: whether each can run here, and those that are in memory."""

from __future__ import annotations

__lazy_modules__ = ["torch", f"{__package__}.batching", f"{__package__}.loading"]

import gc
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from ...errors import ModelUnavailableError, UserError
from ..meter import Meter
from . import hardware, heap
from .batching import Batcher
from .endpoint import Endpoint
from .hub import Hub
from .loading import Kind, Loaded, load, load_tokenizer, refusing
from .names import SERVED, ModelRef, Role
from .tokens import Tokens


@dataclass
class ModelPool:
    device: str
    dtype: str
    batch_tokens: int | None
    half_on_gpu: Sequence[str]
    endpoint: Endpoint
    hub: Hub
    meter: Meter

    def __post_init__(self) -> None:
        if self.dtype != "auto" and self.dtype not in hardware.DTYPES:
            raise UserError(
                f"dtype={self.dtype} is unknown; use auto, {', '.join(hardware.DTYPES)}"
            )
        self.in_turn: set[str] = set()  # Of these models, only one is in memory at a time.
        self.loaded: dict[tuple[ModelRef, str, str], Loaded] = {}
        self._tokenizers: dict[ModelRef, Tokens] = {}
        self._adopted: dict[str, str] = {}
        self._pairs: set[tuple[str, str]] = set()

    @cached_property
    def batcher(self) -> Batcher:
        return Batcher(self.batch_tokens or (1536 if self.device == "cpu" else 8192), self.device)

    def precision(self, model: str, writes: bool = False) -> str:
        """The dtype that a model runs in."""
        if self.dtype != "auto":
            return self.dtype
        if self.device == "cpu":
            half = writes and not model.startswith(SERVED) and hardware.cpu_has_bfloat16()
        else:
            half = writes or _name(model) in map(_name, self.half_on_gpu)
        return "bfloat16" if half else "float32"

    def revision(self, model: str) -> str:
        if model.startswith(SERVED):
            return self.endpoint.of(model).revision
        return self._adopted.get(model) or self.hub.commit(model)

    def resolve(self, model: str) -> ModelRef:
        """The model's name and commit, which are the same however it was written."""
        return ModelRef(_name(model), self.revision(model))

    def check(self, model: str, role: Role) -> None:
        """Raise `UserError` if the model cannot play its role here. Nothing is downloaded."""
        if model.startswith(SERVED):
            if role is not Role.WRITES:
                raise UserError(
                    f"it needs the model's logits, which {model} does not serve; name a local model"
                )
            self.endpoint.key()
            return
        if role is Role.HOLDS_FILES:
            self.hub.commit(model)
            return
        self.check_together([(model, role)])
        self.hub.check(model, role.needs_weights)

    def check_together(self, models: Sequence[tuple[str, Role]]) -> None:
        """Raise `ModelUnavailableError` unless these models' weights fit in memory at once.

        A model is held once for each dtype that it runs in, however often it is named.
        """
        local = [(m, role) for m, role in models if role.needs_weights and not m.startswith(SERVED)]
        sizes = {}
        for model, role in local:
            if parameters := self.hub.parameters(model):
                dtype = self.precision(model, role.writes)
                # One model needs no commit to tell it apart, so a known size needs no network.
                ref = self.resolve(model) if len(local) > 1 else ModelRef.parse(model)
                sizes[ref, dtype] = parameters * hardware.DTYPES[dtype]
        if sizes and sum(sizes.values()) > 0.9 * (have := hardware.total_memory(self.device)):
            each = [f"{ref.name} needs {_gb(n)} in {dtype}" for (ref, dtype), n in sizes.items()]
            total = f", which is {_gb(sum(sizes.values()))} at once" if len(sizes) > 1 else ""
            half = "try dtype=bfloat16, " if any(key[1] == "float32" for key in sizes) else ""
            raise ModelUnavailableError(
                f"{' and '.join(each)}{total}, and this machine has {_gb(have)} on {self.device}; "
                f"{half}use a larger machine, or leave it out"
            )

    def check_pair(self, model: str, reference: str) -> None:
        """Raise `UserError` unless two models read a text as the same tokens."""
        if model == reference or (model, reference) in self._pairs:
            return
        files = [
            self.hub.fetch(m, weights=False) / "tokenizer.json"
            for m in (model, reference)
            if m not in self._adopted
        ]
        # Comparing the files spares the seconds that transformers takes to import.
        saved = [file.read_bytes() for file in files if file.is_file()]
        if len(saved) < 2 or saved[0] != saved[1]:
            first, second = self.tokens(model), self.tokens(reference)
            ids = list(range(min(first.hf.vocab_size, second.hf.vocab_size)))
            if first.hf.convert_ids_to_tokens(ids) != second.hf.convert_ids_to_tokens(ids):
                raise UserError(
                    f"{model} and {reference} have different tokenizers; "
                    "a pair must come from one family"
                )
        self._pairs.add((model, reference))

    def fetch(self, model: str, role: Role) -> None:
        if not model.startswith(SERVED) and role is not Role.HOLDS_FILES:
            self.hub.fetch(model, role.needs_weights)

    def load(self, model: str, kind: Kind, writes: bool = False) -> Loaded:
        """The model, loaded on first use and kept until `release`."""
        key = (self.resolve(model), kind, self.precision(model, writes))
        if key not in self.loaded:
            if model in self.in_turn:
                self.loaded = {k: m for k, m in self.loaded.items() if m.name not in self.in_turn}
            with self.meter.paused():
                with heap.loading():
                    weights = load(self.hub.fetch(model), model, kind, self.device, key[2])
                    with refusing(f"{model} cannot be run as a {kind} model"):
                        loaded = Loaded(weights, model)
                if kind == "language" and not loaded.seq2seq:
                    loaded.check_head()
            self.loaded[key] = loaded
        return self.loaded[key]

    def causal(self, model: str) -> Loaded | None:
        """The model, if it is in memory as a causal language model."""
        loaded = self.loaded.get((self.resolve(model), "language", self.precision(model)))
        return loaded if loaded and not loaded.seq2seq else None

    def tokens(self, model: str) -> Tokens:
        if (key := self.resolve(model)) not in self._tokenizers:
            with self.meter.paused():
                folder = self.hub.fetch(model, weights=False)
                self._tokenizers[key] = Tokens(load_tokenizer(folder, model), model)
        return self._tokenizers[key]

    def adopt(self, name: str, model: Any, tokenizer: Any, kind: Kind = "language") -> None:
        """Use a transformers model that is already in memory, and take it over, under `name`."""
        self._adopted[name] = uuid.uuid4().hex  # Its weights are unknown, so nothing is reused.
        with heap.loading():
            loaded = Loaded(model, name)
        self.loaded[self.resolve(name), kind, str(loaded.dtype).removeprefix("torch.")] = loaded
        self._tokenizers[self.resolve(name)] = Tokens(tokenizer, name)

    def release(self, keep: Iterable[str]) -> None:
        """Free every model but those in `keep`."""
        kept = set(map(_name, keep))
        if any(key[0].name not in kept for key in self.loaded):
            self.loaded = {key: m for key, m in self.loaded.items() if key[0].name in kept}
            gc.collect()
            torch.cuda.empty_cache()


def _gb(size: float) -> str:
    return f"{round(size / 1e9, 1):g} GB"


def _name(model: str) -> str:
    return ModelRef.parse(model).name
