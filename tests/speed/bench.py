"""Times the fast paths beside their plain twins, in one run, and checks that they agree.

    python tests/speed/bench.py small [ROW ...]   the small preset's real models, in float32
    python tests/speed/bench.py gpu [ROW ...]     random weights shaped as gpt2-xl and Qwen2.5-7B
    python tests/speed/bench.py tiny [ROW ...]    a check of this script

The last two need only torch, transformers and psutil, and download nothing. A twin works one text
at a time, so it is timed on the first few texts. Replies have a fixed length on both sides.
"""

import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1]))

import torch

from detectbench.attacks.copa import CoPA
from detectbench.attacks.raidar_a import RaidarA
from detectbench.benchmark.cache import Cache
from detectbench.benchmark.runtime import Sampling
from detectbench.detectors import dna_gpt
from detectbench.detectors.ada_detectgpt import AdaDetectGPT
from detectbench.detectors.binoculars import Binoculars
from detectbench.detectors.dna_detectllm import DNADetectLLM
from detectbench.detectors.entropy import Entropy
from detectbench.detectors.fast_detectgpt import FastDetectGPT
from detectbench.detectors.gltr import GLTR
from detectbench.detectors.lastde import Lastde
from detectbench.detectors.likelihood import Likelihood
from detectbench.detectors.logrank import LogRank
from detectbench.detectors.lrr import LRR
from detectbench.detectors.rank import Rank
from detectbench.detectors.tocsin import TOCSIN
from speed.setups import SETUPS, Setup

from helpers import first_try
from plain import scoring, writing

FOUR = {
    Likelihood: scoring.likelihood,
    Entropy: scoring.entropy,
    LogRank: scoring.logrank,
    FastDetectGPT: scoring.fast_detectgpt,
}


