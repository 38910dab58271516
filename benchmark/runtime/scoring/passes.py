"""Decides which passes of language models are run, so that each model reads each text once.

A request is met from memory, or else from the disk, or else by a pass. That pass also does what
the chunk's other detectors are expected to ask of the same tokens.
"""

from __future__ import annotations

__lazy_modules__ = ["torch", f"{__package__}.stats"]

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ...errors import UserError
from ...storage.arrays import Kept
from ..models.pool import ModelPool
from ..requests import Pass, Reduction, TokenStats
from .saved import Saved
from .stats import Reader, View

_MOST_STATES = 4  # Layers whose states are held for a whole chunk, until they are asked for.
type Rows = dict[str, tuple[list[int], bool]]  # Each text's tokens, and whether they were cut.


@dataclass(frozen=True)
class States:
    """What `encode` asks of a model."""

    model: str
    layer: int | None
    max_tokens: int


type Ask = Pass | States


@dataclass
class Passes:
    pool: ModelPool
    saved: Saved
    rng: Callable[[str, str], np.random.Generator]

    def __post_init__(self) -> None:
        self._saving = True
        self._chunk: set[str] = set()
        self._asked: dict[Ask, set[str]] = {}
        self.begin_chunk()

    def begin_chunk(self, texts: Iterable[str] = ()) -> None:
        """Forget the last chunk's statistics, and note the texts of the next.

        What was asked of the whole last chunk is expected again, so a plugin need not declare it.
        """
        again = [ask for ask, asked in self._asked.items() if self._chunk and asked >= self._chunk]
        surplus = [ask for ask in again if isinstance(ask, States)][_MOST_STATES:]
        self._chunk, self._asked = set(texts), defaultdict(set)
        self._expected: dict[Ask, set[str]] = {}
        self.expect([ask for ask in again if ask not in surplus], self._chunk)
        self._stats: dict[object, dict[str, Kept]] = defaultdict(dict)
        self._extra: dict[object, dict[Reduction, Any]] = defaultdict(dict)
        self._states: dict[States, dict[str, tuple[Any, float]]] = defaultdict(dict)

    def expect(self, asks: Iterable[Ask], texts: Collection[str]) -> None:
        """Note what will be asked of some of the chunk's texts."""
        for ask in asks if texts else ():
            self._expected.setdefault(ask, set()).update(texts)

    @contextmanager
    def unsaved(self) -> Iterator[None]:
        """Inside, token statistics are kept on disk only for the chunk's own texts."""
        before, self._saving = self._saving, False
        try:
            yield
        finally:
            self._saving = before

    def token_stats(self, model: str | Pass, texts: Sequence[str]) -> list[TokenStats]:
        """Per-token statistics of each text, from a pass that all detectors and runs share."""
        wanted = Pass(model) if isinstance(model, str) else model
        self._asked[wanted].update(self._chunk.intersection(texts))
        self._fill(wanted, texts)
        kept, meter = self._stats[key := self._key(wanted)], self.pool.meter
        meter.per_token = True
        meter.charge(sum(kept[text].seconds for text in set(texts)))
        meter.charge(sum(self._extra[key, t][r][1] for t in set(texts) for r in wanted.reductions))
        meter.mark_truncated(text for text in texts if kept[text].truncated)

        def stats(text: str) -> TokenStats:
            """A copy, so that no detector can change what another reads."""
            fields: Any = torch.from_numpy(kept[text].values.T.astype(np.float64, order="C"))
            extra = {r: self._extra[key, text][r][0].double().clone() for r in wanted.reductions}
            return replace(TokenStats(*fields), extra=extra)

        return [*map(stats, texts)]

    def _reading(self, model: str) -> list[Pass]:
        """The chunk's passes that run this model."""
        resolve = self.pool.resolve
        passes = (ask for ask in {**self._expected, **self._asked} if isinstance(ask, Pass))
        return [each for each in passes if resolve(model) in map(resolve, each.models)]

    def states(self, wanted: States, texts: Sequence[str]) -> dict[str, Any]:
        """The hidden states of those texts that a pass reads anyway."""
        self._asked[wanted].update(own := self._chunk.intersection(texts))
        self.expect([wanted], own)
        for host in self._reading(wanted.model):
            shared = own & self._expected.get(host, set())
            with suppress(Exception):  # The detector that wants that pass will meet its fault.
                self._fill(host, [text for text in texts if text in shared])
        found = {text: self._states[wanted][text] for text in own & self._states[wanted].keys()}
        self.pool.meter.charge(sum(seconds for _, seconds in found.values()))
        return {text: states for text, (states, _) in found.items()}

    def _key(self, wanted: Pass) -> object:
        return *map(self.pool.resolve, wanted.models), wanted.prepend_bos

    def _lacking(self, ask: Ask, texts: Iterable[str]) -> list[str]:
        if isinstance(ask, States):
            return [text for text in texts if text not in self._states[ask]]
        kept, distinct = self._stats[key := self._key(ask)], dict.fromkeys(texts)
        kept |= self.saved.get(ask, [text for text in distinct if text not in kept])
        return [
            text
            for text in distinct
            if text not in kept or any(r not in self._extra[key, text] for r in ask.reductions)
        ]

    def _fill(self, wanted: Pass, texts: Sequence[str]) -> None:
        if not (todo := self._lacking(wanted, texts)):
            return
        others = {
            ask: lacking
            for ask, expected in self._expected.items()
            if ask != wanted and (lacking := self._lacking(ask, (t for t in todo if t in expected)))
        }
        try:
            self._read(wanted, todo, others)
        except Exception:
            if not others:
                raise
            self._expected = {}  # The fault may be another detector's, which will meet it itself.
            self._fill(wanted, texts)

    def _read(self, wanted: Pass, texts: list[str], others: Mapping[Ask, list[str]]) -> None:
        rows, joining = self._rows(wanted, texts), defaultdict[Ask, set[str]](set)
        asks: list[tuple[Ask, list[str]]] = [(wanted, texts), *others.items()]
        for ask, own in asks:
            joining[ask] |= self._alike(wanted, rows, ask, own)
            if isinstance(ask, Pass) and len(set(ask.models)) > 1:
                # With both models' logits at hand, every other pairing of them costs little.
                for each in _pairings(ask):
                    joining[each] |= self._alike(wanted, rows, each, self._lasting(joining[ask]))
        groups = defaultdict(list)
        for text in texts:
            groups[tuple(ask for ask, own in joining.items() if text in own)].append(text)
        for group, own in groups.items():
            self._run(group, {text: rows[text] for text in own})

    def _lasting(self, texts: Iterable[str]) -> list[str]:
        """Those whose statistics go to disk."""
        return [t for t in texts if self.saved.cache.folder and (self._saving or t in self._chunk)]

    def _view(self, wanted: Pass) -> View:
        self.pool.check_pair(*wanted.models)
        scorer, reference = (self.pool.load(model, "language") for model in wanted.models)
        for loaded in scorer, reference:
            if loaded.seq2seq:
                raise UserError(f"{loaded.name} is no causal language model")
        return View(scorer, reference, wanted.reductions)

    def _rows(self, wanted: Pass, texts: list[str]) -> Rows:
        (scorer, reference, _), tokens = self._view(wanted), self.pool.tokens(wanted.model)
        start = [tokens.hf.bos_token_id] if wanted.prepend_bos and not tokens.head else []
        limit = min(self.saved.max_tokens, scorer.context, reference.context) - len(start)
        rows = zip(texts, *tokens.wrapped(texts, limit), strict=True)
        return {text: (start + row, truncated) for text, row, truncated in rows}

    def _alike(self, wanted: Pass, rows: Rows, ask: Ask, texts: list[str]) -> set[str]:
        """The texts for which `ask` alone would get the same as it does in `wanted`'s pass."""
        if ask == wanted:
            return set(texts)
        if isinstance(ask, States):  # A causal model's states do not depend on later tokens.
            if not self._reading(ask.model):
                return set()
            limit = min(ask.max_tokens, self.pool.load(ask.model, "language").context)
            starts = zip(texts, self.pool.tokens(ask.model).wrapped(texts, limit)[0], strict=True)
            return {
                text for text, row in starts if len(row) > 1 and rows[text][0][: len(row)] == row
            }
        if len({min(m.vocabulary for m in self._view(each)[:2]) for each in (wanted, ask)}) > 1:
            return set()
        return {text for text, row in self._rows(ask, texts).items() if row == rows[text]}

    def _run(self, asks: Sequence[Ask], rows: Rows) -> None:
        pool, texts = self.pool, list(rows)
        views = {ask: self._view(ask) for ask in asks if isinstance(ask, Pass)}
        sizes = {model: model.parameters for view in views.values() for model in view[:2]}
        layers = {
            ask: (model, ask.layer)
            for ask in asks
            if isinstance(ask, States) and (model := pool.load(ask.model, "language")) in sizes
        }
        ids, began = [row for row, _ in rows.values()], pool.meter.clock()
        reader = Reader(
            [*views.values()],
            [*layers.values()],
            ids,
            lambda i: self.rng(texts[i], "tokens"),
            pool.batcher,
        )
        with pool.meter.paused():  # Each who asks is charged for its own models and reductions.
            read = reader.read()
            shared = pool.meter.clock() - began - sum(reader.seconds.values())
        each = shared / len(texts) / sum(sizes.values())
        for (text, (_, truncated)), columns in zip(rows.items(), map(iter, read), strict=True):
            for ask, view in views.items():
                seconds, key = each * sum(sizes[m] for m in set(view[:2])), self._key(ask)
                self._stats[key][text] = Kept(next(columns).numpy(), truncated, seconds)
                for r in ask.reductions:
                    self._extra[key, text][r] = next(columns), reader.seconds[r] / len(texts)
            for (states, (model, _)), column in zip(layers.items(), columns, strict=True):
                self._states[states][text] = column, each * sizes[model]
        self._save(list(views), self._lasting(texts))

    def _save(self, passes: Sequence[Pass], texts: Sequence[str]) -> None:
        distinct = {self._key(each): each for each in passes}
        for key, each in distinct.items():
            own = self._key(replace(each, reference=None))
            rows = {text: self._stats[key][text] for text in texts}
            self.saved.put(each, rows, with_own=own != key and own in distinct)


def _pairings(pair: Pass) -> list[Pass]:
    a, b = pair.models
    return [Pass(m, r, prepend_bos=pair.prepend_bos) for m, r in ((a, None), (b, None), (b, a))]
