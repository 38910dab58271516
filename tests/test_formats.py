"""Files that a release wrote open whole in every later one. tests/formats/ is never rewritten."""

import pytest

import detectbench
from detectbench.benchmark.storage.cache import Table, text_key

from helpers import ROOT

SAMPLES = ROOT / "tests" / "formats" / "1"
# The human texts have 0, 0 and 1 newlines, and the machine texts 2, 2 and 0.
EXPECTED = {"none": pytest.approx(7 / 9), "zero_width_space": pytest.approx(7 / 9)}


def areas(results):
    return {row["attack"]: row["auroc"] for row in results.rows()}


def test_results(folder):
    results = detectbench.load(SAMPLES / "results")
    assert areas(results) == EXPECTED
    assert [row["score"] for row in results.rows("scores")] == [0, 0, 1, 2, 2, 0] * 2
    assert next(results.rows("texts"))["text"] == "Rain\nfell\ntoday."
    assert "newlines" in results.table() + results.details()
    results.examples("page.html")
    detectbench.build_leaderboard([SAMPLES / "results"], "site")


def test_a_suite_and_a_submission():
    assert (
        areas(detectbench.validate(SAMPLES / "entry.json", SAMPLES / "sample.suite.json"))
        == EXPECTED
    )
    assert (
        areas(detectbench.run(f"suite={SAMPLES / 'sample.suite.json'}", "detector=newlines"))
        == EXPECTED
    )


def test_a_cache_shard():
    rewrite, seconds = Table(SAMPLES / "cache").get(text_key("Snow."))
    assert detectbench.Rewrite(**rewrite) == detectbench.Rewrite("\u200b".join("Snow.") + "\u200b")
    assert seconds > 0
