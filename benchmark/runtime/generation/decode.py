"""The decode loop. Finished rows leave the batch, and waiting rows and retries take their place."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile

import numpy as np
import torch
from torch import Tensor

from ...errors import UserError
from ..models.batching import Batcher, inference, out_of_memory, pad
from ..models.hardware import free_memory
from ..models.loading import Loaded
from ..requests import Sampling, Steer
from . import sampling as sampler
from .paired import Paired
from .separate import MOST_ROWS, Separate, shares_slots
from .slots import Ids, Prefilled, Slots, prefill, row_bytes

log = logging.getLogger(__name__)
_GPU_ROUND = 8  # Steps between two looks at the tokens, each of which waits for the device.
_SLACK = 32  # Spare columns, so that the cache is seldom shifted.
_CPU_CACHE_BYTES = 8 << 30
type Rows = Slots | Separate | Paired


@dataclass
class DecodeRow:
    """One text to generate. All of its prompts are fed the same new tokens."""

    index: int
    prompts: tuple[Ids, ...]
    limit: int
    stop: frozenset[int]
    seed: int
    tokens: list[int] = field(default_factory=list)
    cut_off: bool = False
    # Given the tokens and how many are new, the count at which the reply ended, if it has.
    ends: Callable[[list[int], int], int | None] | None = None


# (job, its candidate tokens) for each live job -> the position of the candidate to take
Choose = Callable[[Sequence[tuple[DecodeRow, list[int]]]], Sequence[int]]


class Decoder:
    """Generates for many jobs at once. `submit` may be called while `run` is being read."""

    def __init__(
        self,
        model: Loaded,
        sampling: Sampling,
        batcher: Batcher,
        rows: int,
        steer: Steer | None = None,
        choose: Choose | None = None,
        contrast: Loaded | None = None,
    ) -> None:
        self._model, self._sampling, self._batcher = model, sampling, batcher
        self._readers = model, contrast or model  # Of each of a job's prompts.
        self._rows, self._steer, self._choose = rows, steer, choose
        self._round = 1 if choose or model.device.type == "cpu" else _GPU_ROUND
        self._noise_width = sampler.noise_width(model.vocabulary, sampling)
        self._waiting: deque[DecodeRow] = deque()
        self._live: list[DecodeRow | None] = []
        self._rngs: dict[int, np.random.Generator] = {}
        self._prefilled: dict[tuple[int, Ids], Prefilled] = {}  # By branch and prompt.
        self._slots: Rows | None = None

    def submit(self, job: DecodeRow) -> None:
        """Queue a retry. It goes first, while the states of its prompts are still at hand."""
        self._waiting.appendleft(job)

    def run(self, jobs: Sequence[DecodeRow]) -> Iterator[list[DecodeRow]]:
        """Yield the jobs that finish, round by round."""
        if not jobs:
            return
        self._branches = len(jobs[0].prompts)
        self._waiting.extend(sorted(jobs, key=lambda job: (-len(job.prompts[0]), job.prompts)))
        while self._waiting or any(self._live):
            try:
                with inference():
                    # No local name holds the slots, so that `_halve` frees them.
                    self._slots = self._slots or self._open(jobs)
                    self._admit(self._slots)
                    finished = self._advance(self._slots)
            except (RuntimeError, MemoryError) as error:
                if not out_of_memory(error):
                    raise
                self._halve(error)
                continue
            if finished:
                yield finished

    def _open(self, jobs: Sequence[DecodeRow]) -> Rows:
        model, readers = self._model, self._readers[: self._branches]
        for reader in readers:
            if reader.shares_slots is None:
                reader.shares_slots = shares_slots(reader, self._batcher)
        self._prefill([self._waiting[0]])
        examples = [self._prefilled[key] for key in enumerate(self._waiting[0].prompts)]
        source = max(len(prompt) for job in jobs for prompt in job.prompts)
        steps = max(job.limit for job in jobs)
        columns = max(max(map(len, job.prompts)) + job.limit for job in jobs)
        columns = (steps if model.seq2seq else columns) + self._round + _SLACK
        budget = free_memory(str(model.device)) * 0.6
        if model.device.type == "cpu":
            budget = min(budget, _CPU_CACHE_BYTES)
        most = MOST_ROWS // self._branches
        if all(reader.shares_slots for reader in readers):
            most = int(budget // sum(row_bytes(example, columns, source) for example in examples))
        self._capacity = max(1, min(len(self._waiting), self._rows // self._branches, most))
        self._rows = self._capacity * self._branches
        # Each job's new tokens and then its prompt's. The rest repeats one of those.
        self._seen = torch.zeros(
            self._capacity, steps + self._round + source, dtype=torch.long, device=model.device
        )

        def side(branch: int, rows: int) -> Slots | Separate:
            if not readers[branch].shares_slots:
                return Separate(readers[branch])
            return Slots(readers[branch], examples[branch], rows, columns, source, steps)

        if readers[-1] is model:
            return side(0, self._rows)
        return Paired(side(0, self._capacity), side(1, self._capacity))

    def _halve(self, error: BaseException) -> None:
        """Start the unfinished jobs again in half the rows. Their seeds give the same tokens."""
        if self._rows <= self._branches:
            raise UserError(
                f"out of memory generating one text with {self._model.name}; "
                "try dtype=bfloat16 or a smaller model"
            ) from error
        self._rows //= 2
        log.warning("out of memory; going on with %d rows", self._rows)
        for job in filter(None, self._live):
            job.tokens.clear()
            self._waiting.appendleft(job)
        self._live, self._prefilled, self._slots = [], {}, None

    def _prefill(self, jobs: Sequence[DecodeRow]) -> None:
        for branch in range(self._branches):
            prompts = dict.fromkeys(job.prompts[branch] for job in jobs)
            if new := [prompt for prompt in prompts if (branch, prompt) not in self._prefilled]:
                states = prefill(self._readers[branch], new, self._batcher)
                self._prefilled.update(zip(((branch, p) for p in new), states, strict=True))

    def _admit(self, slots: Rows) -> None:
        live = self._live
        free = self._capacity - sum(job is not None for job in live)
        coming = list(islice(self._waiting, free))
        if free < min(len(self._waiting), self._capacity // 8):  # Prefill in batches that pay.
            coming = list(takewhile(lambda job: (0, job.prompts[0]) in self._prefilled, coming))
        self._prefill(coming)
        for job in coming:
            place = next((i for i, other in enumerate(live) if other is None), len(live))
            for row, key in zip(self._rows_of(place), enumerate(job.prompts), strict=True):
                slots.put(row, self._prefilled[key])
            if self._sampling.repetition_penalty != 1:
                self._seen[place] = self._prefilled[0, job.prompts[0]].token
                if not self._model.seq2seq:
                    self._seen[place, -len(job.prompts[0]) :] = torch.tensor(job.prompts[0])
            self._rngs[job.index] = np.random.default_rng(job.seed)
            live[place : place + 1] = [self._waiting.popleft()]
        self._close_gaps(slots)
        if coming:
            wanted = [*filter(None, live), *islice(self._waiting, 8)]
            self._prefilled = {
                key: self._prefilled[key]
                for job in wanted
                for key in enumerate(job.prompts)
                if key in self._prefilled
            }

    def _close_gaps(self, slots: Rows) -> None:
        live = self._live
        while gaps := [place for place, job in enumerate(live) if job is None]:
            if (last := live.pop()) is not None:
                for row, to in zip(self._rows_of(len(live)), self._rows_of(gaps[0]), strict=True):
                    slots.move(row, to)
                self._seen[gaps[0]] = self._seen[len(live)]
                live[gaps[0]] = last

    def _rows_of(self, place: int) -> range:
        return range(place * self._branches, (place + 1) * self._branches)

    def _advance(self, slots: Rows) -> list[DecodeRow]:
        jobs, device = [job for job in self._live if job is not None], self._model.device
        steps = min(self._round, max(job.limit - len(job.tokens) for job in jobs))
        shape = (steps, self._noise_width)
        noise = np.stack([self._rngs[job.index].standard_exponential(shape) for job in jobs], 1)
        race = torch.from_numpy(noise.astype(np.float32)).clamp_min_(1e-30).to(device)
        done = torch.tensor([len(job.tokens) for job in jobs], device=device)
        stops = None
        if self._sampling.min_new_tokens and jobs[0].stop:
            width = max(len(job.stop) for job in jobs)
            stops = pad([(sorted(job.stop) * width)[:width] for job in jobs], device)
        feed = [
            job.tokens[-1] if job.tokens else self._prefilled[key].token
            for job in jobs
            for key in enumerate(job.prompts)
        ]
        tokens = torch.tensor(feed, device=device)
        slots.begin(steps)
        new = []
        for step in range(steps):
            logits = slots.step(tokens).view(len(jobs), self._branches, -1)
            new.append(self._pick(jobs, logits, done + step, stops, race[step]))
            tokens = new[-1][:, None].expand(-1, self._branches).flatten()

        finished = []
        for place, (job, row) in enumerate(zip(jobs, torch.stack(new, 1).tolist(), strict=True)):
            room = job.limit - len(job.tokens)
            kept = next((i for i, token in enumerate(row) if token in job.stop), steps)
            job.tokens += (added := row[: min(kept, room)])
            job.cut_off = kept >= room
            if job.ends and (end := job.ends(job.tokens, len(added))) is not None:
                job.tokens, job.cut_off, kept = job.tokens[:end], False, 0
            if kept < steps or job.cut_off:
                finished.append(job)
                self._live[place] = None
                del self._rngs[job.index]
                for slot in self._rows_of(place):
                    slots.free(slot)
        return finished

    def _pick(
        self,
        jobs: list[DecodeRow],
        branches: Tensor,
        done: Tensor,
        stops: Tensor | None,
        race: Tensor,
    ) -> Tensor:
        sampling, seen = self._sampling, self._seen[: len(jobs)]
        logits = branches[:, 0]
        if self._steer:
            logits = self._steer(logits, branches[:, 1], done)
        if sampling.repetition_penalty != 1:
            logits = sampler.penalise(logits, seen, sampling.repetition_penalty)
        if stops is not None:
            early = (done < sampling.min_new_tokens)[:, None]
            logits.scatter_(1, stops, logits.gather(1, stops).masked_fill(early, -1e30))
        p, tokens = sampler.candidates(logits, sampling)
        if self._choose:
            ids = (
                torch.arange(p.shape[1], device=p.device).expand_as(p) if tokens is None else tokens
            )
            best = p.argsort(dim=1, descending=True, stable=True)
            options = [
                t[order[row[order] > 0]].tolist()
                for t, row, order in zip(ids, p, best, strict=True)
            ]
            picks = self._choose(list(zip(jobs, options, strict=True)))
            chosen = torch.tensor(
                [o[i] for o, i in zip(options, picks, strict=True)], device=p.device
            )
        else:
            chosen = sampler.draw(p, race)
            chosen = chosen if tokens is None else tokens.gather(1, chosen[:, None])[:, 0]
        if sampling.repetition_penalty != 1:
            seen.scatter_(1, done[:, None], chosen[:, None])
        return chosen
