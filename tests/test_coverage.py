"""Attacks that cover only some documents, texts that stand apart, and suites that hold them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

import detectbench
from detectbench import UserError
from detectbench.benchmark.data.dataset import Dataset, Row
from detectbench.benchmark.results import suite

import tiny
from tiny import TEXTS

LENIENT = "quality.similarity.threshold=-1", "quality.max_loss_increase=99"
ATTACKS = ["none", "dipper_published", "humanizer"]


def number(texts):
    return [float(text.split()[-1]) for text in texts]


@dataclass(frozen=True)
class Numbered:
    """Each text ends with its score. The human ones have 0 to 39, so the threshold at 5% is 37."""

    path: None  # It stands in for the default dataset, and so has that one's setting.

    def load(self, data_dir, rt):
        def row(at, score, **more):
            return Row(f"t{at}", f"{TEXTS[at]} {score}", f"d{at % 100}", **more)

        machine = [
            row(100 + i, 50 if i < 30 else 0, tags={"generator": f"g{i % 2}"}) for i in range(40)
        ]
        for i in range(20, 40):  # Half of these were caught, and Dipper hides half of those.
            hidden = f"{TEXTS[100 + i]} {50 if i < 25 else 1}"
            machine[i] = replace(machine[i], rewrites={"dipper": hidden})
        for i in range(5):
            machine[i] = replace(machine[i], rewrites={"humanizer": f"{TEXTS[100 + i]} 2"})
        apart = [row(50 + i, 99 if i < 3 else 37, domain="learners") for i in range(10)]
        return Dataset([row(i, i) for i in range(40)], machine, apart=apart)


@pytest.fixture
def words(paths):
    def own(*attacks):
        source = "dataset.sotu._target_=test_coverage.Numbered"
        return *tiny.overrides(paths, attacks or ATTACKS), source, *LENIENT, "fpr=[0.05]"

    return own


def by_attack(results, *names):
    return {row["attack"]: [row.get(name) for name in names] for row in results.rows()}


def test_an_attack_is_measured_against_its_own_documents_at_one_threshold(words):
    results = detectbench.run(*words(), detectors=[number])
    names = "n_human", "n_machine", "tpr_clean_at_5", "tpr_at_5", "drop_at_5", "fpr_at_5"
    assert by_attack(results, *names) == {
        "none": [40, 40, 0.75, 0.75, 0, 0.05],
        "dipper_published": [40, 20, 0.5, 0.25, 0.25, 0.05],
        "humanizer": [40, 5, 1, 0, 1, 0.05],
    }
    assert "sotu has 40 human and 40 machine texts" in results.table()
    assert results.table().startswith("TPR before and after each attack")
    compared = {(c.first.attack, c.second.attack): c.difference for c in results.compare("attack")}
    assert {pair[1]: d.estimate for pair, d in compared.items()} == {
        "dipper_published": 0.25,
        "humanizer": 1,
    }


def test_texts_apart_set_no_threshold_and_have_their_own_rate(words, folder):
    detectbench.run(*words(), detectors=[number])
    results = detectbench.load("results")
    assert by_attack(results, "fpr_learners_at_5")["none"] == [0.3]
    assert "learners     10  30.00" in results.table()
    scores = [row for row in results.rows("scores") if row["attack"] == "none"]
    assert [row["label"] for row in scores] == ["human"] * 40 + ["machine"] * 40 + ["apart"] * 10
    assert [row["generator"] for row in scores[39:42]] == [None, "g0", "g1"]
    assert len(list(results.rows("texts"))) == 65
    results.examples("page.html")
    results.rating_sheet("sheet.csv")
    assert TEXTS[50][:40] not in (folder / "sheet.csv").read_text()


def test_attack_limit_keeps_every_human_text_and_grows_by_nesting(words):
    def covered(limit):
        results = detectbench.run(
            *words("none", "whitespace"), f"attack_limit={limit}", detectors=[number]
        )
        assert by_attack(results, "n_human", "n_machine") == {
            "none": [40, 40],
            "whitespace": [40, limit],
        }
        return {row["id"] for row in results.rows("texts") if row["attack"] == "whitespace"}

    assert covered(5) < covered(12)
    assert len(detectbench.load("results").cells) == 3


def test_matching_keeps_every_human_text(words):
    results = detectbench.run(*words(), "protocol=matched", "detector=newlines")
    assert by_attack(results, "n_human", "n_machine")["humanizer"] == [40, 5]


def test_a_detector_that_learns_has_the_same_folds_under_every_attack(words):
    results = detectbench.run(*words(), "detector=shortcut", "train_attack=[dipper_published]")
    human = {tuple(cell.samples.raw.human) for cell in results.cells}
    assert len(human) == 1
    assert not any(cell.summary.unscorable for cell in results.cells)
    assert all(cell.scores()["score"].null_count == 0 for cell in results.cells)


def test_a_dataset_without_an_attacks_rewrites_does_not_replay_others(cli):
    data = {"original": ["a"], "sampled": ["b"], "paraphrased": ["c"]}
    Path("data.json").write_text(json.dumps(data))
    done = cli("run", "--data", "data.json", "attack=dipper_published", "detector=newlines")
    assert "has no published rewrites of this attack" in done.refusal()


@pytest.mark.parametrize("attacks", [[], ["humanizer"]])
@pytest.mark.parametrize("detector", ["number", "shortcut"])
def test_a_suite_and_an_entry_keep_all_of_it(words, detector, attacks):
    chosen = {"detectors": [number]} if detector == "number" else {}
    named = [] if chosen else [f"detector={detector}"]
    names = "n_machine", "tpr_at_5", "tpr_clean_at_5", "drop_at_5_low", "fpr_learners_at_5"
    direct = by_attack(detectbench.run(*words(), *named, "results_dir=direct", **chosen), *names)
    expected = {attack: direct[attack] for attack in attacks or direct}
    detectbench.freeze("a.suite.json", *words(), floor=True)
    own = "suite=a.suite.json", f"suite_attacks=[{','.join(attacks)}]"
    frozen = detectbench.run(*own, *named, **chosen)
    assert by_attack(frozen, *names) == expected
    assert (
        by_attack(detectbench.submit("results", "e.json", training_data="none"), *names) == expected
    )
    assert "Floor" in frozen.table()
    for row in frozen.rows() if named else ():
        assert row["floor_tpr_gated_at_5"] == pytest.approx(row["tpr_gated_at_5"], abs=1e-4)


def test_an_entry_counts_on_a_suite_that_is_part_of_its_own(words, folder):
    detectbench.freeze("all.suite.json", *words())
    detectbench.freeze("some.suite.json", *words(), "limit=30")
    detectbench.freeze("other.suite.json", *words("none", "whitespace"), "limit=30")
    detectbench.run("suite=all.suite.json", detectors=[number])
    detectbench.submit("results", "entry.json", training_data="none")
    direct = detectbench.run("suite=some.suite.json", "results_dir=some", detectors=[number])
    cut = detectbench.submit(
        "results", "cut.json", suite_name="some.suite.json", training_data="none"
    )
    assert by_attack(cut, "n_human", "auroc") == by_attack(direct, "n_human", "auroc")
    with pytest.raises(UserError, match="has no result"):
        detectbench.submit("results", "no.json", suite_name="other.suite.json", training_data="x")
    suites = [*folder.glob("*.suite.json")]
    for entries in ["entry.json"], ["entry.json", "cut.json"]:
        detectbench.build_leaderboard([*entries, *suites], "site")
        assert len([*folder.glob("site/downloads/*-5-gated.csv")]) == 2


def test_a_lean_suite_stores_only_the_words_that_an_attack_changed(paths):
    words = *tiny.overrides(paths, ["none", "perplexity_misspelling"]), "limit=6"
    direct = detectbench.run(*words, "detector=newlines")
    detectbench.freeze("lean.suite.json", *words, lean=True)
    data = suite.read("lean.suite.json").data
    assert (data["texts"], len(data["patches"])) == ([], 6)
    again = detectbench.run("suite=lean.suite.json", "detector=newlines", "cache_dir=empty")
    assert [c.texts("attacked") for c in again.cells] == [c.texts("attacked") for c in direct.cells]
