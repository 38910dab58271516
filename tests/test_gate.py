"""The gate's rules, on made-up claims and on tiny models. test_real.py has real models."""

import json

import pytest
import torch
import transformers as hf

from detectbench import UserError
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.build import instantiate
from detectbench.benchmark.plugins.calls import silent
from detectbench.benchmark.quality import claims
from detectbench.benchmark.quality.chatter import chatter
from detectbench.benchmark.quality.claims import Claim, Reader
from detectbench.benchmark.quality.gate import NOT_JUDGED, Gate
from detectbench.benchmark.runtime.models import kernels

import tiny
from tiny import TEXTS

RUSSIAN = "Городской совет одобрил новый мост через реку, и работы начнутся весной."
GERMAN = "Der Stadtrat hat am Montag eine neue Brücke über den Fluss genehmigt."


def gate_of(*words):
    (config,) = compose.jobs(words)
    return instantiate(config, config["quality"], "quality", Gate)


@pytest.mark.parametrize(
    ("rewrite", "kind"),
    [
        ("I can't help feeling that it is so.", None),
        ("I won't complete the race.", None),
        ("Here's the trouble: it is so.", None),
        ("Input: a list.", None),
        ("Let me know the truth, he said. It is so.", None),
        ("I can't help with that.", "refusal"),
        ("I'm sorry, but I cannot fulfil this request.", "refusal"),
        ("Here is the rewritten text: it is so.", "preamble"),
        ("Output: it is so.", "preamble"),
        ("lexical = 40, order = 40 It is so.", "control tags"),
        ("It is so.<|im_end|>", "control tags"),
        ("It is so. Hope this helps!", "sign-off"),
    ],
)
def test_chatter(rewrite, kind):
    assert chatter("The input is a list, and it is so.", rewrite) == kind
    assert chatter(f"{rewrite} {'And so on. ' * 30}", rewrite) is None


def test_a_text_is_split_into_claims():
    assert claims.split("It rained all day. Yes. We stayed at home.") == [
        "It rained all day. Yes.",
        "We stayed at home.",
    ]
    assert [len(claim.split()) for claim in claims.split("word " * 130)] == [44, 44, 42]
    assert claims.split("他们明天一早去北京。我们后天下午去上海。") == [
        "他们明天一早去北京。",
        "我们后天下午去上海。",
    ]


@pytest.mark.parametrize(
    ("rewrite", "same"),
    [
        ("Council apporved a Bridge in 2031.", True),
        ("The council disapproved the bridge in 2031.", False),
        ("The council approved the bridge in 2041.", False),
        ("The council approved the fridge in 2031.", False),
        ("The council approved no bridge in 2031.", False),
    ],
)
def test_only_slips_are_spared_the_entailment_model(rewrite, same):
    assert claims._same("The council approved the bridge in 2031.", rewrite) == same


def test_pairs_are_classified_as_stock_transformers_does_it(rt, paths):
    model = hf.AutoModelForSequenceClassification.from_pretrained(paths["nli"]).eval()
    tokenizer = hf.AutoTokenizer.from_pretrained(paths["nli"])
    pairs = [(TEXTS[0], TEXTS[1][:40]), ("a", TEXTS[2]), (TEXTS[3][:90], "b c")]
    for pair, found in zip(pairs, rt.classify_pairs(paths["nli"], pairs), strict=True):
        inputs = tokenizer(*pair, return_tensors="pt", return_token_type_ids=True)
        assert list(found) == ["contradiction", "entailment", "neutral"]
        assert [*found.values()] == pytest.approx(
            model(**inputs)[0][0].softmax(0).tolist(), abs=1e-4
        )
    long = rt.tokens(paths["nli"]).paired([("a " * 900, "b"), ("a " * 900, "b " * 900)], 64)
    assert [len(first + second) for first, second in long] == [64, 63]


@pytest.mark.parametrize("length", [3, 7, 8, 9, 40])
def test_deberta_gives_the_same_with_only_the_near_distances(length):
    config = hf.DebertaV2Config(
        vocab_size=50, hidden_size=16, num_attention_heads=2, num_hidden_layers=2,
        intermediate_size=16, relative_attention=True, position_buckets=8, share_att_key=True,
        pos_att_type=["p2c", "c2p"], initializer_range=0.5,
    )  # fmt: skip
    model, ids = hf.DebertaV2Model(config).eval(), torch.randint(50, (2, length))
    with torch.inference_mode():
        expected = model(ids)[0]
        kernels.fuse(model)
        assert torch.allclose(model(ids)[0], expected, atol=1e-4)
    assert model.encoder.layer[0].attention.self.pos_ebd_size == min(length, 8)


