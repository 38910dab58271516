"""The rows of the benchmark that `bench.py` runs."""

import time
from dataclasses import dataclass
from statistics import fmean, median

import torch

from detectbench.attacks.copa import CoPA
from detectbench.attacks.raidar_a import RaidarA
from detectbench.benchmark.runtime import Chat, Request, Sampling
from detectbench.benchmark.runtime.models import heap
from detectbench.benchmark.runtime.models.batching import inference
from detectbench.detectors.ada_detectgpt import AdaDetectGPT
from detectbench.detectors.binoculars import Binoculars
from detectbench.detectors.classifier import Classifier
from detectbench.detectors.detectgpt import DetectGPT
from detectbench.detectors.dna_detectllm import DNADetectLLM
from detectbench.detectors.dna_gpt import Continuations, WhiteBox, split
from detectbench.detectors.entropy import Entropy
from detectbench.detectors.fast_detectgpt import FastDetectGPT
from detectbench.detectors.gltr import GLTR
from detectbench.detectors.lastde import Lastde
from detectbench.detectors.likelihood import Likelihood
from detectbench.detectors.logrank import LogRank
from detectbench.detectors.lrr import LRR
from detectbench.detectors.rank import Rank
from detectbench.detectors.shared.perturbations import Perturber
from detectbench.detectors.tocsin import TOCSIN

from helpers import first_try
from plain import scoring, writing
from speed.baselines import OneAtATime, Stock
from speed.setups import Setup, conf

FOUR = {
    Likelihood: scoring.likelihood,
    Entropy: scoring.entropy,
    LogRank: scoring.logrank,
    FastDetectGPT: scoring.fast_detectgpt,
}
# The seconds of the authors' own functions, on two EPYC cores where gpt2's products took 0.334.
AUTHORS = {Likelihood: 0.575, Entropy: 0.626, LogRank: 1.018, FastDetectGPT: 0.608}


class AnyFill(Perturber):
    """Random weights write no sentinels, so the gaps take a token of the reply each."""

    @staticmethod
    def filled(stretches, reply, cut_off):
        return f" {reply[:4]} ".join(stretches)


def matmul_rate(size, device="cpu", dtype=torch.float32):
    """The best FLOP/s of torch's own product of large square matrices."""
    a, took = torch.randn(size, size, dtype=dtype, device=device), []
    for _ in range(6):
        began = time.perf_counter()
        [a @ a for _ in range(3)][-1][0, 0].item()
        took.append(time.perf_counter() - began)
    return 3 * 2 * size**3 / min(took)


def each(work):
    return lambda texts: [*map(work, texts)]


def fixed(tokens, *settings):
    return Sampling(tokens, *settings, min_new_tokens=tokens)


