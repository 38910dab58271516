"""A sample of the reference figures, on real models. scripts/reproduce.py does them all."""

import random

import pytest

import detectbench
from detectbench import Runtime
from detectbench.benchmark.config import build as methods
from detectbench.benchmark.config import compose
from detectbench.benchmark.plugins.calls import silent
from detectbench.benchmark.quality.gate import Gate

from gate.damage import KINDS
from helpers import first_try
from plain import Plain, scoring, writing
from reproduce import NEWLINES
from tiny import TEXTS

pytestmark = pytest.mark.real
# From the authors' functions: likelihood, LogRank, entropy, Fast-DetectGPT, RoBERTa, and doubled.
XSUM = {
    ("original", 0): (-3.19509, -1.73671, 3.23500, 0.25135, -8.67621, -8.55826),
    ("original", 77): (-3.73574, -2.08692, 3.63121, -0.59838, -8.67771, -8.61947),
    ("sampled", 0): (-2.14807, -1.02203, 2.71262, 3.85340, 5.47043, 5.56244),
    ("sampled", 77): (-2.71023, -1.42122, 3.24623, 3.06648, -3.42452, -3.59501),
    ("paraphrased", 1): (-3.37682, -1.81449, 3.46937, 0.46968, -6.96296, -7.83910),
    ("paraphrased", 77): (-4.48942, -2.63838, 4.24654, -0.88107, -8.55847, -7.96197),
}


@pytest.fixture(scope="module")
def rt(device):
    return Runtime(device, "float32")


def built(group, name, *changes):
    (job,) = compose.jobs([f"{group}={name}", *(f"{group}.{name}.{c}" for c in changes)])
    return methods.build(job, group, name).plugin


@pytest.mark.parametrize(
    ("column", "name", "sign", "changes"),
    [
        (0, "likelihood", 1, []),
        (1, "logrank", 1, []),
        (2, "entropy", -1, []),
        (3, "fast_detectgpt", 1, []),
        (4, "roberta", 1, []),
        (5, "roberta", 1, ["double_special_tokens=true"]),
    ],
)
def test_scores_match_the_authors(rt, xsum, column, name, sign, changes):
    found = built("detector", name, *changes).score([xsum[kind][i] for kind, i in XSUM], rt)
    assert found == pytest.approx([sign * row[column] for row in XSUM.values()], abs=0.002)


def test_a_near_tie_keeps_its_rank(rt, xsum):
    # A token beats the next by 3e-5, at a logit of -118. Float64 agrees with the reference.
    found = built("detector", "logrank").score([xsum["paraphrased"][65]], rt)
    assert found == pytest.approx([-1.37762], abs=0.002)


def test_barts_loss_matches_tocsins_authors(rt, xsum):
    pairs = [(xsum["paraphrased"][i], xsum["sampled"][i]) for i in range(3)]
    found = rt.seq2seq_loss(built("detector", "tocsin").model, pairs)
    assert found == pytest.approx([3.98302, 3.77610, 3.23125], abs=0.002)


def test_newlines_alone_separate_the_published_data(data_dir):
    words = "dataset=[xsum,squad,longqa]", "attack=none", "detector=newlines"
    results = detectbench.run(*words, f"data_dir={data_dir}", progress=False)
    assert {r["dataset"]: round(100 * r["tpr_at_5"], 2) for r in results.rows()} == NEWLINES
    assert "SHORTCUT in xsum: one surface feature, newlines" in results.table()


def test_the_other_source_models(data_dir):
    words = "dataset=[xsum_gpt4,xsum_gemini]", "attack=none", "detector=newlines"
    results = detectbench.run(*words, f"data_dir={data_dir}", progress=False)
    assert [(row["n_human"], row["n_machine"]) for row in results.rows()] == [
        (150, 150),
        (131, 131),
    ]


def test_gpt2_in_bfloat16_stays_close(device):
    detector = built("detector", "likelihood")
    lm = Plain.load(Runtime().hub.fetch(detector.model))
    found = detector.score([text := TEXTS[0][:120]], Runtime(device, "bfloat16"))
    assert found == pytest.approx([scoring.likelihood(lm, text)], abs=0.03)


