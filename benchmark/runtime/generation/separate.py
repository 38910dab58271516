"""The decode loop's rows for a model that `Slots` cannot hold, such as one with recurrent layers.

Each row has transformers' own cache and is run alone. That is slower, but assumes nothing.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...errors import ModelUnavailableError, first_line
from ..models.batching import Batcher, out_of_memory, pad
from ..models.loading import Loaded
from .slots import Prefilled, Slots, prefill

MOST_ROWS = 8  # Only the output layer and the sampling gain from more than one.
_KNOWN_TO_SHARE = {"falcon", "gpt2", "gpt_neo", "llama", "mistral", "qwen2", "qwen3"}


@dataclass
class _Row:
    ids: list[int]
    read: int = 0  # The tokens that are in the cache.
    cache: Any = None
    state: Any = None  # The last token's.


class Separate:
    """Has the methods of `Slots`."""

    def __init__(self, model: Loaded) -> None:
        self._model = model
        self._rows: dict[int, _Row] = {}

    def put(self, row: int, prompt: Prefilled) -> None:
        self._rows[row] = _Row(list(prompt.unread))

    def free(self, row: int) -> None:
        del self._rows[row]

    def move(self, row: int, to: int) -> None:
        self._rows[to] = self._rows.pop(row)

    def begin(self, steps: int) -> None:
        pass

    def step(self, tokens: Tensor) -> Tensor:
        states = [self._feed(self._rows[row], token) for row, token in enumerate(tokens.tolist())]
        return self._model.raw_logits(torch.stack(states))

    def _feed(self, row: _Row, token: int) -> Any:
        model = self._model
        if len(row.ids) < model.context:  # A row that has ended is fed until its round does.
            row.ids.append(token)
            ids = pad([row.ids[row.read :]], model.device)
            try:
                output = model.body(ids, use_cache=True, **{model.cache_argument: row.cache})
            except Exception as error:
                if out_of_memory(error):
                    raise
                raise ModelUnavailableError(
                    f"{model.name} cannot generate ({first_line(error)}); name another model"
                ) from error
            row.cache = getattr(output, model.cache_argument, None)
            row.read = 0 if row.cache is None else len(row.ids)
            row.state = output[0][0, -1].to(model.device, copy=True)
        return row.state


def shares_slots(model: Loaded, batcher: Batcher) -> bool:
    """Whether the model's whole state is keys and values, and it reads padded rows rightly."""
    if model.seq2seq or model.config.model_type in _KNOWN_TO_SHARE:
        return True
    # Llama 4 counts its chunks by the cache's columns, which shows only in a long row.
    chunked = getattr(model.config.get_text_config(), "attention_chunk_size", None)
    if chunked or model.recurrent:
        return False
    try:
        return _agrees(model, batcher)
    except Exception as error:  # Another kind of cache fails in any way.
        if out_of_memory(error):
            raise
        return False


@torch.inference_mode()
def _agrees(model: Loaded, batcher: Batcher) -> bool:
    """Whether a step of two rows in `Slots` gives what each gives alone, with no cache."""
    rows = [tuple(range(10, 19)), (20, 21, 22)]
    prompts = prefill(model, rows, batcher)
    slots = Slots(model, prompts[0], len(rows), 16, 0, 1)
    for row, prompt in enumerate(prompts):
        slots.put(row, prompt)
    slots.begin(1)
    ours = slots.step(torch.tensor([row[-1] for row in rows], device=model.device))
    ours = ours.log_softmax(-1)
    alone = torch.cat([model.hidden(pad([row], model.device))[:, -1] for row in rows])
    error = (ours - model.logits(alone).log_softmax(-1)).abs().mean()
    return bool(error < (1e-3 if model.dtype == torch.float32 else 0.2))
