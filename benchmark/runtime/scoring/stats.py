"""One pass of a language model over some rows, reduced to a few numbers per token."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache

from ..models import prefixes
from ..models.batching import Batcher, mask, pad, tile_rows
from ..models.loading import Loaded
from ..requests import Reduction, TokenStats

_BASIC = 6  # The fields of TokenStats before `extra`.
# Their whole state is a key-value cache, so a row can go on from a prefix that was read before.
_RESUMABLE = {"falcon", "gpt2", "gpt_neo", "llama", "mistral", "qwen2", "qwen3"}
Columns = Sequence[Tensor]  # A row's basic statistics, and then each reduction's.


@dataclass(frozen=True)
class Reader:
    """A pass over rows of tokens. `rng` gives the generator of the row at a position."""

    scorer: Loaded
    reference: Loaded
    reductions: Sequence[Reduction]
    rows: Sequence[Sequence[int]]
    rng: Callable[[int], np.random.Generator]
    batcher: Batcher

    def read(self) -> list[TokenStats]:
        """The statistics of each row. One with no token to predict has empty ones."""
        real = [i for i, row in enumerate(self.rows) if len(row) > 1]
        columns: dict[int, Columns] = {}
        types = {self.scorer.config.model_type, self.reference.config.model_type}
        if types <= _RESUMABLE and not any(reduction.draws for reduction in self.reductions):
            cost = 2 * self.batcher.overhead
            for shared, group in prefixes.groups([self.rows[i] for i in real], cost):
                columns |= self._read_group([real[i] for i in group], shared)
        rest = [i for i in real if i not in columns]
        columns |= self._read_from(0, rest, lambda _: (None, None))
        empty = torch.empty(0, _BASIC, dtype=torch.float64)
        none = [empty, *[empty[:, :0]] * len(self.reductions)]
        return [self._stats(*columns.get(i, none)) for i in range(len(self.rows))]

    def _stats(self, basic: Tensor, *extra: Tensor) -> TokenStats:
        logprob, rank, entropy, top, mean, variance = basic.unbind(1)
        reduced = dict(zip(self.reductions, extra, strict=True))
        return TokenStats(logprob, rank, entropy, top, mean, variance, reduced)

    def _read_group(self, group: list[int], shared: int) -> dict[int, Columns]:
        """Rows such as an attack's queries, which differ only after `shared` tokens."""
        prefix = [self.rows[group[0]][:shared]]
        caches = DynamicCache(), DynamicCache()
        (start,) = self.batcher.run([shared], lambda _: self._batch(prefix, group[:1], caches))
        ends = self._read_from(
            shared - 1, group, lambda rows: [prefixes.repeated(cache, rows) for cache in caches]
        )
        return {i: [*map(torch.cat, zip(start, end, strict=True))] for i, end in ends.items()}

    def _read_from(
        self, start: int, positions: list[int], caches: Callable[[int], Sequence[Any]]
    ) -> dict[int, Columns]:
        def work(batch: list[int]) -> list[Columns]:
            at = [positions[i] for i in batch]
            return self._batch([self.rows[i][start:] for i in at], at, caches(len(at)))

        lengths = [len(self.rows[i]) for i in positions]  # The prefix takes memory in each row.
        return dict(zip(positions, self.batcher.run(lengths, work), strict=True))

    def _batch(
        self, rows: Sequence[Sequence[int]], positions: list[int], caches: Sequence[Any]
    ) -> list[Columns]:
        scorer, reference, device = self.scorer, self.reference, self.scorer.device
        # Under causal attention, padding on the right needs no mask.
        inputs, lengths = [row[:-1] for row in rows], [len(row) - 1 for row in rows]
        ids, real = pad(inputs, device), mask(inputs, device)
        targets = pad([row[1:] for row in rows], device)[real][:, None]
        hidden, other = scorer.hidden(ids, caches[0])[real], None
        if reference is not scorer:
            there = reference.device
            other = reference.hidden(ids.to(there), caches[1])[real.to(there)]
        noise = [self._uniform(positions, lengths, r.draws).to(device) for r in self.reductions]

        vocabulary = min(scorer.vocabulary, reference.vocabulary)
        outer, inner = tile_rows(vocabulary, device)
        scratch = torch.empty(2, min(inner, len(hidden)), vocabulary, device=device)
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
                uniform = [u[where] for u in noise]
                tiles.append(self._reduce(logits[part], targets[where], q, uniform, scratch))
        columns = (torch.cat(parts).cpu().double() for parts in zip(*tiles, strict=True))
        return list(zip(*(column.split(lengths) for column in columns), strict=True))

    def _uniform(self, positions: list[int], lengths: list[int], draws: int) -> Tensor:
        pairs = zip(positions, lengths, strict=True)
        rows = [self.rng(i).random((length, draws), np.float32) for i, length in pairs]
        return torch.from_numpy(np.concatenate(rows))

    def _reduce(
        self, z: Tensor, targets: Tensor, q: Tensor | None, noise: list[Tensor], scratch: Tensor
    ) -> list[Tensor]:
        """Moments are of the logits less their maximum, so that one exponential serves for all."""
        weights, product = scratch[:, : len(z)]
        # A rank is the number of better tokens, plus one. Nothing is sorted.
        rank = torch.gt(z, z.gather(1, targets), out=product).sum(1) + 1
        z.sub_(z.amax(1, keepdim=True))
        total = torch.mul(z, math.log2(math.e), out=weights).exp2_().sum(1)  # Quicker than exp.
        top = -total.log()
        own = mean = torch.mul(weights, z, out=product).sum(1) / total
        if q is not None:
            mean = torch.mul(q, z, out=product).sum(1)
        square = product.mul_(z).sum(1) / (total if q is None else 1)
        variance = (square - mean.square()).clamp_min(0)
        logprob = z.gather(1, targets)[:, 0] + top
        columns = [torch.stack([logprob, rank, -(own + top), top, mean + top, variance], 1)]
        if self.reductions:
            logp, q = z + top[:, None], weights / total[:, None] if q is None else q
            columns += [f(logp, q, u) for f, u in zip(self.reductions, noise, strict=True)]
        return columns