def test_copa_with_a_real_model_gives_its_twins_tokens(rt):
    attack = built("attack", "copa", "model=${models.instruct}", "sampling.max_new_tokens=16")
    lm, texts = Plain.load(rt.hub.fetch(attack.model)), [TEXTS[0][:90], TEXTS[1][:200]]
    found = rt.generate(
        attack.model, attack.requests(texts, rt), attack.sampling, steer=attack.steer
    )
    assert [list(r.tokens) for r in found] == [
        writing.copa(lm, attack, t, first_try) for t in texts
    ]


def test_dippers_decoding_with_t5_small(rt):
    small = "model=${models.mask_filler}", "tokenizer=${models.mask_filler}"
    attack = built("attack", "dipper", *small, "sampling.max_new_tokens=20")
    lm, expected = Plain.load(rt.hub.fetch(attack.model), "AutoModelForSeq2SeqLM"), []
    for window in "We met. They came. It rained.", "All went home.":
        ids = lm.tokenizer(
            " ".join(["lexical = 40, order = 40", *expected, f"<sent> {window} </sent>"])
        ).input_ids
        tokens = writing.generate(lm, ids, attack.sampling, first_try(ids))
        expected.append(rt.tokens(attack.tokenizer).text(tokens).strip())
    (found,) = attack.rewrite(["We met. They came.\nIt rained. All went home."], rt)
    assert found.text == " ".join(expected)
    assert len(found.text) > 10


def test_t5_small_fills_the_masks_even_beside_special_tokens(rt):
    text = TEXTS[0].replace(" the ", " <extra_id_0> </s> ", 1)
    (copies,) = built("detector", "detectgpt", "perturber.count=4").perturber([text], rt)
    assert len(set(copies) - {text}) == 4
    assert all(
        len(set(copy.split()) & set(text.split())) > 0.7 * len(set(text.split())) for copy in copies
    )


NEWS = (
    "The harbour of Bergen was closed on Friday after a storm. Winds reached 95 miles an hour and "
    "damaged 40 boats. The coastguard in Oslo said that every sailor was safe. Fishermen have "
    "asked the government for help, because their insurance is too small. Repairs will start in "
    "March and will take 6 weeks. Ferries will use a smaller pier until the work is done."
)


def verdicts(rt, originals, rewrites):
    (job,) = compose.jobs([])
    gate = methods.instantiate(job, job["quality"], "quality", Gate)
    return [
        q.invalid for q in gate.measure(list(zip(originals, rewrites, strict=True)), rt, silent)
    ]


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        ("every claim negated", "contradicts"),
        ("first 45% alone", "leaves out a part"),
        ("sentences reversed", "out of order"),
        ("names and numbers swapped", "changes facts"),
        ("padded", "adds to the text"),
        ("last 45% of the words shuffled", "not language"),
    ],
)
def test_the_gate_rejects_a_spoilt_text(rt, kind, reason):
    other = "It is easy. Boil the lentils with a bay leaf for half an hour. Drain them well. "
    spoilt = KINDS[kind](NEWS, f"{other}Stir in the oil and serve them warm.", random.Random(0))
    assert verdicts(rt, [NEWS], [spoilt]) == [reason]


def test_the_gate_passes_a_free_rewrite_and_no_other_text(rt):
    rewrite = (
        "A storm shut the harbour at Bergen on Friday. Gusts hit 95 miles an hour, and 40 boats "
        "were damaged. According to the coastguard in Oslo, nobody got hurt. Fishermen are asking "
        "the government to help, since their insurance is too small. Repairs should start in March "
        "and last 6 weeks. Until then, the ferries will sail from a smaller pier."
    )
    assert verdicts(rt, [NEWS] * 2, [rewrite, TEXTS[0] + TEXTS[1][:80]]) == [None, "meaning lost"]


@pytest.mark.parametrize(
    "name",
    ["homoglyph", "zero_width_space", "whitespace", "upper_lower", "article_deletion", "typos"],
)
def test_the_gate_passes_what_a_reader_would_not_notice(rt, xsum, name):
    machine = xsum["sampled"][:2]
    assert verdicts(rt, machine, built("attack", name).rewrite(machine, rt)) == [None] * 2


def test_the_gate_passes_the_published_rewrites(rt, xsum):
    assert verdicts(rt, xsum["sampled"][:8], xsum["paraphrased"][:8]).count(None) >= 7