@dataclass
class Bench:
    setup: Setup

    def timed(self, work, texts, ours=True):
        """Seconds a text, and the results. Nothing is reused from an earlier call.

        The runtime tunes glibc's allocator for the whole process. A baseline gets the most that
        glibc would keep for it in a process of its own. It gets our choice of attention kernels.
        """
        rt = self.setup.rt
        heap.keep(*(heap.WORKING if ours else heap.IDLE))
        rt.cache.forget()
        rt.begin_chunk()
        began = time.perf_counter()
        with inference():
            results = work(texts)
        if rt.device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - began) / len(texts), results

    def show(self, name, plain, fast, note=""):
        print(f"| {name} | {plain:.3g} | {fast:.3g} | {plain / fast:.2f}× | {note} |", flush=True)

    def compare(self, name, fast, plain, texts, few, turns=1, role="scorer"):
        """Each side's median seconds. Scores must be close, and anything else the same.

        `role` names the model whose precision limits the scores, and is None if they are sampled.
        """
        self.timed(fast, [self.setup.texts[-1][:200]])
        if role:  # A twin that samples takes hundreds of steps, so its first counts for nothing.
            self.timed(plain, [self.setup.texts[-1][:20]])
        runs = [
            (self.timed(plain, texts[:few], False), self.timed(fast, texts)) for _ in range(turns)
        ]
        slow, quick = (median(took for took, _ in side) for side in zip(*runs, strict=True))
        (_, expected), (_, found) = runs[0]
        note = self.agreement(name, expected, found[:few], role)
        self.show(name, slow, quick, f"{len(texts)} texts, {note}")
        return slow, quick

    def agreement(self, name, expected, found, role):
        if isinstance(expected[0][0], float):
            found, expected = torch.tensor(found), torch.tensor(expected)
            gap = ((found - expected).abs() / expected.abs().clamp(min=1)).max().item()
            if role or self.setup.exact:
                assert gap < self.setup.tolerance(role or "scorer"), f"{name}: a gap of {gap}"
            return f"scores within {gap:.0e}"
        assert found == expected or not self.setup.exact, f"{name}: the tokens differ"
        return "same tokens" if found == expected else "other tokens"

    def scores(self, *detectors):
        rt = self.setup.rt
        return lambda texts: list(zip(*(d.score(texts, rt) for d in detectors), strict=True))

    def scoring(self):
        s, lm = self.setup, self.setup.plain("scorer")
        texts, few = s.texts[: s.scored], s.few * 2

        def compare(name, kinds):
            fast = self.scores(*(kind(s.names["scorer"]) for kind in kinds))
            plain = each(lambda text: [FOUR[kind](lm, text) for kind in kinds])
            return self.compare(name, fast, plain, texts, few, turns=3)[1]

        compare("LogRank", [LogRank])
        seconds = compare("Fast-DetectGPT", [FastDetectGPT])
        compare("Likelihood, entropy, LogRank and Fast-DetectGPT", FOUR)
        config, tokens = lm.model.config, s.rt.count_tokens(s.names["scorer"], texts)
        weights = config.n_embd * (12 * config.n_embd * config.n_layer + config.vocab_size)
        rate = matmul_rate(s.matrix, lm.model.device, lm.model.dtype)
        floor = 2 * weights * (fmean(tokens) - 1) / rate
        self.show("Their matrix products alone", floor, seconds, f"at {rate / 1e9:,.0f} GFLOP/s")
        for kind, twin in FOUR.items() if s.trained else ():
            took = self.timed(each(lambda text, twin=twin: twin(lm, text)), texts[:few], False)[0]
            note = f"the authors' code took {AUTHORS[kind]} s, or {AUTHORS[kind] / 0.334:.2f}×"
            self.show(f"{kind.__name__}'s twin against those products", took, floor, note)

    def sharing(self):
        """What ten more statistic-based detectors add to one."""
        s, rt, model = self.setup, self.setup.rt, self.setup.names["scorer"]
        s.plain("scorer")
        kinds = Likelihood, Rank, Entropy, LRR, GLTR, FastDetectGPT, Lastde
        more = [*(kind(model) for kind in kinds), Binoculars(model, model)]
        more.append(DNADetectLLM(model, model))
        ada, one = AdaDetectGPT(model), self.scores(LogRank(model))

        def eleven(texts):
            rt.expect(ada.needs, texts)
            return one(texts), self.scores(*more)(texts), ada.features(texts, rt)

        self.timed(eleven, s.texts[-1:])
        turns = [
            [self.timed(f, s.texts[: s.scored // 8 + 1])[0] for f in (eleven, one)] for _ in "..."
        ]
        least = map(min, zip(*turns, strict=True))
        self.show("Eleven detectors' time against LogRank's", *least, "lower is better")

    def _tocsin(self):
        s = self.setup
        lm, bart = s.plain("scorer"), s.plain("bart")
        detector = TOCSIN(FastDetectGPT(s.names["scorer"]), s.names["bart"])
        damaged = detector.features.damaged
        return detector, lambda text: scoring.tocsin(lm, bart, text, damaged(text, s.rt))

    def tocsin(self):
        s, (detector, plain) = self.setup, self._tocsin()
        texts = s.texts[: max(s.few, s.scored // 8)]
        self.compare("TOCSIN", self.scores(detector), each(lambda t: [plain(t)]), texts, s.few, 3)

    def _attacks(self):
        """CoPA, with one try, and Raidar-A: each on a runtime, and as its twin."""
        s, lm, model = self.setup, self.setup.plain("writer"), self.setup.names["writer"]
        sampling, node = fixed(s.new_tokens, 1.0, 20, 0.8, 1.05), conf("attack", "copa")["copa"]
        prompts = {key: text for key, text in node.items() if key.endswith(("_system", "_prompt"))}
        copa = CoPA(model, None, sampling, **prompts, max_growth=None)

        def on_runtime(attack, steer=None):
            def run(texts, rt=s.rt):
                replies = rt.generate(model, attack.requests(texts, rt), sampling, steer=steer)
                return [list(reply.tokens) for reply in replies]

            return run

        raidar = RaidarA(model, sampling, max_growth=None)
        return (
            (on_runtime(copa, copa.steer), each(lambda t: writing.copa(lm, copa, t, first_try))),
            (on_runtime(raidar), each(lambda t: writing.raidar_a(lm, sampling, t, first_try))),
        )

    def paraphrase(self):
        s, (copa, raidar) = self.setup, self._attacks()
        texts, stock = s.sources[: s.written], Stock(s.plain("writer"))
        both = self.compare("CoPA, one try", *copa, texts, s.few, role=None)[1]
        one = self.compare("Raidar-A", *raidar, texts, s.few, role=None)[1]
        slow = self.timed(lambda texts: raidar[0](texts, stock), texts, False)[0]
        self.show("Raidar-A against stock batched `generate`", slow, one)
        self.show("CoPA's time against Raidar-A's", both, one, "lower is better")

    def _generating(self, name, fast, plain, role, texts):
        """Against the twin, and against stock `generate` on each text's requests together."""
        lm = self.setup.plain(role)
        alone, stock = OneAtATime(lm), Stock(lm)
        quick = self.compare(name, fast, each(lambda t: plain(t, alone)), texts, 1, role=None)[1]
        slow = self.timed(each(lambda text: plain(text, stock)), texts[:2], False)[0]
        self.show(f"{name} against stock `generate`, a batch to a text", slow, quick)

    def detectgpt(self):
        s, lm = self.setup, self.setup.plain("scorer")
        node = conf("detector", "detectgpt")["detectgpt"]["perturber"]
        perturber = Perturber(s.names["filler"], Sampling(**node["sampling"]))
        if not s.trained:
            perturber = AnyFill(s.names["filler"], fixed(s.new_tokens // 5, 1.0, 50))

        def plain(text, rt):
            copies = perturber([text], rt)[0]
            return [scoring.detectgpt(lm, text, copies)] if copies else []

        fast = self.scores(DetectGPT(s.names["scorer"], perturber))
        self._generating("DetectGPT", fast, plain, "filler", s.texts[: max(2, s.written // 8)])

    def dna_gpt(self):
        s, lm, model = self.setup, self.setup.plain("writer"), self.setup.names["writer"]
        write = Continuations(model, fixed(s.new_tokens, 0.7), 10)
        texts = s.texts[: max(2, s.written // 8)]
        self._generating(
            "DNA-GPT's continuations",
            lambda texts: write(texts, s.rt),
            lambda text, rt: write([text], rt)[0],
            "writer",
            texts,
        )
        detector, others = WhiteBox(model, write.sampling), [split(t)[1] for t in s.texts[-10:]]

        def fast(text):
            own, *rest = detector.likelihoods(split(text)[0], [split(text)[1], *others], s.rt)
            return [own - fmean(rest)]

        plain = each(lambda text: [scoring.dna_gpt_white_box(lm, *split(text), others)])
        name = "DNA-GPT's white-box scoring of them"
        self.compare(name, each(fast), plain, texts[:2], 1, role="writer")

    def raidar(self):
        """Its rewrites. The features that it takes from them need no model."""
        s, prompts = self.setup, conf("detector", "raidar")["raidar"]["prompts"]

        def rewrite(texts, rt=s.rt):
            requests = [Request(Chat.of(f'{p}: "{text}"')) for text in texts for p in prompts]
            replies = iter(rt.generate(s.names["writer"], requests, fixed(s.new_tokens)))
            return [[next(replies).tokens for _ in prompts] for _ in texts]

        texts = s.sources[: max(2, s.written // 8)]
        self._generating("Raidar", rewrite, lambda t, rt: rewrite([t], rt)[0], "writer", texts)

    def grid(self):
        """The main job's work on loaded models. `process.py` times the whole process."""
        s, lm, roberta = self.setup, self.setup.plain("scorer"), self.setup.plain("classifier")
        (tocsin, plain_tocsin), attacks = self._tocsin(), self._attacks()
        classifier = Classifier(s.names["classifier"], 0)
        scores = self.scores(LogRank(s.names["scorer"]), tocsin.base, tocsin, classifier)

        def plain_scores(text):
            one_pass = scoring.logrank(lm, text), scoring.fast_detectgpt(lm, text)
            return *one_pass, plain_tocsin(text), scoring.classifier(roberta, text)

        def job(side, score):
            """Random tokens are no text, so two more texts are scored in the rewrites' place."""

            def run(texts):
                for attack in attacks:
                    attack[side](texts)
                return score([f"{text} {mark}" for mark in "abcd" for text in texts])[: len(texts)]

            return run

        name, texts = "[none, copa, raidar_a] × four detectors", s.sources[: s.written]
        self.compare(name, job(0, scores), job(1, each(plain_scores)), texts, 1)
