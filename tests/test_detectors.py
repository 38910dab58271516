"""Each detector's mathematics, against its plain twin or values worked out by hand."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from detectbench import Unscorable, UserError
from detectbench.benchmark.data.surface import NAMES, surface_features
from detectbench.benchmark.runtime.scoring import stats
from detectbench.detectors import dna_gpt, r_detect, raidar
from detectbench.detectors.shared import deep_kernel

from plain import scoring
from tiny import TEXTS

SOME = [TEXTS[0], TEXTS[1][:150], TEXTS[2] + " " + TEXTS[3]]


def close(values, tolerance=2e-4):
    return pytest.approx(list(values), rel=tolerance, abs=tolerance)


@pytest.mark.parametrize(
    "name", ["likelihood", "logrank", "rank", "entropy", "lrr", "fast_detectgpt", "lastde"]
)
def test_one_pass_statistics(method, rt, twin, name):
    expected = (getattr(scoring, name)(twin("gpt2"), text) for text in SOME)
    assert method("detector", name).score(SOME, rt) == close(expected)


def test_gltr(method, rt, twin):
    found = method("detector", "gltr", "top=300").score(SOME, rt)
    assert found == close(scoring.gltr(twin("gpt2"), text, 300) for text in SOME)
    with_start = method("detector", "gltr", "top=300", "prepend_bos=true").score(SOME, rt)
    assert with_start == close(scoring.gltr(twin("gpt2"), "<s>" + text, 300) for text in SOME)


def test_fast_detectgpt_tells_its_scorer_from_its_sampler(method, rt, twin, paths):
    found = method("detector", "fast_detectgpt", f"sampler={paths['base']}").score(SOME, rt)
    assert found == close(scoring.fast_detectgpt(twin("gpt2"), t, twin("base")) for t in SOME)
    assert found != close(scoring.fast_detectgpt(twin("base"), t, twin("gpt2")) for t in SOME)


@pytest.mark.parametrize("name", ["binoculars", "dna_detectllm"])
def test_the_observer_is_told_from_the_performer(method, rt, twin, name):
    found, plain = method("detector", name).score(SOME, rt), getattr(scoring, name)
    assert found == close(plain(twin("base"), twin("instruct"), text) for text in SOME)
    assert found != close(plain(twin("instruct"), twin("base"), text) for text in SOME)


def test_lastde_pp(method, rt, twin):
    def plain(text):
        shape = twin("gpt2").ids(text).shape[1] - 1, 12
        return scoring.lastde_pp(
            twin("gpt2"), text, rt.rng(text, "tokens").random(shape, np.float32)
        )

    found = method("detector", "lastde_pp", "samples=12").score(SOME[:2], rt)
    assert found == close(map(plain, SOME[:2]), 5e-3)


def test_ada_detectgpt(method, rt, twin):
    human, machine = TEXTS[10:14], [text.upper()[:120] for text in TEXTS[20:23]]
    found = method("detector", "ada_detectgpt").fit(human, machine, rt).score(SOME, rt)
    assert found == close(
        (scoring.ada_detectgpt(twin("gpt2"), human, machine, t) for t in SOME), 0.01
    )


def test_the_statistic_based_detectors_share_one_pass(bench, monkeypatch):
    rows, original = [], stats.Reader.read
    monkeypatch.setattr(stats.Reader, "read", lambda r: rows.extend(r.rows) or original(r))
    names = "likelihood logrank rank entropy lrr gltr fast_detectgpt lastde lastde_pp ada_detectgpt"
    assert len(bench(detectors=[*names.split(), "tocsin"]).cells) == 11
    assert len(rows) == 16


# Classifiers


@pytest.mark.parametrize(("name", "index"), [("radar", 0), ("classifier", 1)])
def test_either_class_can_be_the_machines(method, rt, twin, name, index):
    lm, texts = twin("roberta", "AutoModelForSequenceClassification"), [*SOME, " ".join(TEXTS[:9])]
    with rt.meter.truncation() as truncated:
        found = method("detector", name).score(texts, rt)
    assert found == close(scoring.classifier(lm, text, index) for text in texts)
    assert truncated == {texts[-1]}


def test_doubled_special_tokens(method, rt, twin):
    lm = twin("roberta", "AutoModelForSequenceClassification")
    found = method("detector", "roberta", "double_special_tokens=true").score(SOME, rt)
    assert found == close(scoring.classifier(lm, text, doubled=True) for text in SOME)
    assert found != close(scoring.classifier(lm, text) for text in SOME)


def test_a_machine_index_past_the_outputs_is_refused(method, rt):
    with pytest.raises(UserError, match="has 2 outputs"):
        method("detector", "classifier", "machine_index=2").score(SOME, rt)


def test_desklibs_head_on_a_tiny_deberta(method, rt, twin, paths):
    lm, saved = (
        twin("deberta", "AutoModel"),
        load_file(Path(paths["deberta"]) / "model.safetensors"),
    )
    lm.model.load_state_dict({k[6:]: v for k, v in saved.items() if k.startswith("model.")})
    means = (lm.model(lm.ids(text))[0][0].mean(0) for text in SOME)
    expected = ((saved["classifier.weight"] @ m + saved["classifier.bias"]).item() for m in means)
    assert method("detector", "desklib").score(SOME, rt) == close(expected)


# TOCSIN


def test_tocsin(method, rt, twin):
    detector, bart = method("detector", "tocsin"), twin("bart", "AutoModelForSeq2SeqLM")
    copies = [detector.features.damaged(text, rt) for text in SOME]
    expected = (scoring.tocsin(twin("gpt2"), bart, t, c) for t, c in zip(SOME, copies, strict=True))
    assert detector.score(SOME, rt) == close(expected, 1e-3)


def test_tocsin_blanks_its_share_of_the_words(method, rt):
    features = method("detector", "tocsin", "deleted=0.015", "copies=10").features
    words = [f"w{i}" for i in range(200)]
    copies = [copy.split(" ") for copy in features.damaged(" ".join(words), rt)]
    assert len(copies) == 10
    assert all(len(copy) == 200 and 1 <= copy.count("") <= 3 for copy in copies)
    assert set(features.damaged(short := " ".join(words[:66]), rt)) == {short}


def test_tocsin_over_other_bases(method, rt):
    u = method("detector", "tocsin", "base=null").score(SOME, rt)
    for base, sign in ("likelihood", -1), ("lrr", 1):
        alone = method("detector", base).score(SOME, rt)
        expected = np.multiply(alone, np.exp(sign * np.array(u)))
        assert method("detector", "tocsin", f"base={base}").score(SOME, rt) == close(expected)
    assert method("detector", "tocsin", "signed=false").combine(-2.0, 1.0) == -2 * math.e


# Perturbations


@pytest.mark.parametrize("name", ["detectgpt", "npr"])
def test_perturbation_statistics(method, rt, twin, name):
    detector = method("detector", name)
    copies = rt.cached(detector.perturber, SOME)
    assert all(len(set(group) - {text}) == 4 for text, group in zip(SOME, copies, strict=True))
    plain = getattr(scoring, name)
    expected = (plain(twin("gpt2"), text, c) for text, c in zip(SOME, copies, strict=True))
    assert detector.score(SOME, rt) == close(expected, 2e-3)


def test_detectgpt_and_npr_use_one_set_of_perturbations(method):
    assert method("detector", "detectgpt").perturber == method("detector", "npr").perturber


@pytest.mark.parametrize("words", [13, 14, 100, 400])
def test_the_masks_follow_their_rule(method, rt, words):
    perturber, text = method("detector", "detectgpt").perturber, [f"w{i}" for i in range(words)]
    for draw in range(20):
        gaps = perturber.gaps(words, rt.rng("", draw))
        assert len(gaps) == math.floor(0.3 * words / 4)
        assert (np.diff([-3, *gaps, words + 1]) >= 3).all()
        kept = " ".join(
            s for piece in perturber.pieces(" ".join(text), rt.rng("", draw)) for s in piece
        )
        assert kept.split() == [
            w for i, w in enumerate(text) if i not in gaps and i - 1 not in gaps
        ]


def test_fills_go_into_their_gaps(method):
    filled = method("detector", "detectgpt").perturber.filled
    assert filled(["a", "b", ""], "<extra_id_0> x y<extra_id_1> z", False) == "a x y b z"
    assert filled(["a", "b", "c"], "<extra_id_0> x", False) is None
    assert filled(["a", "b", "c"], "<extra_id_1> x<extra_id_0> y", False) is None


def test_a_filler_that_never_fills_is_given_up_on(method, rt):
    detector = method("detector", "detectgpt", "perturber.sampling.max_new_tokens=2")
    assert detector.score(SOME[:1], rt) == [
        Unscorable("the mask filler left most perturbations unfilled")
    ]


# DNA-GPT and Raidar


def test_dna_gpts_overlap_by_hand():
    remainder, continuation = list("abcdefg"), list("xabcdeyz")
    # Two of four 4-grams and one of three 5-grams recur, in a continuation of eight words.
    expected = (4 * math.log(4) * 2 / 4 + 5 * math.log(5) * 1 / 3) / 8
    assert dna_gpt.overlap(remainder, continuation, 4, 25) == pytest.approx(expected)
    assert dna_gpt.overlap(list("aaaaaa"), list("aaaa"), 4, 25) == pytest.approx(math.log(4) / 3)
    assert dna_gpt.words("Running, was the CATS' 2nd-best") == [
        "run",
        "was",
        "the",
        "cat",
        "2nd",
        "best",
    ]
    assert dna_gpt.split("one two three four five") == ("one two", " three four five")


def test_dna_gpt_averages_over_its_continuations(method, rt, monkeypatch):
    monkeypatch.setattr(rt, "cached", lambda step, texts: [[" e f g h", " no match"]])
    found = method("detector", "dna_gpt", "shortest=4").score(["a b c d e f g h"], rt)
    assert found == close([math.log(4) / 2])


def test_dna_gpt_white_box(method, rt, twin):
    detector = method("detector", "dna_gpt_white_box")
    groups = rt.cached(dna_gpt.Continuations(detector.model, detector.sampling, 2), SOME)
    expected = (
        scoring.dna_gpt_white_box(twin("base"), *dna_gpt.split(text), group)
        for text, group in zip(SOME, groups, strict=True)
    )
    assert detector.score(SOME, rt) == close(expected, 1e-3)


def test_raidars_features_by_hand():
    same, other = [1, 3 / 4, 2 / 4, 1 / 4], [3 / 4, 1 / 4, 0, 0]
    mean = [7 / 8, 1 / 2, 1 / 4, 1 / 8]
    found = raidar.edit_features("a b c d", ["a b c d", "A b x d"])
    # Five of seven characters match. The shared words "a b d" are 5 of 7 characters too.
    assert found == close([*mean, *same, *other, *same, 100, 100, 100 * 5 / 7, 100 * 6 / 7])


@pytest.mark.parametrize("classifier", ["logistic", "mlp"])
def test_raidar_gives_graded_scores_that_favour_little_editing(method, rt, monkeypatch, classifier):
    def edits(step, texts):
        kept = [0.8 if TEXTS.index(text) >= 100 else 0.5 for text in texts]
        return [
            raidar.edit_features(t, [t[: int(k * len(t))]])
            for t, k in zip(texts, kept, strict=True)
        ]

    monkeypatch.setattr(rt, "cached", edits)
    fitted = method("detector", "raidar", f"classifier={classifier}").fit(
        TEXTS[:20], TEXTS[100:120], rt
    )
    human, machine = fitted.score(TEXTS[20:30], rt), fitted.score(TEXTS[120:130], rt)
    assert max(human) < 0 < min(machine)
    assert len({*human, *machine}) == 20


# R-Detect


def test_the_relative_test():
    def kernel(a, b):
        return math.exp(-((a - b) ** 2))

    x, y, z = np.random.default_rng(0).normal([[1], [-1], [1]], size=(3, 7))
    matrices = [np.vectorize(kernel)(a[:, None], b) for a, b in ((x, y), (x, z), (y, y), (z, z))]
    assert r_detect.relative_test(*matrices) == pytest.approx(
        scoring.relative_test(kernel, x, y, z)
    )
    assert r_detect.relative_test(*matrices) > 0  # X is drawn as Z, the machine's sample, is.


def test_the_deep_kernel_and_its_training():
    torch.manual_seed(0)
    human, machine = torch.randn(24, 3, 8), torch.randn(24, 3, 8) + 0.4
    kernels = [deep_kernel.train(human, machine, steps, 24, 1e-4, 0) for steps in (0, 15)]
    embedded = [kernel.embed(torch.cat([human, machine])) for kernel in kernels]
    before, after = (k.matrix(e, e) for k, e in zip(kernels, embedded, strict=True))
    phi, h = embedded[0]
    expected = scoring.deep_kernel(phi[0], h[0], phi[30], h[30], 1e-10, 55, 2 * 24 * 30)
    assert before[0, 30] == pytest.approx(expected, rel=1e-4)
    assert deep_kernel.power(torch.tensor(after)) > deep_kernel.power(torch.tensor(before))


def test_r_detect_sides_with_the_nearer_references(method, rt):
    shouted = [text.upper() for text in TEXTS]
    fitted = replace(method("detector", "r_detect"), sentence_tokens=32).fit(
        TEXTS[:20], shouted[20:40], rt
    )
    human, machine = (
        fitted.score([" ".join(texts[i : i + 4]) for i in (50, 60, 70)], rt)
        for texts in (TEXTS, shouted)
    )
    assert max(human) < min(machine)


# Controls and defences


def test_surface_features_by_hand():
    found = dict(zip(NAMES, surface_features(" Yes ,  no;\n(ok).\n"), strict=True))
    assert {name: value for name, value in found.items() if value} == pytest.approx(
        {
            "words": math.log(4),
            "mean word length": 3,
            "newlines": math.log(3),
            "double spaces": math.log(2),
            "spaces before punctuation": math.log(2),
            "space at either end": 1,
            "final punctuation": 1,
            "full stops": 1 / 4,
            "commas": 1 / 4,
            "colons and semicolons": 1 / 4,
            "brackets": 2 / 4,
        }
    )


@pytest.mark.parametrize(
    "attack", ["homoglyph", "zero_width_space", "whitespace", "insert_paragraphs"]
)
def test_normalising_undoes_the_invisible_edits(method, rt, attack):
    edited = method("attack", attack).rewrite(SOME[::2], rt)
    bare, defended = method("detector", "fast_detectgpt"), method("detector", "normalised")
    assert defended.score(edited, rt) == close(bare.score(SOME[::2], rt))
    assert bare.score(edited, rt) != close(bare.score(SOME[::2], rt))
