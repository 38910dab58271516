"""The attacks that use human texts: mixing takes from them, and polishing rewrites them."""

import re

import pytest
from test_served import server  # noqa: F401

import detectbench
from detectbench import UserError
from detectbench.benchmark.text import sentences

import tiny
from helpers import pairs

LENIENT = "quality.similarity.threshold=-1", "quality.max_loss_increase=99"


def prose(who, document, count):
    return " ".join(f"The {who} wrote line {n} of text {document}." for n in range(count))


def lengths(texts):
    return [*map(len, texts)]


@pytest.mark.parametrize(("count", "taken"), [(3, 0), (4, 1), (11, 2), (40, 5)])
def test_mixing_takes_a_quarter_of_the_sentences_from_the_twin(method, rt, count, taken):
    machine, human = prose("model", 0, count), f"{prose('model', 0, 2)} {prose('person', 0, 5)}"
    mixed = sentences(method("attack", "mixing").mix(machine, human, rt))
    new = [b for a, b in zip(sentences(machine), mixed, strict=True) if a != b]
    assert len(set(new)) == len(new) == taken
    assert all("person" in sentence and sentence in human for sentence in new)


def test_a_run_mixes_each_text_with_its_own_twin_and_judges_no_meaning(bench):
    data = {
        "text": [prose(who, n, 8) for n in range(6) for who in ("person", "model")][1:],
        "label": (["human", "machine"] * 6)[1:],
        "document": [n // 2 for n in range(1, 12)],
    }
    words = "quality.similarity.threshold=1", "quality.max_loss_increase=99"
    results = bench(*words, attacks=["mixing", "truncate"], detectors=[lengths], data=data)
    mixing, truncate = results.cells
    assert (mixing.summary.quality.valid.value, truncate.summary.quality.valid.value) == (1, 0)
    assert mixing.summary.dataset.n_uncovered == 1
    for n, text in enumerate(mixing.texts("rewrite"), 1):
        assert re.findall(r"person wrote line \d of text (\d)", text) == [str(n)] * 2
    assert "the gate does not judge its meaning" in results.summary()


def test_mixing_passes_the_check_that_plugins_get():
    assert detectbench.check("mixing", attack=True).passed


def test_mixing_needs_twins(bench):
    data = {"text": tiny.TEXTS[:4], "label": ["human", "machine"] * 2}
    with pytest.raises(UserError, match="no machine text of data has a human twin"):
        bench(attacks=["mixing"], data=data)


class Pads:
    """Makes every other human text longer, and wrecks each fifth."""

    rewrites_humans = True

    def rewrite(self, texts, rt):
        numbers = [tiny.TEXTS.index(text) for text in texts]
        pad = " And so we must all go on, as we have always done."
        return [(t + pad * (n % 2)) * bool(n % 5) for t, n in zip(texts, numbers, strict=True)]


def test_polishing_gives_the_share_flagged_at_the_unpolished_threshold(bench):
    results = bench(*LENIENT, attacks=["none", Pads], detectors=[lengths], data=pairs(40))
    human = pairs(40)["original"]
    polished = [new or old for old, new in zip(human, Pads().rewrite(human, None), strict=True)]
    flagged = sum(len(text) > sorted(lengths(human))[-3] for text in polished) / 40
    clean, row = results.rows()
    assert row["fpr_Pads_at_5"] == flagged > 2 * row["fpr_at_5"]
    assert (row["valid"], row["tpr_at_5"]) == (0.8, clean["tpr_at_5"])
    assert [r["text"] for r in results.rows("texts") if r["attack"] == "Pads"] == polished
    tprs, flags, *_ = results.summary().split("\n\n")
    assert "Pads" not in tprs
    assert re.search(rf"data +Pads +40 +{100 * flagged:.2f} \[", flags)
    assert "Pads validly rewrote 32 of 40 human texts, at a median edit distance" in results.table()
    assert [standing.worst_attack for standing in results.ranking()] == ["none"]
    assert detectbench.load("results").table() == results.table()


@pytest.mark.parametrize("attacks", [[Pads], ["whitespace", Pads]])
def test_every_report_takes_polished_texts(bench, cli, attacks):
    bench(*LENIENT, attacks=attacks, detectors=[lengths, "shortcut"], data=pairs(20))
    for words in "--details", "--scores", "--texts", "--plot a.png", "--held-out 0.5":
        assert cli("report", "results", *words.split()).status == 0
    others = "report results --examples a.html", "leaderboard results --out site"
    for words in *others, "ratings results --out a.csv", "compare results detector":
        done = cli(*words.split())
        assert done.status == 0 or (len(attacks) == 1 and done.refusal()), done.err


def test_attack_limit_samples_the_human_texts_of_unpaired_data_too(bench):
    data = {"text": tiny.TEXTS[:30], "label": ["human"] * 20 + ["machine"] * 10}
    (cell,) = bench(*LENIENT, "attack_limit=5", attacks=[Pads], data=data).cells
    assert (cell.summary.dataset.n_apart, cell.summary.attack.settings["attack_limit"]) == (5, 5)


def test_polish_sends_its_authors_prompt(bench, server):  # noqa: F811
    words = "attack.polish.model=openai:m", "attack.polish.degree=minor"
    bench(*words, attacks=["polish"], detectors=["shortcut"])
    turns = sorted(body["messages"][1]["content"] for body in server.bodies)
    assert [turn.partition("text:\n")[2] for turn in turns] == sorted(
        f'"{text}"' for text in pairs(8)["original"]
    )
    assert turns[0].startswith("Polish the given original text below with minor polishing. The")


def test_what_polishing_cannot_do_is_refused(bench, paths):
    with pytest.raises(UserError, match="use protocol=as_is"):
        bench("protocol=matched", attacks=["polish"])
    with pytest.raises(UserError, match="rewrites no machine text"):
        bench("train_attack=polish", detectors=["shortcut"])
    with pytest.raises(UserError, match="a suite cannot hold"):
        detectbench.freeze("a.suite.json", *tiny.overrides(paths, ["polish"]), data=pairs(4))
