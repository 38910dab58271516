"""Requests to a local model: prompts become jobs of the decode loop, and jobs become text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ...storage.hashes import digest
from ...text import THINKING
from ..models.batching import Batcher
from ..models.loading import Loaded
from ..models.tokens import Tokens
from ..requests import Completion, Guide, Request, Retry, Sampling, Steer, Until
from .decode import Decoder, DecodeRow


def job_seed(seed: int, prompt: Sequence[int], draw: int, attempt: int) -> int:
    """What a job's noise depends on. Batch neighbours, order and device are not part of it."""
    return int(digest([seed, list(prompt), draw, attempt]), 16)


@dataclass(frozen=True)
class Local:
    model: Loaded
    contrast: Loaded  # It reads the contrast prompts, and may be the same model.
    tokens: Tokens
    batcher: Batcher
    rows: int
    seed: int

    def stream(
        self,
        requests: Sequence[Request],
        sampling: Sampling,
        steer: Steer | None,
        guide: Guide | None,
        retry: Retry | None,
        until: Until | None,
        keep_special: bool,
    ) -> Iterator[tuple[int, list[Completion]]]:
        def choose(live: Sequence[tuple[DecodeRow, list[int]]]) -> Sequence[int]:
            assert guide is not None
            text = self.tokens.text
            return guide([(job.index, [text([*job.tokens, t]) for t in ts]) for job, ts in live])

        jobs = [self._job(index, request, sampling) for index, request in enumerate(requests)]
        for job in jobs:
            job.ends = until and partial(self._end, partial(until, job.index))
            if job.limit < 1 or not job.prompts[0]:  # The prompt fills the context, or is empty.
                yield job.index, [Completion("", cut_off=job.limit < 1)]
        chooser = choose if guide else None
        decoder = Decoder(
            self.model, sampling, self.batcher, self.rows, steer, chooser, self.contrast
        )
        tries: list[list[Completion]] = [[] for _ in requests]
        for finished in decoder.run([job for job in jobs if job.limit >= 1 and job.prompts[0]]):
            for job in finished:
                text = self.tokens.text(job.tokens, keep_special)
                # Some templates open a reasoning model's thinking, which must not pass for a reply.
                if self.tokens.text(job.prompts[0][-8:], True).rstrip().endswith(THINKING):
                    text = THINKING + text
                tries[job.index].append(Completion(text, job.cut_off, tuple(job.tokens)))
            done = [(job.index, tries[job.index]) for job in finished]
            for job, again in zip(
                finished, retry(done) if retry else [False] * len(done), strict=True
            ):
                if again:
                    draw, attempt = requests[job.index].draw, len(tries[job.index])
                    seed = job_seed(self.seed, job.prompts[0], draw, attempt)
                    decoder.submit(replace(job, seed=seed, tokens=[]))
                else:
                    yield job.index, tries[job.index]

    def _end(self, over: Callable[[str], bool], tokens: list[int], new: int) -> int | None:
        """The fewest tokens at which a reply is over, however many came in the last round."""
        if not new or not over(self.tokens.text(tokens)):
            return None
        earlier = range(len(tokens) - new + 1, len(tokens))
        return next((n for n in earlier if over(self.tokens.text(tokens[:n]))), len(tokens))

    def _job(self, index: int, request: Request, sampling: Sampling) -> DecodeRow:
        given = [request.prompt] if request.contrast is None else [request.prompt, request.contrast]
        prompts = tuple(tuple(self.tokens.prompt(prompt)) for prompt in given)
        limit = min(sampling.max_new_tokens, request.max_new_tokens or sampling.max_new_tokens)
        if not self.model.seq2seq:
            readers = zip((self.model, self.contrast), prompts, strict=False)
            limit = min(limit, *(reader.context - len(prompt) for reader, prompt in readers))
        # Which tokens end a reply is a fact about the checkpoint, not a sampling choice.
        ends = self.model.hf.generation_config.eos_token_id
        stop = {*(ends if isinstance(ends, list) else [ends]), self.tokens.hf.eos_token_id}
        if request.stop:
            stop.add(self.tokens.id(request.stop))
        seed = job_seed(self.seed, prompts[0], request.draw, 0)
        return DecodeRow(index, prompts, limit, frozenset(stop - {None}), seed)
