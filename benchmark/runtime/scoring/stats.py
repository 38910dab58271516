"""One pass of some language models over the same rows, reduced to a few numbers per token."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache

from ..models import prefixes
from ..models.batching import Batcher, mask, pad, tile_rows
from ..models.loading import Loaded
from ..requests import Reduction

_BASIC = 6  # The fields of TokenStats before `extra`.
# Their whole state is a key-value cache, so a row can go on from a prefix that was read before.
_RESUMABLE = {"falcon", "gpt2", "gpt_neo", "llama", "mistral", "qwen2", "qwen3"}
# For each view, a row's basic statistics and then each reduction's. Then each layer's states.
Columns = Sequence[Tensor]


class View(NamedTuple):
    scorer: Loaded
    reference: Loaded
    reductions: Sequence[Reduction]


class _Distribution:
    """A model's next tokens. Logits are less their maximum, so one exponential serves for all."""

    def __init__(self, z: Tensor, targets: Tensor, weights: Tensor, product: Tensor) -> None:
        # A rank is the number of better tokens, plus one. Nothing is sorted.
        self.rank = torch.gt(z, z.gather(1, targets), out=product).sum(1) + 1
        self.z, self.product = z.sub_(z.amax(1, keepdim=True)), product
        self.weights = torch.mul(z, math.log2(math.e), out=weights).exp2_()  # Quicker than exp.
        self.total = weights.sum(1)
        self.top = -self.total.log()
        self.logprob = z.gather(1, targets)[:, 0] + self.top
        self.own = self.moments(self)

    def moments(self, reference: Any) -> tuple[Tensor, Tensor]:
        """The mean and variance of the log-probability, for a token drawn from `reference`."""
        mean = torch.mul(reference.weights, self.z, out=self.product).sum(1) / reference.total
        square = self.product.mul_(self.z).sum(1) / reference.total
        return mean + self.top, (square - mean.square()).clamp_min(0)

    def basic(self, reference: Any) -> Tensor:
        moments = self.own if reference is self else self.moments(reference)
        return torch.stack([self.logprob, self.rank, -self.own[0], self.top, *moments], 1)


