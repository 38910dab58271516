"""Detectors that learn: no document on both sides, and nothing learned from nothing."""

import json
import random
from dataclasses import dataclass

import pytest

from detectbench import UserError
from detectbench.benchmark.data.copies import originals
from detectbench.benchmark.data.dataset import Dataset, Row
from detectbench.benchmark.pipeline.fitting import cross_folds, transfer_fold

from helpers import pairs
from tiny import TEXTS


@dataclass(frozen=True)
class Spy:
    """Scores 1 for a text that starts as any training text does, and else minus their number."""

    seen: tuple[str, ...] = ()

    def fit(self, human, machine, rt):
        return Spy((*human, *machine))

    def score(self, texts, rt):
        names = {text.split()[0] for text in self.seen}
        return [1 if text.split()[0] in names else -len(self.seen) for text in texts]


def documents(count, start=0):
    names = [f"doc{i}" for i in range(start, start + count)]
    return {
        "original": [f"{name} {text}" for name, text in zip(names, TEXTS, strict=False)],
        "sampled": [f"{name} {text}" for name, text in zip(names, TEXTS[100:], strict=False)],
    }


def scores(results):
    return {row["score"] for row in results.rows("scores")}


@pytest.mark.parametrize("protocol", ["as_is", "matched"])
def test_no_text_is_scored_by_a_fold_that_saw_its_document(bench, protocol):
    words = f"protocol={protocol}", "train_attack=[truncate]"
    results = bench(*words, attacks=["none", "whitespace"], detectors=[Spy], data=documents(20))
    assert scores(results) == {-16 * 3}


def test_training_is_on_unattacked_text_by_default(bench):
    results = bench("folds=4", attacks=["truncate"], detectors=[Spy], data=documents(20))
    assert scores(results) == {-15 * 2}


@pytest.mark.parametrize("seed", range(20))
def test_equal_texts_are_never_on_both_sides(seed):
    rng = random.Random(seed)
    human, machine = (
        [Row(str(i), f"{label}{rng.randrange(150)}", str(rng.randrange(90))) for i in range(40)]
        for label in "hm"
    )
    folds = cross_folds(Dataset(human, machine), [[]] * 40, 5, seed)
    for row in human + machine:
        (fold,) = [fold for fold in folds if fold.holds(row.document)]
        assert row.text not in {*fold.human, *fold.machine}


COPIES = {
    "spaced": lambda text: text.replace(" ", " \n").replace(",", " ,") + "\u200b ",
    "cut": lambda text: text[:101] + "…",
    "end": lambda text: text[77:],
    "middle": lambda text: text[50:170].upper(),
    "shifted": lambda text: f"{text[60:]} {text[:40][::-1]}",
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_is_never_on_the_other_side(copy):
    human, machine = TEXTS[:20], TEXTS[100:140]
    assert originals([*human, *map(copy, human)]) == 2 * originals([*human, *map(copy, human)])[:20]
    both = Dataset.parallel([*human, *map(copy, human)], machine)
    for fold in cross_folds(both, [[]] * 40, 5, 0):
        assert len(fold.held_out) == 8
        assert all(fold.holds(str(i)) == fold.holds(str(i + 20)) for i in range(20))
    tested = Dataset.parallel([*map(copy, human)], machine[20:])
    training = Dataset.parallel(human, machine[:20])
    with pytest.raises(UserError, match="has the tested texts"):
        transfer_fold([(training, [[]] * 20)], [training], tested)


def test_what_is_a_copy_and_what_only_starts_alike():
    def count(*texts):
        return len(set(originals(texts)))

    assert (
        count("It is.", " It  is. ")
        == count("A walk by the old mill race.", "A walk by the old mill")
        == 1
    )
    assert count("今天下午我们去公园散步。", "今天下午我们\n去公园") == 1
    assert count("ab" * 100_000, "ba" * 90_000) == 1
    assert count(TEXTS[0] + TEXTS[1], TEXTS[0] + TEXTS[2]) == 2
    assert count("Thank you very much indeed", f"Thank you very much indeed. {TEXTS[0]}") == 2
    assert count(*(f"This is the essay with the number {i}" for i in range(200))) == 200
    assert originals(["", " \u200b"]) == [None, None]


def test_a_rewrite_that_is_tested_is_not_trained_on():
    training = Dataset.parallel(TEXTS[:3], TEXTS[3:6])
    tested = Dataset.parallel([TEXTS[6]], [TEXTS[7]])
    fold = transfer_fold([(training, [[TEXTS[7]], [], []])], [training], tested)
    assert fold.human == sorted(TEXTS[1:3])


@pytest.mark.parametrize("word", ["protocol=matched", "train_protocol=matched"])
def test_a_pair_that_matching_leaves_out_upsets_no_fold(bench, word):
    data = documents(11)
    data["sampled"][0] = " "
    results = bench(word, "train_attack=[whitespace]", detectors=[Spy], data=data)
    human = [row["score"] for row in results.rows("scores") if row["label"] == "human"]
    assert human == [-8 * 3] * (10 if word.startswith("protocol") else 11)


def test_train_dataset_fits_on_other_data_less_the_tested_texts(bench, folder, caplog):
    other = documents(12)
    other = {key: [*texts[:2], *documents(10, 500)[key]] for key, texts in other.items()}
    (folder / "other.json").write_text(json.dumps(other))
    results = bench("train_dataset=other.json", detectors=[Spy], data=documents(8))
    assert scores(results) == {-20}
    assert "2 training documents are left out" in caplog.text


@pytest.mark.parametrize("name", ["shortcut", "ada_detectgpt"])
def test_shuffled_labels_give_chance(bench, name):
    texts = [*TEXTS[:100], *(text.upper() + "\n" for text in TEXTS[100:])]
    labels = ["human"] * 100 + ["machine"] * 100
    (real,) = bench(detectors=[name], data={"text": texts, "label": labels}).rows()
    random.Random(0).shuffle(labels)
    (shuffled,) = bench(detectors=[name], data={"text": texts, "label": labels}).rows()
    assert real["auroc"] > 0.7
    assert shuffled["auroc"] == pytest.approx(0.5, abs=0.12)


def test_a_wrapper_is_fitted_if_its_base_learns(bench):
    wrapped, bare = bench(
        "detector.normalised.base=shortcut", detectors=["normalised", "shortcut"]
    ).rows()
    assert wrapped["auroc"] == pytest.approx(bare["auroc"], abs=0.2)


def test_too_few_documents_to_fit_on(bench):
    results = bench(detectors=["shortcut"], data=pairs(2), failures=1)
    assert "too few documents to cross-fit" in results.failures[0].message
