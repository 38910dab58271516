"""The key-value cache of the decode loop: rows that come and go, written in place.

Rows are aligned on the right, as in a left-padded batch, so every architecture's masks, windows
and relative positions hold. All rows write at one column; a new row's prompt ends just before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicCache, DynamicLayer, EncoderDecoderCache

from ...errors import UserError
from ..models import prefixes
from ..models.batching import Batcher, pad
from ..models.loading import Loaded
from . import graphs

Ids = tuple[int, ...]
# Keys and values of all layers, one tensor `[layers, rows, heads, columns, size]` per run of
# layers that share a shape and a device.
States = list[Tensor]

_GRAPH_COLUMNS = 128
_GRAPH_AFTER = 24  # Steps of a short job would not repay a capture.


@dataclass(frozen=True)
class Prefilled:
    """What a row starts from: the states of its prompt, and the first token to feed."""

    past: States
    cross: States
    token: int
    unread: Ids = ()  # The tokens before it, if the row is to read them itself.


def _stack(cache: Any) -> States:
    runs: list[list[Tensor]] = []
    for tensor in (t for layer in cache.layers for t in (layer.keys, layer.values)):
        if runs and (runs[-1][0].shape, runs[-1][0].device) == (tensor.shape, tensor.device):
            runs[-1].append(tensor)
        else:
            runs.append([tensor])
    return [torch.stack(run) for run in runs]


def _row(states: States, row: int, length: int) -> States:
    return [bank[:, row, :, :length].clone() for bank in states]


def prefill(model: Loaded, prompts: Sequence[Ids], batcher: Batcher) -> list[Prefilled]:
    """Run each prompt up to its last token. What all of them start with is run once."""
    if model.seq2seq:
        return batcher.run([len(p) for p in prompts], lambda at: _encode(model, prompts, at))
    if model.shares_slots is False:
        return [Prefilled([], [], prompt[-1], prompt[:-1]) for prompt in prompts]
    prefix, shared = DynamicCache(), prefixes.common(min(prompts), max(prompts))
    if len(prompts) > 1 and shared >= prefixes.LEAST:
        model.hidden(pad([prompts[0][:shared]], model.device), prefix)
    else:
        shared = 0

    def work(batch: list[int]) -> list[Prefilled]:
        cache = prefixes.repeated(prefix, len(batch))
        model.hidden(pad([prompts[i][shared:] for i in batch], model.device), cache)
        states = _stack(cache)
        return [
            Prefilled(_row(states, row, len(prompts[i]) - 1), [], prompts[i][-1])
            for row, i in enumerate(batch)
        ]

    return batcher.run([len(prompt) - shared for prompt in prompts], work)


def _encode(model: Loaded, prompts: Sequence[Ids], batch: list[int]) -> list[Prefilled]:
    if not hasattr(model.config, "relative_attention_num_buckets"):
        raise UserError(f"{model.name} cannot generate: of encoder-decoders, only T5 models can")
    start = model.config.decoder_start_token_id
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    model.hf(
        **model.inputs([prompts[i] for i in batch]),
        decoder_input_ids=torch.full((len(batch), 1), start, device=model.device),
        use_cache=True,
        **{model.cache_argument: cache},
    )
    past, cross = _stack(cache.self_attention_cache), _stack(cache.cross_attention_cache)
    return [
        Prefilled(_row(past, row, 0), _row(cross, row, len(prompts[i])), start)
        for row, i in enumerate(batch)
    ]


class _Layer(DynamicLayer):  # type: ignore[misc]
    """A window on one layer's keys and values. It takes one token per row, at `column`."""

    def __init__(self, keys: Tensor, values: Tensor, column: Tensor | None) -> None:
        super().__init__()
        self.keys, self.values, self.is_initialized = keys, values, True
        self._column = column

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        assert self._column is not None
        column = self._column.to(keys.device)
        return self.keys.index_copy_(2, column, keys), self.values.index_copy_(2, column, values)

    def get_seq_length(self) -> int:
        return self.keys.shape[2] - (self._column is not None)


def _window(banks: States, rows: int, columns: slice, column: Tensor | None) -> Any:
    views = [view for bank in banks for view in bank[:, :rows, :, columns].unbind()]
    return Cache([_Layer(k, v, column) for k, v in zip(views[::2], views[1::2], strict=True)])


def _allocate(like: States, rows: int, columns: int) -> States:
    # Zeros, because a masked column still poisons attention if it holds a NaN.
    return [t.new_zeros(t.shape[0], rows, t.shape[1], columns, t.shape[3]) for t in like]


def row_bytes(example: Prefilled, columns: int, source: int) -> int:
    """The memory of one row of `Slots`, with the prompt states that are kept for retries."""
    past, cross = (
        sum(t.shape[0] * t.shape[1] * t.shape[3] * t.element_size() for t in states)
        for states in (example.past, example.cross)
    )
    return past * (columns + example.past[0].shape[2]) + 2 * cross * source