@dataclass(frozen=True)
class Reader:
    """Each model reads each row once. `rng` gives the generator of the row at a position."""

    views: Sequence[View]
    layers: Sequence[tuple[Loaded, int | None]]  # Of the views' models. None is the last state.
    rows: Sequence[Sequence[int]]
    rng: Callable[[int], np.random.Generator]
    batcher: Batcher
    seconds: dict[Reduction, float] = field(default_factory=lambda: defaultdict(float))

    @cached_property
    def models(self) -> list[Loaded]:
        return list(dict.fromkeys(model for view in self.views for model in view[:2]))

    def read(self) -> list[Columns]:
        """The columns of each row. One with no token to predict has empty ones."""
        real = [i for i, row in enumerate(self.rows) if len(row) > 1]
        columns: dict[int, Columns] = {}
        resumable = {model.config.model_type for model in self.models} <= _RESUMABLE
        draws = any(reduction.draws for view in self.views for reduction in view.reductions)
        if resumable and not draws and not self.layers:
            cost = 2 * self.batcher.overhead
            for shared, group in prefixes.groups([self.rows[i] for i in real], cost):
                columns |= self._read_group([real[i] for i in group], shared)
        rest = [i for i in real if i not in columns]
        columns |= self._read_from(0, rest, lambda _: {})
        basic, other = torch.empty(0, _BASIC), torch.empty(0, 0)
        none = [c for view in self.views for c in (basic, *[other] * len(view.reductions))]
        return [columns.get(i, none + [other] * len(self.layers)) for i in range(len(self.rows))]

    def _read_group(self, group: list[int], shared: int) -> dict[int, Columns]:
        """Rows such as an attack's queries, which differ only after `shared` tokens."""
        prefix, caches = [self.rows[group[0]][:shared]], defaultdict[Loaded, Any](DynamicCache)
        (start,) = self.batcher.run(
            [shared], lambda _: self._batch(prefix, group[:1], {m: caches[m] for m in self.models})
        )
        ends = self._read_from(
            shared - 1, group, lambda n: {m: prefixes.repeated(c, n) for m, c in caches.items()}
        )
        return {i: [*map(torch.cat, zip(start, end, strict=True))] for i, end in ends.items()}

    def _read_from(
        self, start: int, positions: list[int], caches: Callable[[int], Mapping[Loaded, Any]]
    ) -> dict[int, Columns]:
        def work(batch: list[int]) -> list[Columns]:
            at = [positions[i] for i in batch]
            return self._batch([self.rows[i][start:] for i in at], at, caches(len(at)))

        lengths = [len(self.rows[i]) for i in positions]  # The prefix takes memory in each row.
        return dict(zip(positions, self.batcher.run(lengths, work), strict=True))

    def _batch(
        self, rows: Sequence[Sequence[int]], positions: list[int], caches: Mapping[Loaded, Any]
    ) -> list[Columns]:
        # Under causal attention, padding on the right needs no mask.
        device, lengths = self.models[0].device, [len(row) - 1 for row in rows]
        ids, states = pad(rows, device), dict[Loaded, Any]()
        real = mask([row[1:] for row in rows], device).nonzero(as_tuple=True)
        inputs = ids if self.layers else ids[:, :-1]  # The last token predicts nothing.
        for model in self.models:
            with model.recording(
                [n for m, n in self.layers if m is model and n is not None]
            ) as seen:
                last = model.hidden(inputs.to(model.device), caches.get(model))
            states[model] = {**seen, 0: last}
        hidden = {m: states[m][0][tuple(at.to(m.device) for at in real)] for m in self.models}
        draws = {reduction.draws for view in self.views for reduction in view.reductions}
        noise = {n: self._uniform(positions, lengths, n).to(device) for n in draws}
        columns = [c.split(lengths) for c in self._statistics(hidden, ids[:, 1:][real], noise)]
        for model, layer in self.layers:
            whole = zip(states[model][layer or 0].float().cpu(), rows, strict=True)
            columns.append(tuple(state[: len(row)] for state, row in whole))
        return list(zip(*columns, strict=True))

    def _uniform(self, positions: list[int], lengths: list[int], draws: int) -> Tensor:
        pairs = zip(positions, lengths, strict=True)
        rows = [self.rng(i).random((length, draws), np.float32) for i, length in pairs]
        return torch.from_numpy(np.concatenate(rows))

    def _statistics(
        self, hidden: Mapping[Loaded, Tensor], targets: Tensor, noise: Mapping[int, Tensor]
    ) -> list[Tensor]:
        """The full logits are never held: tokens go through the output layers a tile at a time."""
        device, count = targets.device, len(targets)
        vocabulary = min(model.vocabulary for model in hidden)
        outer, inner = tile_rows(vocabulary, device)
        scratch = torch.empty(len(hidden) + 1, min(inner, count), vocabulary, device=device)
        tiles = []
        for start in range(0, count, outer):
            stop = min(start + outer, count)
            logits = {
                m: m.logits(h[start:stop])[:, :vocabulary].to(device) for m, h in hidden.items()
            }
            for at in range(start, stop, inner):
                where = slice(at, min(at + inner, stop))
                product, *weights = scratch[:, : where.stop - at]
                found = {
                    m: _Distribution(z[at - start :][:inner], targets[where, None], w, product)
                    for (m, z), w in zip(logits.items(), weights, strict=True)
                }
                tiles.append(self._reduce(found, {n: u[where] for n, u in noise.items()}))
        return [torch.cat(parts).cpu() for parts in zip(*tiles, strict=True)]

    def _reduce(
        self, found: Mapping[Loaded, _Distribution], noise: Mapping[int, Tensor]
    ) -> list[Tensor]:
        columns, basic = [], {}
        for scorer, reference, reductions in self.views:
            p, q = found[scorer], found[reference]
            if (p, q) not in basic:
                basic[p, q] = p.basic(q)
            columns.append(basic[p, q])
            for f in reductions:
                began = time.perf_counter()
                logp, probabilities = p.z + p.top[:, None], q.weights / q.total[:, None]
                columns.append(f(logp, probabilities, noise[f.draws]))
                self.seconds[f] += time.perf_counter() - began
        return columns
