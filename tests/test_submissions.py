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
from detectbench.benchmark.storage import migrate
from detectbench.benchmark.storage.hashes import digest
from detectbench.leaderboard import sources

import tiny
from helpers import ROOT, pairs
from tiny import TEXTS

SUITE = "mine.suite.json"
SAMPLE = ROOT / "tests" / "formats" / "2" / "sample.suite.json"
FORMER_LETTERS = "aceijopsxyABCEHIJKMNOPSTXYZ"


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


def test_a_lean_suite_with_the_former_homoglyphs_is_rebuilt(paths, folder):
    words = *tiny.overrides(paths, ["homoglyph"]), "limit=3"
    detectbench.freeze(SUITE, *words, f"attack.homoglyph.letters={FORMER_LETTERS}", lean=True)
    assert json.loads((folder / SUITE).read_text())["texts"] == []
    assert detectbench.export(SUITE, "out.jsonl") == 9
    assert "\\u0455" in (folder / "out.jsonl").read_text()


@pytest.mark.parametrize(("letters", "found"), [(FORMER_LETTERS, True), ("aceiopxy", False)])
def test_an_old_table_of_homoglyphs_serves_only_its_own_letters(folder, letters, found):
    old = {"class": "Homoglyph", "source": "25b54f80583165a6", ".rate": 1}
    (table := folder / digest(["rewrites", old])).mkdir()
    key = ["rewrites", {"id": "homoglyph", "version": 2, ".rate": 1, ".letters": letters}]
    assert (migrate.table_folder(folder, key, "homoglyph", move=False) == table) == found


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


def submitted(folder, name, content):
    (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    stated = {"suite_name": SAMPLE, "name": "Far", "training_data": "none"}
    results = detectbench.submit(name, "far.json", **stated)
    return results, json.loads((folder / "far.json").read_text())["scores"]


def test_scores_are_read_in_any_common_shape(folder):
    by_id = {key: n / 2 or float("nan") for n, key in enumerate(sorted(suite.read(SAMPLE).ids()))}
    rows = [{"id": key, "score": score} for key, score in by_id.items()]
    table = "ID,Score\n" + "".join(f"{key},{score}\n" for key, score in by_id.items())
    for name, content in [
        ("a.json", rows),
        ("a.json", by_id),
        ("a.json", {"model": "far", "meta": {"n": 1}, "predictions": rows}),
        ("a.json", {"results": by_id}),
        ("a.json", {"id": [*by_id], "score": [*by_id.values()]}),
        ("a.jsonl", "".join(json.dumps(row | {"text": "x"}) + "\n" for row in rows)),
        ("a.csv", table),
        ("a.tsv", table.replace(",", "\t").replace("nan", "")),
    ]:
        results, scores = submitted(folder, name, content)
        assert scores == [rows[0] | {"score": None}, *rows[1:]]
        assert "no score was given" in results.table()


def test_scores_that_cannot_be_used_are_refused(folder):
    first, *rest = ids = sorted(suite.read(SAMPLE).ids())
    for content, message in [
        (dict.fromkeys(ids, 1), "all of its scores are 1"),
        ({first: None} | dict.fromkeys(rest, 0.5), "all of its scores are 0.5"),
        (dict.fromkeys(ids, float("nan")), "scores no text"),
        (dict.fromkeys(ids, "high"), "give a finite number"),
        ('{"a": 1, "a": 2}', "repeats the key 'a'"),
        ([{"id": first, "prob": 1}], r"item 1 has the fields 'id', 'prob'; give \[{"),
        ({"a": [], "b": []}, r"it has the fields 'a', 'b'; give \[{"),
        ([0.1, 0.2], "item 1 has the value '0.1'"),
    ]:
        with pytest.raises(UserError, match=message):
            submitted(folder, "a.json", content)
    assert not (folder / "far.json").exists()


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
    for name in " WOBBLE", "wobble":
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
        {"id": "a-1", "score": 1},
        {"id": "007", "score": 0.5},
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


def test_raid_gets_ranks_and_no_scores_that_are_all_equal(folder, caplog):
    def written(scores):
        def given(texts):
            return [scores[int(text)] for text in texts]

        rows = "".join(f"{n},{n}\n" for n in range(len(scores)))
        (folder / "test.csv").write_text(f"id,generation\n{rows}")
        detectbench.score_raid("test.csv", given, "out", contact="me@example.org")
        return [row["score"] for row in json.loads((folder / "out/predictions.json").read_text())]

    assert written([900, -7, 1e9, 0, 0.001]) == [0.75, 0, 1, 0.25, 0.5]
    assert not caplog.text
    assert written([5, 5, 5, 2]) == [1, 1, 1, 0]
    assert "3 of 4 texts tie" in caplog.text
    with pytest.raises(UserError, match="every text the score 3"):
        written([3, 3, float("nan")])


@pytest.mark.parametrize("name", ["sotu", "paper"])
def test_a_built_in_suites_texts_come_out_as_they_were_frozen(name, request):
    words = [f"data_dir={request.getfixturevalue('data_dir')}"] if name == "paper" else []
    assert detectbench.export(name, "out.jsonl", *words) == len(suite.read(name).ids())


def test_the_shipped_entries_are_complete_and_make_a_site_with_public_examples_only(folder):
    detectbench.build_leaderboard([], "site", accepted=True)
    tables = [path.read_text() for path in folder.glob("site/downloads/*-5-gated.tex")]
    assert len(tables) == 7
    assert not any("incomplete" in table for table in tables)
    (page,) = folder.glob("site/data/*-examples.html")
    assert "copa on sotu" in page.read_text("utf-8")


def test_your_own_results_take_the_place_of_an_accepted_entry(frozen, folder, monkeypatch, caplog):
    detectbench.run(f"suite={SUITE}", detectors=[wobble])
    detectbench.submit("results", folder / "shipped" / "entry.json", training_data="none")
    with pytest.raises(UserError, match="a result has its name"):
        sources.gather(["results", folder / "shipped"], folder)
    monkeypatch.setattr(sources, "ENTRIES", folder / "shipped")
    cells = sources.gather(["results", folder / "shipped"], folder)
    assert [cell.id for cell in cells] == [cell.id for cell in detectbench.load("results").cells]
    assert "in place of its accepted entry" in caplog.text


def test_an_entry_declares_what_the_run_fitted_it_on(frozen, folder):
    (folder / "other.json").write_text(json.dumps({k: v[30:] for k, v in pairs(40).items()}))
    words = "detector=shortcut", "train_dataset=other.json", "train_attack=whitespace"
    detectbench.run(f"suite={SUITE}", *words)
    detectbench.submit("results", "entry.json")
    declared = json.loads((folder / "entry.json").read_text())["training_data"]
    assert declared.startswith("Fitted on other, with rewrites by whitespace.")
