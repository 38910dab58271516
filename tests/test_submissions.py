"""Suites, submissions, and RAID's files."""

import json
import random
from types import SimpleNamespace

import pytest
import wandb

import detectbench
from detectbench import UserError
from detectbench.benchmark.report import tracking
from detectbench.benchmark.results import suite
from detectbench.benchmark.runtime.models import loading as models

import tiny
from helpers import pairs
from tiny import TEXTS

SUITE = "mine.suite.json"


def wobble(texts):
    return [random.Random(text).gauss(2 * (text in TEXTS[100:]), 1) for text in texts]


@pytest.fixture
def frozen(paths, data_file):
    words = tiny.overrides(paths, ["none", "raidar_a", "whitespace"])
    return detectbench.freeze(SUITE, *words, data=data_file)


@pytest.fixture
def entry(frozen, folder):
    detectbench.run(f"suite={SUITE}", detectors=[wobble], progress=False)
    detectbench.submit("results", "entry.json", training_data="none")
    return json.loads((folder / "entry.json").read_text())


def figures(results):
    names = "attack", "auroc", "tpr_at_5", "tpr_at_5_low", "tpr_gated_at_5", "valid"
    return sorted([row[name] for name in names] for row in results.rows())


@pytest.mark.parametrize("protocol", ["as_is", "matched"])
@pytest.mark.parametrize("detector", [wobble, "shortcut"])
def test_a_suite_gives_the_results_of_its_run_and_needs_no_model(
    bench, paths, monkeypatch, protocol, detector
):
    attacks, data = ["none", "raidar_a", "number"], pairs(20)
    direct = bench(f"protocol={protocol}", attacks=attacks, detectors=[detector], data=data)
    detectbench.freeze(
        SUITE, *tiny.overrides(paths, attacks), f"protocol={protocol}", "dtype=float32", data=data
    )
    monkeypatch.setattr(models, "load", pytest.fail)
    chosen = {"detectors": [detector]} if callable(detector) else {}
    words = [] if chosen else [f"detector={detector}"]
    again = detectbench.run(f"suite={SUITE}", "cache_dir=empty", "results_dir=r", *words, **chosen)
    assert figures(again) == figures(direct)
    assert {row["protocol"] for row in again.rows()} == {protocol}


def test_the_hash_is_of_the_content(frozen, paths, data_file, folder):
    words = tiny.overrides(paths, ["none", "raidar_a", "whitespace"])
    assert detectbench.freeze("b.suite.json", *words, "cache_dir=other", data=data_file) == frozen
    assert detectbench.freeze("c.suite.json", *words, "seed=1", data=data_file) != frozen
    text = (folder / SUITE).read_text()
    assert str(folder.parent) not in text
    (folder / "verdict.suite.json").write_text(
        text.replace('"not language"]', "null]").replace('"too short"]', "null]")
    )
    with pytest.raises(UserError, match="changed after it was frozen"):
        suite.read("verdict.suite.json")
    (folder / "text.suite.json").write_text(text.replace(TEXTS[0][:20], "Another opening"))
    with pytest.raises(
        UserError, match="1 texts of suite mine do not come out as they were frozen"
    ):
        detectbench.export("text.suite.json", "out.jsonl")


def test_a_lean_suite_stores_no_text_that_can_be_had_again(paths, folder):
    detectbench.freeze(
        SUITE, *tiny.overrides(paths, ["homoglyph", "raidar_a"]), "limit=5", "seed=3", lean=True
    )
    assert len(json.loads((folder / SUITE).read_text())["texts"]) == 5
    assert detectbench.export(SUITE, "out.jsonl") == 20


def test_a_suite_takes_no_other_texts(frozen, cli):
    assert "a suite fixes the attack" in cli("run", f"suite={SUITE}", "attack=none").refusal()
    assert "has no attack copa" in cli("run", f"suite={SUITE}", "suite_attacks=copa").refusal()
    assert "there is no suite nope" in cli("run", "suite=nope").refusal()


