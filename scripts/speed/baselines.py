"""Slow runtimes. A method that is handed one makes the same requests as it does of the real one."""

from dataclasses import dataclass, replace
from inspect import signature

import numpy as np
import torch
import transformers as hf
from torch.nn.functional import pad

from detectbench.benchmark.runtime import Completion, Runtime, Sampling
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

    def stream(self, _, requests, sampling, steer=None, retry=None, until=None, keep_special=False):
        assert until is None, "a baseline writes each reply to its end"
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


class Contrast(hf.LogitsProcessor):
    """Feeds each new token to a second batch of prompts, and steers by their logits."""

    def __init__(self, model, batch, steer):
        self.model, self.steer, self.step = model, steer, 0
        self.unread, self.mask = batch.input_ids, batch.attention_mask
        self.name = "cache" if "cache" in signature(model.forward).parameters else "past_key_values"
        self.cache = hf.DynamicCache()

    def __call__(self, ids, logits):
        if self.step:
            self.unread, self.mask = ids[:, -1:], pad(self.mask, (0, 1), value=1)
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -self.unread.shape[1] :]
        second = self.model(
            self.unread,
            attention_mask=self.mask,
            position_ids=positions,
            logits_to_keep=1,
            **{self.name: self.cache},
        ).logits[:, -1]
        self.step += 1
        return self.steer(logits, second.float(), ids.new_full((len(ids),), self.step - 1))


class SeededDraw(hf.LogitsProcessor):
    """Leaves only the token that the runtime would draw of the top k, so both do the same work."""

    def __init__(self, seeds, top_k):
        self.noise, self.top_k = [*map(np.random.default_rng, seeds)], top_k
        self.among = None

    def note(self, _, logits):
        self.among = logits.topk(self.top_k).indices.sort().values
        return logits

    def __call__(self, _, logits):
        weights = logits.gather(1, self.among).softmax(1).cpu().numpy()
        drawn = self.among.new_tensor([*map(writing.race, weights, self.noise)])
        return torch.full_like(logits, -torch.inf).scatter_(
            1, self.among.gather(1, drawn[:, None]), 0
        )


@dataclass
class Stock(OneAtATime):
    """Generates each call's requests as one batch of transformers' own `generate`."""

    seeded: bool = False

    def padded(self, prompts):
        side = "right" if self.lm.model.config.is_encoder_decoder else "left"
        rows = {"input_ids": [*map(self.tokens.prompt, prompts)]}
        batch = self.lm.tokenizer.pad(rows, padding_side=side, return_tensors="pt")
        return batch.to(self.lm.model.device)

    def processors(self, work, sampling, steer):
        """`generate` would apply its own penalty before a contrast, so all are given in order."""
        found = []
        if steer:
            found.append(
                Contrast(self.lm.model, self.padded(r.contrast for r, _, _ in work), steer)
            )
        if sampling.repetition_penalty != 1:
            found.append(hf.RepetitionPenaltyLogitsProcessor(sampling.repetition_penalty))
        if sampling.temperature != 1:
            found.append(hf.TemperatureLogitsWarper(sampling.temperature))
        filters = [hf.TopKLogitsWarper(sampling.top_k)] if sampling.top_k else []
        filters += [hf.TopPLogitsWarper(sampling.top_p)] if sampling.top_p < 1 else []
        if not self.seeded:
            return found + filters
        seeds = [job_seed(self.seed, self.tokens.prompt(r.prompt), r.draw, n) for r, _, n in work]
        draw = SeededDraw(seeds, sampling.top_k)
        return [*found, draw.note, *filters, draw]

    def write(self, work, sampling, steer):
        model, eos = self.lm.model, self.lm.tokenizer.eos_token_id
        batch, limits = self.padded(r.prompt for r, _, _ in work), [limit for _, limit, _ in work]
        start = 1 if model.config.is_encoder_decoder else batch.input_ids.shape[1]
        ends = [[*self.stops(request), eos][0] for request, _, _ in work]
        last, most = torch.tensor([ends, limits], device=model.device)
        fixed = bool(sampling.min_new_tokens)

        def stop(ids, _, **__):
            return (ids[:, -1] == last) | (ids.shape[1] - start >= most)

        rows = model.generate(
            **batch,
            **vars(Sampling(max(limits), min_new_tokens=max(limits) * fixed)),
            do_sample=not self.seeded,
            logits_processor=self.processors(work, sampling, steer),
            stopping_criteria=[] if fixed else [stop],
        )
        for row, end, limit in zip(rows[:, start:].tolist(), ends, limits, strict=True):
            stops = (i for i, token in enumerate(row) if token in (end, eos))
            yield row if fixed else row[: min(limit, next(stops, limit))]
