"""Slow runtimes. A method that is handed one makes the same requests as it does of the real one."""

from dataclasses import dataclass, replace

import torch

from detectbench.benchmark.runtime import Completion, Runtime
from detectbench.benchmark.runtime.generation.local import job_seed
from detectbench.benchmark.runtime.models.tokens import Tokens

from plain import Plain, writing


@dataclass
class OneAtATime:
    """Generates with the plain twin and the runtime's seeds, and so gives the same tokens."""

    lm: Plain
    seed = 0
    rng = Runtime.rng

    def __post_init__(self):
        self.tokens = Tokens(self.lm.tokenizer, "twin")

    def count_tokens(self, _, texts):
        return [*map(len, self.tokens.plain(texts))]

    def generate(self, model, requests, sampling, **options):
        found = dict(self.stream(model, requests, sampling, **options))
        return [found[position][-1] for position in range(len(requests))]

    def stream(self, _, requests, sampling, steer=None, retry=None, keep_special=False):
        tries, todo = [[] for _ in requests], list(range(len(requests)))
        limits = [min(r.max_new_tokens or 1 << 30, sampling.max_new_tokens) for r in requests]
        while todo:
            work = [(requests[i], limits[i], len(tries[i])) for i in todo]
            for i, ids in zip(todo, self.write(work, sampling, steer), strict=True):
                text = self.tokens.text(ids, keep_special)
                tries[i].append(Completion(text, len(ids) == limits[i], tuple(ids)))
            todo = [i for i in todo if retry and retry([(i, tries[i])])[0]]
        return enumerate(tries)

    def stops(self, request):
        return [self.tokens.id(request.stop)] if request.stop else []

    def write(self, work, sampling, steer):
        for request, limit, attempt in work:
            prompt = self.tokens.prompt(request.prompt)
            yield writing.generate(
                self.lm,
                prompt,
                replace(sampling, max_new_tokens=limit),
                job_seed(self.seed, prompt, request.draw, attempt),
                request.contrast and self.tokens.prompt(request.contrast),
                lambda first, second, step: steer(first, second, first.new_tensor([step])),
                stop=self.stops(request),
            )


class Stock(OneAtATime):
    """Generates each call's requests as one batch of transformers' own `generate`."""

    def write(self, work, sampling, steer):
        model, tokenizer = self.lm.model, self.lm.tokenizer
        seq2seq, limit = model.config.is_encoder_decoder, max(limit for _, limit, _ in work)
        prompts = {"input_ids": [self.tokens.prompt(request.prompt) for request, _, _ in work]}
        side = "right" if seq2seq else "left"
        batch = tokenizer.pad(prompts, padding_side=side, return_tensors="pt").to(model.device)
        ends = [[*self.stops(request), tokenizer.eos_token_id][0] for request, _, _ in work]
        last, fixed = torch.tensor(ends, device=model.device), bool(sampling.min_new_tokens)
        rows = model.generate(
            **batch,
            **vars(sampling) | {"max_new_tokens": limit, "min_new_tokens": limit * fixed},
            do_sample=True,
            stopping_criteria=[] if fixed else [lambda ids, _, **__: ids[:, -1] == last],
        )
        start = 1 if seq2seq else batch.input_ids.shape[1]
        for row, end in zip(rows[:, start:].tolist(), ends, strict=True):
            stops = (i for i, token in enumerate(row) if token in (end, tokenizer.eos_token_id))
            yield row if fixed else row[: next(stops, limit)]