class Slots:
    """A fixed number of rows. The live ones are the first, and they advance together."""

    def __init__(
        self, model: Loaded, example: Prefilled, rows: int, columns: int, source: int, steps: int
    ) -> None:
        self._model = model
        self._graphed = steps >= _GRAPH_AFTER and graphs.can_capture(model, columns)
        self._rows = rows
        self._columns = -(-columns // _GRAPH_COLUMNS) * _GRAPH_COLUMNS if self._graphed else columns
        self._past = _allocate(example.past, rows, self._columns)
        self._cross = _allocate(example.cross, rows, source)
        self._column = 0  # Where the next token is written.
        self._start: list[int | None] = [None] * rows
        self._source = [1] * rows
        self._live = 0
        self._graphs = graphs.Graphs()
        # What a step reads. A CUDA graph needs these at fixed addresses.
        self._tokens, self._starts, self._sources = torch.zeros(
            3, rows, dtype=torch.long, device=model.device
        )
        self._at = torch.zeros(1, dtype=torch.long, device=model.device)

    def put(self, row: int, prompt: Prefilled) -> None:
        length = prompt.past[0].shape[2]
        if length > self._column:
            self._shift(length - self._column)
        self._start[row] = self._column - length
        for bank, states in zip(self._past, prompt.past, strict=True):
            bank[:, row, :, self._column - length : self._column] = states
        for bank, states in zip(self._cross, prompt.cross, strict=True):
            self._source[row] = states.shape[2]
            bank[:, row, :, : states.shape[2]] = states

    def free(self, row: int) -> None:
        self._start[row] = None

    def move(self, row: int, to: int) -> None:
        used = slice(self._start[row], self._column)
        for bank in self._past:
            bank[:, to, :, used] = bank[:, row, :, used]
        for bank in self._cross:
            bank[:, to] = bank[:, row]
        self._start[to], self._source[to] = self._start[row], self._source[row]
        self.free(row)

    def begin(self, steps: int) -> None:
        """Make room for some steps, and tell the device which rows are live."""
        if self._column + steps > self._columns:
            self._shift(-self._first())
        self._live = sum(start is not None for start in self._start)
        starts = [self._column if start is None else start for start in self._start]
        self._starts.copy_(torch.tensor(starts))
        self._sources.copy_(torch.tensor(self._source))
        self._at.fill_(self._column)

    def step(self, tokens: Tensor) -> Tensor:
        """Feed one token to each live row, and return the logits of the next."""
        self._tokens[: self._live] = tokens
        if self._graphed:
            logits = self._replay()[: self._live]
        else:
            logits = self._forward(self._live, slice(self._first(), self._column + 1))
        self._column += 1
        self._at += 1
        return logits

    def _forward(self, rows: int, window: slice) -> Tensor:
        model, starts = self._model, self._starts[:rows, None]
        columns = torch.arange(window.start, window.stop, device=model.device)
        visible = (columns >= starts) & (columns <= self._at)
        cache = _window(self._past, rows, window, self._at - window.start)
        tokens = self._tokens[:rows, None]
        if model.seq2seq:
            return self._decode_seq2seq(tokens, visible, cache)
        if self._graphed:  # The window runs past the last token, so the mask is given whole.
            hidden = torch.finfo(model.dtype).min
            visible = torch.where(visible, 0, hidden).to(model.dtype)[:, None, None]
        positions = (self._at - starts).clamp(max=model.context - 1)
        states = model.hidden(tokens, cache, attention_mask=visible, position_ids=positions)
        return model.raw_logits(states[:, -1])

    def _decode_seq2seq(self, tokens: Tensor, visible: Tensor, cache: Any) -> Tensor:
        model, rows = self._model, len(tokens)
        width = max(self._source[:rows])
        cross = _window(self._cross, rows, slice(width), None)
        # The cross-attention states are cached, so only the encoder output's shape is read.
        encoded = torch.zeros(1, dtype=model.dtype, device=model.device).expand(rows, width, 1)
        logits: Tensor = model.hf(
            encoder_outputs=(encoded,),
            attention_mask=torch.arange(width, device=model.device) < self._sources[:rows, None],
            decoder_input_ids=tokens,
            decoder_attention_mask=visible,
            use_cache=True,
            **{model.cache_argument: EncoderDecoderCache(cache, cross)},
        ).logits
        return logits[:, -1].float().to(model.device)

    def _replay(self) -> Tensor:
        """`_forward` as a CUDA graph, with rows and columns rounded up so that graphs recur."""
        rows = min(self._rows, max(32, 1 << (self._live - 1).bit_length()))
        stop = (self._column // _GRAPH_COLUMNS + 1) * _GRAPH_COLUMNS
        return self._graphs.run((rows, stop), lambda: self._forward(rows, slice(0, stop)))

    def _first(self) -> int:
        return min((start for start in self._start if start is not None), default=self._column)

    def _shift(self, by: int) -> None:
        first = self._first()
        if first < self._column:
            for layer in (layer for bank in self._past for layer in bank):
                moved = layer[:, :, first : self._column].clone()
                layer[:, :, first + by : self._column + by] = moved
        self._start = [None if start is None else start + by for start in self._start]
        self._column += by
