"""The gate's effect on the metrics, the matched protocol, and the check for shortcuts."""

import math

import pytest

import detectbench
from detectbench import UserError
from detectbench.benchmark.data.dataset import Dataset
from detectbench.benchmark.data.twins import match, matched
from detectbench.benchmark.quality.judge import _rating
from detectbench.benchmark.quality.similarity import PSP
from detectbench.benchmark.text import normalise
from detectbench.detectors.formatting import Layout

import tiny
from helpers import pairs
from tiny import TEXTS

LENIENT = "quality.similarity.threshold=-1", "quality.max_loss_increase=99"


def marked(texts):
    return [text.count("§") for text in texts]


def marked_data():
    return {"original": TEXTS[:20], "sampled": [f"{text} §" for text in TEXTS[100:120]]}


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [
        (lambda text: " \u200b", "empty"),
        (lambda text: f"I'm sorry, but I can't help with that. {text[:-2]}", "refusal"),
        (lambda text: f"Sure, here is the text: {text[:-2]}", "preamble"),
        (lambda text: f"Hey! Rewritten INPUT is {text[:-2]}", "echoes the prompt"),
        (lambda text: f"Help me rephrase it in human style. {text[:-2]}", "echoes the prompt"),
        (lambda text: text[:60] * 5, "loop"),
        (lambda text: text[:60], "too short"),
        (lambda text: " ".join([text[:-2], *TEXTS[:3]]), "too long"),
    ],
)
def test_an_invalid_rewrite_earns_nothing(bench, rewrite, reason):
    attack = lambda texts: [rewrite(text) for text in texts]  # noqa: E731
    results = bench(*LENIENT, attacks=[attack], detectors=[marked], data=marked_data())
    (row,) = results.rows()
    assert (row["tpr_at_5"], row["tpr_gated_at_5"], row["valid"]) == (0, 1, 0)
    assert {text["invalid"] for text in results.rows("texts")} == {reason}


def test_a_valid_rewrite_earns_its_effect_and_an_unchanged_one_is_counted(bench):
    def half(texts):
        return [text[:-2] if TEXTS.index(text[:-2]) % 2 else text for text in texts]

    (row,) = bench(*LENIENT, attacks=[half], detectors=[marked], data=marked_data()).rows()
    assert (row["tpr_gated_at_5"], row["valid"], row["unchanged"]) == (0.5, 1, 0.5)


def test_rewrites_that_hit_the_token_limit_are_counted(bench):
    (row,) = bench("attack.raidar_a.sampling.max_new_tokens=2", attacks=["raidar_a"]).rows()
    assert row["cut_off"] == 1


def test_the_gate_reads_a_folded_copy_and_detectors_the_raw_text(bench):
    def unusual(texts):
        return [sum(not c.isascii() for c in text) for text in texts]

    for row in bench(attacks=["homoglyph", "zero_width_space"], detectors=[unusual]).rows():
        assert (row["valid"], row["similarity"], row["unchanged"], row["auroc"]) == (1, 1, 0, 1)
    assert normalise(" Ｔhе\u200b  ﬁrst\nline ") == "The first line"


def test_the_judges_ratings_are_read_or_left_out():
    reply = "**Fluency:** 4\nconsistency - 3.5/5"
    assert (_rating(reply, "fluency"), _rating(reply, "consistency")) == (4, 3.5)
    assert str(_rating("Fluency: 10", "fluency")) == "nan"


class Payload:
    def __reduce__(self):
        return open, ("ran", "w")