def test_a_detector_that_runs_elsewhere(entry, cli, folder):
    assert cli("export", SUITE, "--out", "texts.jsonl").status == 0
    rows = [json.loads(line) for line in (folder / "texts.jsonl").read_text().splitlines()]
    assert {key for row in rows for key in row} == {"id", "text"}
    places = [i for i, row in enumerate(rows) if row["text"] in TEXTS[:24]]
    assert 0.3 < sum(places) / 24 / len(rows) < 0.7
    scores = wobble([row["text"] for row in rows])
    predictions = [{"id": row["id"], "score": s} for row, s in zip(rows, scores, strict=True)]
    (folder / "predictions.json").write_text(json.dumps(predictions), "utf-8-sig")
    words = "submit", "predictions.json", "--suite", SUITE, "--name", "Far", "--out", "far.json"
    assert "must declare its training data" in cli(*words).refusal()
    assert cli(*words, "--training-data", "none", "--code", "https://example.org").status == 0
    assert figures(detectbench.validate("far.json", SUITE)) == figures(detectbench.load("results"))


def test_stated_metrics_are_ignored_and_nothing_is_resolved(entry, folder):
    hostile = {"_target_": "pathlib.Path.touch", "_args_": ["ran"], "key": "${oc.env:HOME}"}
    entry |= {
        "metrics": {"auroc": 1},
        "auroc": 1,
        "self_reported": False,
        "settings": hostile,
        **hostile,
    }
    (folder / "entry.json").write_text(json.dumps(entry))
    found = detectbench.validate("entry.json", SUITE)
    assert figures(found) == figures(detectbench.load("results"))
    assert found.cells[0].summary.detector.settings == hostile
    assert found.cells[0].summary.detector.about["self_reported"]
    assert not (folder / "ran").exists()


def test_a_faulty_submission_is_refused_with_its_cause(entry, cli, folder):
    rows = entry["scores"]
    for change, message in [
        ({"scores": rows[5:]}, f"5 missing, such as '{rows[0]['id']}', '"),
        ({"scores": rows + rows[:2]}, "2 repeated"),
        ({"scores": [*rows, {"id": "x", "score": 1}]}, "1 unknown, such as 'x'"),
        *(
            ({"scores": [{**rows[0], "score": bad}, *rows[1:]]}, "give a finite number")
            for bad in ("1", True, float("nan"), 10**400)
        ),
        ({"scores": [{**row, "score": None} for row in rows]}, "scores no text"),
        ({"scores": {"a": 1}}, "must be a list"),
        ({"scores": [[1, 2]]}, "score 1 needs an `id`"),
        ({"suite": "0" * 16}, "is not at hand"),
        ({"suite": []}, "`suite` must be text"),
        ({"attacks": ["copa"]}, "has no attack copa"),
        ({"links": {"code": "javascript:alert(1)"}}, "must start with https://"),
        ({"name": "x" * 81}, "at most 80 characters"),
        ({"seconds_per_text": -1}, "0 or more"),
        ({"settings": {"a": float("nan")}}, "`settings` must"),
        ({"format": 2}, "upgrade detectbench"),
    ]:
        (folder / "bad.json").write_text(json.dumps(entry | change))
        assert message in cli("validate", "bad.json", SUITE).refusal()
    (folder / "bad.json").write_text("[" * 100_000)
    assert "cannot be read as JSON" in cli("validate", "bad.json").refusal()
    for name in " WOBBLE", "./wobble":
        (folder / "bad.json").write_text(json.dumps(entry | {"name": name}))
        assert "has its name" in cli("validate", "entry.json", "bad.json", SUITE).refusal()


def test_an_entry_that_skipped_an_attack_has_no_rank(entry):
    def perfect(texts):
        return [float(text not in TEXTS[:100]) for text in texts]

    words = f"suite={SUITE}", "suite_attacks=[none,whitespace]", "results_dir=part"
    assert [s.rank for s in detectbench.run(*words, detectors=[perfect]).ranking()] == [None]
    detectbench.submit("part", "part.json", training_data="none")
    standings = detectbench.validate("part.json", "entry.json", SUITE).ranking()
    assert [(s.detector, s.rank, s.complete) for s in standings] == [
        ("wobble", 1, True),
        ("perfect", None, False),
    ]
    assert standings[1].tpr == 1