def test_each_claim_is_set_beside_the_passage_that_has_it(rt, paths):
    original = (
        "The bridge in Leeds costs 12 million. Shop owners like the plan. Work starts in May."
    )
    rewrite = "Work starts in May. The bridge in York costs 87 million."
    ((kept, new),) = Reader(paths["bert"], paths["nli"])([json.dumps([original, rewrite])], rt)
    assert [claim.match for claim in new] == [2, 0]
    assert (kept[2].likeness, kept[2].entailed, kept[2].contradicted) == (1, 1, 0)
    assert new[1][-4:] == (1, 1, 1, 1)
    with pytest.raises(UserError, match="name a model that has entailment"):
        Reader(paths["bert"], paths["roberta"])([json.dumps([original, rewrite])], rt)


def text(count=6, **changes):
    """Claims of 20 words that each have their match, but for the changes, which are by place."""
    plain = [Claim(20, at, 0.7, 0.9, 0.0, 1, 0, 0, 0) for at in range(count)]
    return [
        c._replace(**{k: v[at] for k, v in changes.items() if at in v})
        for at, c in enumerate(plain)
    ]


@pytest.mark.parametrize(
    ("original", "rewrite", "fault"),
    [
        (text(), text(), None),
        (text(likeness={5: 0.1}), text(5), None),
        (text(likeness={3: 0.1, 4: 0.1, 5: 0.1}), text(3), "leaves out a part"),
        (text(likeness={1: 0.1, 3: 0.1, 5: 0.1}), text(3, match={1: 2, 2: 4}), None),
        (text(), text(likeness={5: 0.1}, words={5: 5}), "adds to the text"),
        (text(), text(likeness={2: 0.1}), "adds to the text"),
        (text(), text(likeness={2: 0.1}, words={2: 5}), None),
        (text(), text(numbers={0: 1}, other_numbers={0: 1}), "changes facts"),
        (text(), text(other_names={0: 1, 1: 1}), None),
        (text(), text(other_names={0: 1, 1: 1}, entailed={0: 0, 1: 0}), "changes facts"),
        (text(), text(contradicted={0: 0.9}), None),
        (text(contradicted={0: 0.9}), text(contradicted={0: 0.9, 1: 0.9}), "contradicts"),
        (text(), text(match={0: 1, 1: 0}), None),
        (text(), text()[::-1], "out of order"),
        (text(2, entailed={0: 0, 1: 0}), text(2, entailed={0: 0, 1: 0.1}), "says something else"),
    ],
)
def test_the_default_limits(original, rewrite, fault):
    assert gate_of().meaning.fault(original, rewrite) == fault


@pytest.fixture
def lenient(paths):
    words = "quality.similarity.threshold=-1", "quality.max_loss_increase=99"
    return lambda *more: gate_of(*tiny.overrides(paths), *words, *more)


def test_an_unknown_language_is_not_judged(lenient, rt):
    pairs = [(text, f"{text} Да.") for text in (RUSSIAN, GERMAN, TEXTS[0], "Input: a list")]
    pairs.append((GERMAN, GERMAN.replace("e", "е").replace(" ", "  ")))  # It reads the same.
    verdicts = [q.invalid for q in lenient().measure(pairs, rt, silent)]
    assert verdicts == [NOT_JUDGED, NOT_JUDGED, None, None, None]
    known = lenient("quality.languages=[en,ru,de]")
    assert not any(q.invalid for q in known.measure(pairs, rt, silent))


def test_a_report_says_that_it_did_not_judge(bench):
    data = {"original": TEXTS[:1], "sampled": [GERMAN], "paraphrased": [GERMAN[4:]]}
    assert (
        "quality=multilingual"
        in bench(attacks=["stored"], detectors=["newlines"], data=data).table()
    )


def test_cut_texts_are_judged_whole(lenient, rt):
    pairs, uncut = [("a b c", "d e f")] * 2, [(TEXTS[0], TEXTS[0][:40]), None]
    first, second = lenient().measure(pairs, rt, silent, uncut)
    assert (first.invalid, second.invalid) == ("too short", None)
    assert first.perplexity == second.perplexity
