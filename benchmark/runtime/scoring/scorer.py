"""The runtime's verbs that read texts."""

__lazy_modules__ = ["torch", f"{__package__}.encoders"]

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from torch import Tensor

from ...errors import UserError
from ..models.pool import ModelPool
from ..requests import Special
from .encoders import classify, classify_pairs, encode, fill, seq2seq_loss
from .passes import Passes, States


@dataclass
class Scorer:
    pool: ModelPool
    passes: Passes

    def token_spans(self, model: str, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The characters that each token of `token_stats` covers."""
        return [spans[1:] for spans in self.pool.tokens(model).spans(texts)] if texts else []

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
        loaded = self.pool.load(model, "pooled" if mean_pool else "classifier")
        tokens, more = self.pool.tokens(model), wraps - 1
        limit = min(max_tokens, loaded.context) - more * (len(tokens.head) + len(tokens.tail))
        rows = [
            tokens.head * more + row + tokens.tail * more for row in self._rows(model, texts, limit)
        ]
        return self._batched(rows, lambda batch: classify(loaded, batch))

    def classify_pairs(
        self,
        model: str,
        pairs: Sequence[tuple[str, str]],
        max_tokens: int = 512,
        needs: Sequence[str] = (),
    ) -> list[dict[str, float]]:
        """The probability of each of a classifier's labels, in lower case, for each pair.

        A model that lacks one of the labels in `needs` is refused.
        """
        if not pairs:
            return []
        loaded = self.pool.load(model, "classifier")
        labels = [label.lower() for _, label in sorted(loaded.config.id2label.items())]
        if not set(needs) <= set(labels):
            raise UserError(
                f"{model} has the labels {', '.join(labels)}; name a model that has "
                + " and ".join(needs)
            )
        distinct = list(dict.fromkeys(pairs))
        rows = self.pool.tokens(model).paired(distinct, min(max_tokens, loaded.context))
        logits = self.pool.batcher.run(
            [len(first) + len(second) for first, second in rows],
            lambda at: classify_pairs(loaded, [rows[i] for i in at]),
        )
        by_pair = dict(zip(distinct, logits, strict=True))
        return [dict(zip(labels, by_pair[p].softmax(0).tolist(), strict=True)) for p in pairs]

    def encode(
        self, model: str, texts: Sequence[str], max_tokens: int = 512, layer: int | None = None
    ) -> list[Tensor]:
        """An encoder's hidden state for every token of each text: the last, or after `layer`."""
        found = self.passes.states(States(model, layer, max_tokens), texts)
        loaded = self.pool.causal(model) or self.pool.load(model, "encoder")
        rows = self._rows(model, texts, min(max_tokens, loaded.context))
        rest = {text: row for text, row in zip(texts, rows, strict=True) if text not in found}
        read = self._batched(
            [*rest.values()], lambda b: [s.cpu() for s in encode(loaded, b, layer)]
        )
        found.update(zip(rest, read, strict=True))
        return [found[text][: len(row)] for text, row in zip(texts, rows, strict=True)]

    def embed(self, model: str, texts: Sequence[str], window: int = 256) -> list[Tensor]:
        """The mean token vector of each whole text, read in equal windows of at most `window`."""
        loaded, tokens = self.pool.load(model, "encoder"), self.pool.tokens(model)
        room = min(window, loaded.context) - len(tokens.head) - len(tokens.tail)
        distinct = list(dict.fromkeys(texts))
        owners, rows = [], []
        for text, ids in zip(distinct, tokens.plain(distinct), strict=True):
            for part in np.array_split(np.array(ids, dtype=int), max(1, -(-len(ids) // room))):
                owners.append(text)
                rows.append(tokens.head + part.tolist() + tokens.tail)
        means = self._batched(rows, lambda b: [s.mean(0).cpu() for s in encode(loaded, b)])
        parts = defaultdict(list)
        for text, mean in zip(owners, means, strict=True):
            parts[text].append(mean)
        return [sum(parts[text][1:], parts[text][0]) / len(parts[text]) for text in texts]

    def fill_mask(
        self, model: str, gaps: Sequence[tuple[str, str]], top: int
    ) -> list[list[tuple[str, float]]]:
        """The likeliest tokens between each `(before, after)`, with their probabilities."""
        loaded, tokens = self.pool.load(model, "masked"), self.pool.tokens(model)
        gap = tokens.id(Special(tokens.hf.mask_token))
        # With relative positions there is no end to the context, but the far text adds nothing.
        window = min(loaded.context, getattr(loaded.config, "max_position_embeddings", 512))
        side = (window - len(tokens.head) - len(tokens.tail) - 1) // 2
        sides = (tokens.plain([pair[i] for pair in gaps]) for i in (0, 1))
        rows = [
            [*tokens.head, *before[-side:], gap, *after[:side], *tokens.tail]
            for before, after in zip(*sides, strict=True)
        ]
        best = self._batched(rows, lambda batch: fill(loaded, batch, gap, top))
        return [[(tokens.text([i]).strip(), p) for i, p in zip(*row, strict=True)] for row in best]

    def seq2seq_loss(
        self, model: str, pairs: Sequence[tuple[str, str]], max_tokens: int = 1024
    ) -> list[float]:
        """The mean token loss of each `(source, target)`. Identical pairs are run once."""
        loaded = self.pool.load(model, "language")
        if not loaded.seq2seq:
            raise UserError(f"{model} is not a sequence-to-sequence model")
        distinct = list(dict.fromkeys(pairs))
        limit = min(max_tokens, loaded.context)
        sources, targets = (self._rows(model, [p[i] for p in distinct], limit) for i in (0, 1))
        losses = self.pool.batcher.run(
            [max(len(s), len(t)) for s, t in zip(sources, targets, strict=True)],
            lambda at: seq2seq_loss(loaded, [sources[i] for i in at], [targets[i] for i in at]),
        )
        by_pair = dict(zip(distinct, losses, strict=True))
        return [by_pair[pair] for pair in pairs]

    def _batched[T](
        self, rows: list[list[int]], work: Callable[[list[list[int]]], Sequence[T]]
    ) -> list[T]:
        return self.pool.batcher.run(
            [len(row) for row in rows], lambda at: work([rows[i] for i in at])
        )

    def _rows(self, model: str, texts: Sequence[str], limit: int) -> list[list[int]]:
        rows, truncated = self.pool.tokens(model).wrapped(texts, limit)
        self.pool.meter.mark_truncated(compress(texts, truncated))
        return rows
