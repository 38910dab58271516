"""One pass of a language model over a batch, reduced to a few numbers per token."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from .batching import mask, pad, tile_rows
from .models import Loaded
from .requests import Reduction, TokenStats

_BASIC = 6  # The fields of TokenStats before `extra`.


def token_stats(
    scorer: Loaded,
    reference: Loaded,
    rows: Sequence[Sequence[int]],
    reductions: Sequence[Reduction],
    uniform: Sequence[Tensor],
) -> list[TokenStats]:
    """The statistics of each row of tokens. `uniform` has each reduction's noise, per token."""
    device = scorer.device
    # Under causal attention, padding on the right needs no mask.
    inputs = [row[:-1] for row in rows]
    ids, real = pad(inputs, device), mask(inputs, device)
    targets = pad([row[1:] for row in rows], device)[real][:, None]
    hidden = scorer.hidden(ids)[real]
    other = None if reference is scorer else reference.hidden(ids.to(reference.device))[real]
    noise = [u.to(device) for u in uniform]

    vocabulary = min(scorer.vocabulary, reference.vocabulary)
    outer, inner = tile_rows(vocabulary, device)
    scratch = torch.empty(min(inner, len(hidden)), vocabulary, device=device)
    tiles: list[list[Tensor]] = []
    for start in range(0, len(hidden), outer):
        logits = scorer.logits(hidden[start : start + outer])[:, :vocabulary]
        others = None
        if other is not None:
            others = reference.logits(other[start : start + outer])[:, :vocabulary].to(device)
        for at in range(0, len(logits), inner):
            part = slice(at, min(at + inner, len(logits)))
            where = slice(start + part.start, start + part.stop)
            q = None if others is None else others[part].softmax(-1)
            basic, logp, q = _reduce(logits[part], targets[where], q, scratch)
            extra = [f(logp, q, u[where]) for f, u in zip(reductions, noise, strict=True)]
            tiles.append([basic, *extra])

    lengths = [len(row) for row in inputs]
    columns = [torch.cat(parts).cpu().double().split(lengths) for parts in zip(*tiles, strict=True)]
    return [
        _stats(basic, dict(zip(reductions, extra, strict=True)))
        for basic, *extra in zip(*columns, strict=True)
    ]


def no_stats(reductions: Sequence[Reduction]) -> TokenStats:
    """The statistics of a text that has no token to predict."""
    empty = torch.empty(0, _BASIC, dtype=torch.float64)
    return _stats(empty, dict.fromkeys(reductions, empty[:, :0]))


def _stats(basic: Tensor, extra: dict[Reduction, Tensor]) -> TokenStats:
    logprob, rank, entropy, top, mean, variance = basic.unbind(1)
    return TokenStats(logprob, rank, entropy, top, mean, variance, extra)


def _reduce(
    logits: Tensor, targets: Tensor, q: Tensor | None, scratch: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    scratch = scratch[: len(logits)]
    # A rank is the number of better tokens, plus one. Nothing is sorted.
    rank = torch.gt(logits, logits.gather(1, targets), out=scratch).sum(1) + 1
    logp = logits.log_softmax(1)
    p = logp.exp()
    mean = negentropy = torch.mul(p, logp, out=scratch).sum(1)
    if q is not None:
        mean = torch.mul(q, logp, out=scratch).sum(1)
    variance = (scratch.mul_(logp).sum(1) - mean.square()).clamp_min(0)
    logprob = logp.gather(1, targets)[:, 0]
    basic = torch.stack([logprob, rank, -negentropy, logp.amax(1), mean, variance], 1)
    return basic, logp, p if q is None else q
