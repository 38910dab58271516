"""From logits to a token, for a batch, with noise that each row brings along."""

import math

import torch
from torch import Tensor

from ..requests import Sampling


def penalise(logits: Tensor, seen: Tensor, penalty: float) -> Tensor:
    """Make each row's `seen` tokens less likely, in place (Keskar et al., 2019)."""
    z = logits.gather(1, seen)
    return logits.scatter_(1, seen, torch.where(z < 0, z * penalty, z / penalty))


def candidates(logits: Tensor, sampling: Sampling) -> tuple[Tensor, Tensor | None]:
    """The probabilities left by temperature, top-k and top-p, and their tokens in rising order.

    The tokens are None when every token of the vocabulary has a column.
    """
    tokens = None
    if sampling.temperature == 0:
        return logits.new_ones(len(logits), 1), logits.argmax(-1, keepdim=True)
    if 0 < sampling.top_k < logits.shape[1]:
        tokens = logits.topk(sampling.top_k, sorted=False).indices.sort().values
        logits = logits.gather(1, tokens)
    p = (logits if sampling.temperature == 1 else logits / sampling.temperature).softmax(-1)
    return nucleus(p, sampling.top_p), tokens


def nucleus(p: Tensor, top_p: float) -> Tensor:
    """Zero all but the fewest most probable entries whose sum reaches `top_p`."""
    if top_p >= 1:
        return p
    # Entries below (1 - top_p) / V sum to less than 1 - top_p, so they need no sorting. A GPU
    # sorts everything, which is cheaper there than waiting for the count.
    width = p.shape[1]
    if p.device.type == "cpu":
        width = max(1, int((p >= (1 - top_p) / width).sum(1).max()))
    best = p.topk(width).values
    kept = (best.cumsum(1) - best < top_p).sum(1, keepdim=True)
    return p * (p >= best.gather(1, kept - 1))


def noise_width(vocabulary: int, sampling: Sampling) -> int:
    """How many exponential numbers `draw` takes per row."""
    columns = min(sampling.top_k or vocabulary, vocabulary)
    return 2 * _side(1 if sampling.temperature == 0 else columns)


def draw(p: Tensor, noise: Tensor) -> Tensor:
    """Sample a column of each row of `p`, which need not sum to 1.

    The columns are laid out as a square. An exponential race picks one of its lines, and another
    picks a column in that line. That is exact, takes 2·√V random numbers rather than V, and,
    unlike inverting the cumulative sum, is hardly ever tipped by the rounding of a batch.
    """
    side = _side(p.shape[1])
    square = torch.nn.functional.pad(p, (0, side * side - p.shape[1])).view(-1, side, side)
    line = (square.sum(2) / noise[:, :side]).argmax(1)
    chosen = square.gather(1, line[:, None, None].expand(-1, 1, side))[:, 0]
    return line * side + (chosen / noise[:, side:]).argmax(1)


def _side(columns: int) -> int:
    return math.isqrt(columns - 1) + 1