@dataclass
class Bench:
    setup: Setup

    def timed(self, work, texts):
        """Seconds a text, and the results. Nothing is reused from an earlier call."""
        rt = self.setup.rt
        rt.cache = Cache()
        rt.begin_chunk((), ())
        began = time.perf_counter()
        with torch.inference_mode():
            results = work(texts)
        if rt.device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - began) / len(texts), results

    def show(self, name, plain, fast, note=""):
        print(f"| {name} | {plain:.4f} | {fast:.4f} | {plain / fast:.2f}× | {note} |", flush=True)

    def scores(self, name, fast, plain, count, few):
        texts = self.setup.texts[:count]
        for work in fast, lambda texts: [plain(text) for text in texts]:
            self.timed(work, self.setup.texts[-1:])
        slow, expected = self.timed(lambda texts: [plain(text) for text in texts], texts[:few])
        quick, found = self.timed(fast, texts)
        found, expected = torch.tensor(found[:few]), torch.tensor(expected)
        gap = ((found - expected).abs() / expected.abs().clamp(min=1)).max().item()
        assert gap < self.setup.tolerance, f"{name}: the scores differ by {gap}"
        self.show(name, slow, quick, f"{count} texts, scores within {gap:.0e}")
        return quick

    def scoring(self):
        s, rt, lm = self.setup, self.setup.rt, self.setup.plain("scorer")

        def compare(name, kinds):
            detectors = [kind(s.names["scorer"]) for kind in kinds]
            return self.scores(
                name,
                lambda texts: list(zip(*(d.score(texts, rt) for d in detectors), strict=True)),
                lambda text: [FOUR[kind](lm, text) for kind in kinds],
                s.scored,
                s.few * 2,
            )

        compare("LogRank", [LogRank])
        seconds = compare("Fast-DetectGPT", [FastDetectGPT])
        compare("Likelihood, entropy, LogRank and Fast-DetectGPT", FOUR)
        config, tokens = lm.model.config, rt.count_tokens(s.names["scorer"], s.texts[: s.scored])
        weights = config.n_embd * (12 * config.n_embd * config.n_layer + config.vocab_size)
        a = torch.randn(2 * (size := s.matrix), size, dtype=lm.model.dtype, device=lm.model.device)
        product = min(
            self.timed(lambda _: [a @ a[:size] for _ in range(3)], "...")[0] for _ in "..."
        )
        floor = 2 * weights * (fmean(tokens) - 1) / (rate := 4 * size**3 / product)
        self.show("Its matrix products alone", floor, seconds, f"at {rate / 1e9:,.0f} GFLOP/s")

    def sharing(self):
        """What ten more statistic-based detectors add to one."""
        s, rt, model = self.setup, self.setup.rt, self.setup.names["scorer"]
        more = [
            kind(model) for kind in (Likelihood, Rank, Entropy, LRR, GLTR, FastDetectGPT, Lastde)
        ]
        more += [Binoculars(model, model), DNADetectLLM(model, model)]
        ada = AdaDetectGPT(model)

        def one(texts):
            return LogRank(model).score(texts, rt)

        def eleven(texts):
            rt.begin_chunk(texts, ada.needs)
            return one(texts), [d.score(texts, rt) for d in more], ada.features(texts, rt)

        self.timed(eleven, s.texts[-1:])
        turns = [[self.timed(f, s.texts[: s.scored // 2])[0] for f in (eleven, one)] for _ in "..."]
        self.show(
            "Eleven detectors' time against LogRank's",
            *map(min, zip(*turns, strict=True)),
            "lower is better",
        )

    def tocsin(self):
        s, rt = self.setup, self.setup.rt
        lm, bart = s.plain("scorer"), s.plain("bart")
        detector = TOCSIN(FastDetectGPT(s.names["scorer"]), s.names["bart"])
        self.scores(
            "TOCSIN",
            lambda texts: detector.score(texts, rt),
            lambda text: scoring.tocsin(lm, bart, text, detector.features.damaged(text, rt)),
            max(s.few, s.scored // 8),
            s.few,
        )

    def tokens(self, name, fast, plain, texts):
        self.timed(fast, texts[-1:])
        slow, expected = self.timed(lambda texts: [*map(plain, texts)], texts[: self.setup.few])
        quick, found = self.timed(fast, texts)
        same = sum(a == b for a, b in zip(found, expected, strict=False))
        assert same == len(expected) or not self.setup.exact, f"{name}: the tokens differ"
        self.show(name, slow, quick, f"{len(texts)} texts" + ", same tokens" * self.setup.exact)
        return quick

    def paraphrase(self):
        s, rt, lm, model = (
            self.setup,
            self.setup.rt,
            self.setup.plain("writer"),
            self.setup.names["writer"],
        )
        sampling = Sampling(s.new_tokens, 1.0, 20, 0.8, 1.05, min_new_tokens=s.new_tokens)
        copa = CoPA(model, None, sampling, **s.copa_prompts, max_growth=None)
        raidar, texts = RaidarA(model, sampling, max_growth=None), s.sources[: s.written]

        def fast(attack, steer=None):
            def run(texts):
                replies = rt.generate(model, attack.requests(texts, rt), sampling, steer=steer)
                return [list(reply.tokens) for reply in replies]

            return run

        def stock(texts):
            prompts = {"input_ids": [writing.chat(lm, f"{raidar.prompt} {text}") for text in texts]}
            batch = lm.tokenizer.pad(prompts, padding_side="left", return_tensors="pt")
            return lm.model.generate(**batch.to(lm.model.device), do_sample=True, **vars(sampling))

        writing.copa(lm, replace(copa, sampling=Sampling(2)), texts[-1], first_try)
        both = self.tokens(
            "CoPA", fast(copa, copa.steer), lambda t: writing.copa(lm, copa, t, first_try), texts
        )
        one = self.tokens(
            "Raidar-A", fast(raidar), lambda t: writing.raidar_a(lm, sampling, t, first_try), texts
        )
        self.show("Raidar-A against stock batched `generate`", self.timed(stock, texts)[0], one)
        self.show("CoPA's time against Raidar-A's", both, one, "lower is better")

    def dna_gpt(self):
        s, rt, lm = self.setup, self.setup.rt, self.setup.plain("writer")
        sampling = Sampling(s.new_tokens // 2, 0.7, min_new_tokens=s.new_tokens // 2)
        detector = dna_gpt.BlackBox(s.names["writer"], sampling)

        def plain(text):
            prompt = lm.tokenizer(dna_gpt.split(text)[0]).input_ids
            return [writing.generate(lm, prompt, sampling, k) for k in range(detector.count)]

        def fast(texts):
            return dna_gpt.Continuations(detector.model, sampling, detector.count)(texts, rt)

        self.timed(fast, s.texts[-1:])
        texts = s.texts[: s.written // 4]
        slow, quick = self.timed(lambda t: plain(t[0]), texts[:1])[0], self.timed(fast, texts)[0]
        self.show("DNA-GPT's ten continuations", slow, quick, f"{len(texts)} texts")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SETUPS:
        sys.exit(__doc__)
    bench = Bench(SETUPS[sys.argv[1]]())
    print(bench.setup.describe())
    print("\n| Work | Plain, s/text | Ours, s/text | Ratio | |\n|---|--:|--:|--:|---|")
    for row in sys.argv[2:] or ["scoring", "sharing", "tocsin", "paraphrase", "dna_gpt"]:
        getattr(bench, row)()