def test_suites_are_never_ranked_together(entry, paths):
    detectbench.freeze("other.suite.json", *tiny.overrides(paths, ["none"]), data=pairs(20))
    detectbench.run("suite=other.suite.json", "detector=logrank", f"models.scorer={paths['gpt2']}")
    assert [s.rank for s in detectbench.load("results").ranking()] == [1, 1]
    with pytest.raises(UserError, match="several suites"):
        detectbench.submit("results", "both.json")


def test_results_from_a_wandb_project(entry, folder, monkeypatch):
    def download(root):
        (folder / "results" / "cells").rename(root + "-cells")
        (made := folder / root).mkdir()
        (folder / (root + "-cells")).rename(made / "cells")

    artifacts = [
        SimpleNamespace(type="run_table"),
        SimpleNamespace(type="result", download=download),
    ]
    run = SimpleNamespace(logged_artifacts=lambda: artifacts)
    api = SimpleNamespace(runs=lambda path, *_, **__: {"team/project": [run]}[path])
    monkeypatch.setattr(tracking.Tracker, "check", lambda self: None)
    monkeypatch.setattr(wandb, "Api", lambda: api)
    detectbench.build_leaderboard(["wandb:team/project"], "site", show_texts=True)
    assert "wobble" in (folder / "site" / "downloads" / "0-0-5-gated.csv").read_text()


def test_raids_files(cli, folder):
    (folder / "test.csv").write_text('id,generation\na-1,"one\ntwo\nthree"\n007,NA\nc,""\n')
    words = "raid", "test.csv", "newlines", "--out", "out", "--contact", "me@example.org"
    assert cli(*words, "--github-link", "https://example.org").status == 0
    predictions, metadata = (
        json.loads((folder / "out" / f"{name}.json").read_text())
        for name in ("predictions", "metadata")
    )
    assert predictions == [
        {"id": "a-1", "score": 2},
        {"id": "007", "score": 0},
        {"id": "c", "score": 0},
    ]
    assert set(metadata) == {
        "date_released",
        "detector_name",
        "contact_info",
        "github_link",
        "additional_metadata",
    }
    fitted = [word.replace("newlines", "shortcut") for word in words]
    assert "name labelled data with train_dataset=" in cli(*fitted).refusal()
    assert cli(*fitted, "train_dataset=sotu").status == 0


@pytest.mark.parametrize("name", ["sotu", "paper"])
def test_a_built_in_suites_texts_come_out_as_they_were_frozen(name, request):
    words = [f"data_dir={request.getfixturevalue('data_dir')}"] if name == "paper" else []
    assert detectbench.export(name, "out.jsonl", *words) == len(suite.read(name).ids())


def test_the_shipped_entries_are_complete_and_make_a_site_with_public_examples_only(folder):
    detectbench.build_leaderboard([], "site", accepted=True)
    tables = [path.read_text() for path in folder.glob("site/downloads/*-5-gated.tex")]
    assert len(tables) == 5
    assert not any("incomplete" in table for table in tables)
    (page,) = folder.glob("site/data/*-examples.html")
    assert "copa on sotu" in page.read_text("utf-8")


def test_an_entry_declares_what_the_run_fitted_it_on(frozen, folder):
    (folder / "other.json").write_text(json.dumps({k: v[30:] for k, v in pairs(40).items()}))
    words = "detector=shortcut", "train_dataset=other.json", "train_attack=whitespace"
    detectbench.run(f"suite={SUITE}", *words)
    detectbench.submit("results", "entry.json")
    declared = json.loads((folder / "entry.json").read_text())["training_data"]
    assert declared.startswith("Fitted on other, with rewrites by whitespace.")
