"""Length-sorted batches under a token budget, which halves when memory runs out."""

import logging
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from ...errors import UserError

log = logging.getLogger(__name__)


def out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and "can't allocate memory" in str(error)
    )


@contextmanager
def inference() -> Iterator[None]:
    """Runs models without cuDNN's attention, which makes a slow plan for each new shape."""
    allowed = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(allowed)


class Batcher:
    """Runs work in batches of about `tokens` tokens, padding included."""

    def __init__(self, tokens: int, device: str) -> None:
        self.tokens = tokens
        # About what one more batch costs, in tokens, and so the most padding that one is worth.
        self.overhead = 48 if device == "cpu" else 2048

    def run[T](self, lengths: Sequence[int], work: Callable[[list[int]], Sequence[T]]) -> list[T]:
        """`work` gets the positions of one batch. Its results come back in the first order."""
        order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
        results: dict[int, T] = {}
        while len(results) < len(order):
            start = len(results)
            longest = max(lengths[order[start]], 1)
            batch = order[start : start + max(1, self.tokens // longest)]
            padding = accumulate(longest - lengths[i] for i in batch)
            batch = batch[: bisect_right([*padding], self.overhead)]
            try:
                with inference():
                    results.update(zip(batch, work(batch), strict=True))
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise UserError(
                        f"out of memory on one text of {longest} tokens; lower max_tokens, "
                        "or try dtype=bfloat16 or a smaller model"
                    ) from error
                self.tokens = len(batch) * longest // 2
                log.warning("out of memory; going on with batches of %d tokens", self.tokens)
        return [results[i] for i in range(len(order))]


def pad(rows: Sequence[Sequence[int]], device: torch.device, value: int = 0) -> Tensor:
    """The rows, padded on the right."""
    padded = np.full((len(rows), max(map(len, rows))), value, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return torch.from_numpy(padded).to(device)


def mask(rows: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    """True where `pad(rows)` holds a real token."""
    lengths = torch.tensor([len(row) for row in rows])
    return (torch.arange(int(lengths.max())) < lengths[:, None]).to(device)


def tile_rows(vocabulary: int, device: torch.device) -> tuple[int, int]:
    """How many tokens go through the output layer at once, and how many are reduced at once.

    The first keeps the product efficient. On a CPU the second keeps the reductions in cache.
    """
    if device.type == "cpu":
        return max(64, min(256, 16_000_000 // vocabulary)), max(2, 420_000 // vocabulary)
    rows = max(64, 40_000_000 // vocabulary)
    return rows, rows
