"""The frozen standard suites. Only the tests that take `texts` need the sources' files."""

import json
import random

import pytest

import detectbench
from detectbench.benchmark.results import suite

from helpers import SHARED

PARAPHRASES = "dipper_published", "humanizer", "back_translation_published", "human_edit"


def test_they_stay_as_they_were_frozen_and_hold_nobodys_text():
    whole, small = suite.read("standard"), suite.read("standard_small")
    assert (whole.hash, small.hash) == ("3e60cea1c5d9b49c", "c3fd0f89a438ae35")
    assert whole.data["texts"] == small.data["texts"] == []
    assert small.is_part_of(whole)
    assert 900 < len(small.ids()) < 1200
    human = {tuple(row.text for row in trial.shown.human) for trial in whole.by_id()}
    assert [len(set(each)) for each in human] == [2052]


def test_an_entry_needs_no_text_and_counts_on_the_small_suite_too(folder):
    ids = suite.read("standard").ids()
    (folder / "scores.json").write_text(json.dumps({i: random.Random(i).random() for i in ids}))
    named = {"suite_name": "standard", "name": "Coin", "training_data": "none"}
    clean = next(detectbench.submit("scores.json", "entry.json", **named).rows())
    assert clean["tpr_at_5_low"] < 0.05 < clean["tpr_at_5_high"] < 0.08
    detectbench.build_leaderboard(["entry.json"], "site")
    tables = [path.read_text() for path in folder.glob("site/downloads/*-5-gated.csv")]
    assert sorted(table.splitlines()[1].split(",")[0] for table in tables) == [
        "standard",
        "standard_small",
    ]


def test_the_texts_are_rebuilt_and_only_style_tells_them_apart():
    if not (SHARED / "data" / "NLP2CT").is_dir():
        pytest.skip("the sources of the standard suite are not at hand")
    words = "suite=standard", f"data_dir={SHARED / 'data'}", "detector=[formatting,shortcut]"
    rows = {(r["detector"], r["attack"]): r for r in detectbench.run(*words, progress=False).rows()}
    for attack in "none", "copa_published", *PARAPHRASES:
        assert rows["formatting", attack]["tpr_at_5"] <= 0.1
        style = rows["shortcut", attack]
        assert style["tpr_at_5"] == pytest.approx(style["floor_tpr_at_5"], abs=0.02)
    assert rows["shortcut", "none"]["tpr_at_5"] > 0.3