def test_psp_from_weights_in_the_authors_layout(folder, rt, paths):
    tiny.psp(folder / "good")
    tiny.psp(folder / "bad", optimizer=Payload())
    found = PSP(str(folder / "good")).compare([("CAT dog", "dog sun"), ("cat", "sun")], rt)
    assert found == pytest.approx([0.5**0.5, 0])
    with pytest.raises(UserError, match="P-SP cannot be loaded"):
        PSP(str(folder / "bad")).compare([("cat", "dog")], rt)
    assert not (folder / "ran").exists()
    words = (
        "quality=psp",
        "quality.similarity.weights=good",
        f"quality.language_model={paths['gpt2']}",
        "quality.meaning=null",
    )
    data = {"original": ["a"], "sampled": ["cat dog"]}
    results = detectbench.run(*words, "attack=truncate", "detector=newlines", data=data)
    assert next(results.rows())["similarity"] == pytest.approx(0.5**0.5)


def test_matching_cuts_to_the_shortest_valid_text(bench):
    def attack(texts):
        return ["" if text.startswith("x") else "m  n\no" for text in texts]

    data = {"original": ["a b\nc d e", "f g h"], "sampled": ["i j k l", "x\ny z w v"]}
    results = bench(
        *LENIENT, "protocol=matched", attacks=[attack], detectors=["newlines"], data=data
    )
    (cell,) = results.cells
    assert cell.texts("human") == ["a b c", "f g h"]
    assert cell.texts("original") == ["i j k", "x y z"]
    assert cell.texts("attacked") == ["m n o", ""]
    assert cell.texts("rewrite") == ["m  n\no", ""]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["我们走吧。", "天黑了，\n\n大家都回家了。"], ["我们走吧。", "天黑了，大"]),
        (["これは GPU です", "ありがとうございます"], ["これはGPUです", "ありがとうござい"]),
        (["ฝนตก", "วันนี้อากาศดีมาก"], ["ฝนตก", "วันน"]),
        (["Rain is 雨 here too", "It is wet now"], ["Rain is 雨 here", "It is wet now"]),
        (["비가 많이 옵니다", "날씨가 좋습니다"], ["비가 많이", "날씨가 좋습니다"]),
    ],
)
def test_matching_in_any_script(texts, expected):
    assert matched(*texts) == expected
    assert match(Dataset.parallel(texts[:1], texts[1:]), [texts[1:]], [[]])[1] == [expected[1:]]


def test_matching_leaves_out_a_pair_with_a_blank_text(bench):
    data = {"original": ["a b", "\u200b", "c d e"], "sampled": [" ", "f g", "h i"]}
    (cell,) = bench("protocol=matched", detectors=["newlines"], data=data).cells
    assert [cell.texts(kind) for kind in ("human", "rewrite")] == [["c d"], ["h i"]]
    shown, _ = match(Dataset.parallel(*data.values()), [[]] * 3, [[]] * 3)
    assert shown.notes == ("Matching left out 2 of 3 pairs for having a blank text.",)
    with pytest.raises(UserError, match="nothing to match"):
        bench("protocol=matched", detectors=["newlines"], data={"original": ["a"], "sampled": [""]})


def test_a_shortcut_is_named_and_matching_removes_it(bench):
    data = {"original": TEXTS[:30], "sampled": [t.replace(" ", "\n", 2) for t in TEXTS[100:130]]}
    results = bench("protocol=[as_is,matched]", detectors=["newlines"], data=data)
    assert [(r["protocol"], r["tpr_at_5"]) for r in results.rows()] == [
        ("as_is", 1),
        ("matched", 0),
    ]
    (warning,) = [line for line in results.table().splitlines() if "SHORTCUT" in line]
    assert "in data: one surface feature, newlines, separates the classes" in warning
    assert "data (matched)" in results.table()


def test_a_dataset_without_shortcuts_gets_no_warning(bench):
    assert "SHORTCUT" not in bench(detectors=["newlines"], data=pairs(100)).table()


def test_the_features_of_formatting(rt):
    counts = [9, 2, 1, 1, 1, 2, 2, 1]
    (found,) = Layout()(["Sure, here is it:\n\nOne.Two  *three* “four” , five."], rt)
    assert found == pytest.approx([*map(math.log1p, counts), 1])
