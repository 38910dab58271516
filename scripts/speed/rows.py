"""The rows of the benchmark that `bench.py` runs."""

import time
from dataclasses import dataclass
from functools import partial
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
from speed import batched
from speed.baselines import OneAtATime, Stock
from speed.setups import Setup, conf

FOUR = {
    Likelihood: "likelihood",
    Entropy: "entropy",
    LogRank: "logrank",
    FastDetectGPT: "fast_detectgpt",
}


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


def copa_of(model, sampling):
    """CoPA, for one try of a fixed length."""
    node = conf("attack", "copa")["copa"]
    prompts = {key: text for key, text in node.items() if key.endswith(("_system", "_prompt"))}
    return CoPA(model, None, sampling, **prompts, max_growth=None)


@dataclass
class Bench:
    setup: Setup

    def timed(self, work, texts):
        """Seconds a text, and the results. Nothing is reused from an earlier call.

        A baseline gets our settings of glibc's allocator, and our choice of attention kernels.
        """
        rt = self.setup.rt
        heap.keep(*heap.WORKING)
        rt.cache.forget()
        rt.begin_chunk()
        began = time.perf_counter()
        with inference():
            results = work(texts)
        if rt.device != "cpu":
            torch.cuda.synchronize()
        return (time.perf_counter() - began) / len(texts), results

    def note(self, name, words):
        print(f"| {name} | | | | | | {words} |", flush=True)

    def compare(self, name, fast, plain, careful, turns=1, role="scorer"):
        """Each side is a function and its texts. Returns our median seconds.

        Scores must be close, and anything else the same. `role` names the model whose precision
        limits the scores. It is None if they are sampled, and the careful side then draws its own.
        """
        self.timed(fast[0], [self.setup.texts[-1][:200]])
        for work, _ in (plain, careful) if role else ():  # One step in hundreds needs no warming.
            self.timed(work, [self.setup.texts[-1][:20]])
        runs = [[self.timed(*side) for side in (plain, careful, fast)] for _ in range(turns)]
        slow, stock, quick = (median(took for took, _ in side) for side in zip(*runs, strict=True))
        expected, theirs, found = (results for _, results in runs[0])
        if role:
            self.agreement(f"{name}, batched", expected, theirs[: len(expected)], role)
        note = (
            f"{len(fast[1])} texts, {self.agreement(name, expected, found[: len(expected)], role)}"
        )
        seconds = f"{slow:.3g} | {stock:.3g} | {quick:.3g}"
        print(
            f"| {name} | {seconds} | {slow / quick:.2f}× | {stock / quick:.2f}× | {note} |",
            flush=True,
        )
        return quick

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
        texts = s.texts[: s.scored]

        def compare(name, kinds):
            fast = self.scores(*(kind(s.names["scorer"]) for kind in kinds))
            plain = each(lambda text: [getattr(scoring, FOUR[kind])(lm, text) for kind in kinds])
            formulas = [getattr(batched, FOUR[kind]) for kind in kinds]
            careful = partial(batched.statistics, lm, formulas=formulas)
            sides = (fast, texts), (plain, texts[: s.few * 2]), (careful, texts)
            return self.compare(name, *sides, turns=3)

        compare("LogRank", [LogRank])
        seconds = compare("Fast-DetectGPT", [FastDetectGPT])
        compare("Likelihood, entropy, LogRank and Fast-DetectGPT", FOUR)
        if s.rt.device == "cpu":  # Its rate varies, so limits.py measures it between the turns.
            return
        config, tokens = lm.model.config, s.rt.count_tokens(s.names["scorer"], texts)
        weights = config.n_embd * (12 * config.n_embd * config.n_layer + config.vocab_size)
        rate = matmul_rate(s.matrix, lm.model.device, lm.model.dtype)
        share = 2 * weights * (fmean(tokens) - 1) / rate / seconds
        self.note("Fast-DetectGPT's linear layers", f"{share:.0%} of {rate / 1e9:,.0f} GFLOP/s")

    def binoculars(self):
        s, texts = self.setup, self.setup.texts[: self.setup.scored // 2]
        observer, performer = map(s.plain, roles := ("observer", "performer"))
        fast = self.scores(Binoculars(*(s.names[role] for role in roles)))
        plain = each(lambda text: [scoring.binoculars(observer, performer, text)])
        careful = partial(
            batched.statistics, performer, formulas=[batched.binoculars], observer=observer
        )
        sides = (fast, texts), (plain, texts[: s.few]), (careful, texts)
        self.compare("Binoculars", *sides, turns=3, role="performer")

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
        many, alone = map(min, zip(*turns, strict=True))
        self.note("Eleven detectors", f"{many / alone:.2f}× the time of LogRank")

    def _tocsin(self):
        """The detector, its twin, and the careful one, which takes Fast-DetectGPT's score."""
        s = self.setup
        lm, bart = s.plain("scorer"), s.plain("bart")
        detector = TOCSIN(FastDetectGPT(s.names["scorer"]), s.names["bart"])
        damaged = partial(detector.features.damaged, rt=s.rt)
        return (
            detector,
            lambda text: scoring.tocsin(lm, bart, text, damaged(text)),
            lambda text, base: batched.tocsin(bart, base, text, damaged(text)),
        )

    def tocsin(self):
        s, (detector, plain, on_top) = self.setup, self._tocsin()
        texts = s.texts[: max(s.few, s.scored // 8)]

        def careful(texts):
            bases = batched.statistics(s.plain("scorer"), texts, [batched.fast_detectgpt])
            return [[on_top(text, *base)] for text, base in zip(texts, bases, strict=True)]

        twin = each(lambda text: [plain(text)]), texts[: s.few]
        self.compare("TOCSIN", (self.scores(detector), texts), twin, (careful, texts), turns=3)

    def _attacks(self):
        """CoPA, with one try, and Raidar-A: each on our runtime, as its twin, and in a batch."""
        s, lm, model = self.setup, self.setup.plain("writer"), self.setup.names["writer"]
        copa = copa_of(model, sampling := fixed(s.new_tokens, 1.0, 20, 0.8, 1.05))

        def sides(attack, twin, steer=None):
            def run(rt, texts):
                replies = rt.generate(model, attack.requests(texts, rt), sampling, steer=steer)
                return [list(reply.tokens) for reply in replies]

            plain = each(partial(twin, seed_of=first_try))
            return partial(run, s.rt), plain, partial(run, Stock(lm))

        raidar = RaidarA(model, sampling, max_growth=None)
        return {
            "CoPA, one try": sides(copa, partial(writing.copa, lm, copa), copa.steer),
            "Raidar-A": sides(raidar, partial(writing.raidar_a, lm, sampling)),
        }

    def paraphrase(self):
        texts = self.setup.sources[: self.setup.written]
        for name, sides in self._attacks().items():
            shares = texts, texts[: self.setup.few], texts
            self.compare(name, *zip(sides, shares, strict=True), role=None)

    def _generating(self, name, work, role, texts, fast=None, plain=None):
        """`work(texts, rt)` is each side's, unless `fast` or `plain` is given."""
        lm = self.setup.plain(role)
        fast = fast or partial(work, rt=self.setup.rt)
        plain = partial(plain or work, rt=OneAtATime(lm))
        sides = (fast, texts), (plain, texts[:1]), (partial(work, rt=Stock(lm)), texts)
        self.compare(name, *sides, role=None)

    def detectgpt(self):
        s, lm = self.setup, self.setup.plain("scorer")
        node = conf("detector", "detectgpt")["detectgpt"]["perturber"]
        perturber = Perturber(s.names["filler"], Sampling(**node["sampling"]))
        if not s.trained:
            perturber = AnyFill(s.names["filler"], fixed(s.new_tokens // 5, 1.0, 50))

        def plain(texts, rt):
            groups = zip(texts, perturber(texts, rt), strict=True)
            return [
                [scoring.detectgpt(lm, text, copies)] if copies else [] for text, copies in groups
            ]

        def careful(texts, rt):
            copies = [copy for group in perturber(texts, rt) for copy in group]
            return batched.statistics(lm, texts + copies, [batched.likelihood])

        fast, texts = (
            self.scores(DetectGPT(s.names["scorer"], perturber)),
            s.texts[: max(2, s.written // 8)],
        )
        self._generating("DetectGPT", careful, "filler", texts, fast, plain)

    def dna_gpt(self):
        s = self.setup
        write = Continuations(s.names["writer"], fixed(s.new_tokens, 0.7), 10)
        texts = s.texts[: max(2, s.written // 8)]
        self._generating("DNA-GPT's continuations", write, "writer", texts)
        detector, lm = WhiteBox(s.names["writer"], write.sampling), s.plain("writer")
        others = [split(text)[1] for text in s.texts[-10:]]

        def fast(text):
            own, *rest = detector.likelihoods(split(text)[0], [split(text)[1], *others], s.rt)
            return [own - fmean(rest)]

        sides = (
            each(fast),
            each(lambda text: [scoring.dna_gpt_white_box(lm, *split(text), others)]),
            each(lambda text: [batched.dna_gpt_white_box(lm, *split(text), others)]),
        )
        name = "DNA-GPT's white-box scoring of them"
        self.compare(name, *((side, texts[:2]) for side in sides), role="writer")

    def raidar(self):
        """Its rewrites. The features that it takes from them need no model."""
        s, prompts = self.setup, conf("detector", "raidar")["raidar"]["prompts"]

        def rewrite(texts, rt):
            requests = [Request(Chat.of(f'{p}: "{text}"')) for text in texts for p in prompts]
            replies = iter(rt.generate(s.names["writer"], requests, fixed(s.new_tokens)))
            return [[next(replies).tokens for _ in prompts] for _ in texts]

        texts = s.sources[: max(2, s.written // 8)]
        self._generating("Raidar", rewrite, "writer", texts)

    def grid(self):
        """The main job's work on loaded models. `process.py` times the whole process."""
        s, lm, roberta = self.setup, self.setup.plain("scorer"), self.setup.plain("classifier")
        (tocsin, plain_tocsin, on_top), attacks = self._tocsin(), self._attacks().values()
        classifier = Classifier(s.names["classifier"], 0)
        scores = self.scores(LogRank(s.names["scorer"]), tocsin.base, tocsin, classifier)

        def plain(text):
            one_pass = scoring.logrank(lm, text), scoring.fast_detectgpt(lm, text)
            return *one_pass, plain_tocsin(text), scoring.classifier(roberta, text)

        def careful(texts):
            one_pass = batched.statistics(lm, texts, [batched.logrank, batched.fast_detectgpt])
            rows = zip(texts, one_pass, batched.classifier(roberta, texts), strict=True)
            return [[*both, on_top(text, both[1]), last] for text, both, last in rows]

        def job(side, score):
            """Random tokens are no text, so two more texts are scored in the rewrites' place."""

            def run(texts):
                for attack in attacks:
                    attack[side](texts)
                return score([f"{text} {mark}" for mark in "abcd" for text in texts])[: len(texts)]

            return run

        texts = s.sources[: s.written]
        sides = (job(0, scores), texts), (job(1, each(plain)), texts[:1]), (job(2, careful), texts)
        self.compare("[none, copa, raidar_a] × four detectors", *sides)
