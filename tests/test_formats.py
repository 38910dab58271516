"""Files that a release wrote open whole in every later one. tests/formats/ is never rewritten."""

import csv
import errno
import io
import json
import re
import shutil
from pathlib import Path

import pytest

import detectbench
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.build import build
from detectbench.benchmark.config.settings import runtime
from detectbench.benchmark.plugins import calls
from detectbench.benchmark.quality.gate import Gate
from detectbench.benchmark.runtime import Training
from detectbench.benchmark.runtime.generation.served import Served
from detectbench.benchmark.runtime.models.hub import Hub
from detectbench.benchmark.runtime.models.pool import ModelPool
from detectbench.benchmark.storage import migrate
from detectbench.benchmark.storage.cache import Cache, CacheTable
from detectbench.benchmark.storage.hashes import digest, text_key
from detectbench.benchmark.storage.keys import VERSIONS
from detectbench.detectors.logrank import LogRank

from helpers import ROOT

SAMPLES = ROOT / "tests" / "formats" / "1"
# The human texts have 0, 0 and 1 newlines, and the machine texts 2, 2 and 0.
EXPECTED = {"none": pytest.approx(7 / 9), "zero_width_space": pytest.approx(7 / 9)}


def areas(results):
    return {row["attack"]: row["auroc"] for row in results.rows()}


@pytest.fixture(params=["1", "2", "3"])
def samples(request):
    return SAMPLES.with_name(request.param)


def test_results(samples):
    results = detectbench.load(samples / "results")
    assert areas(results) == EXPECTED
    assert [row["score"] for row in results.rows("scores")] == [0, 0, 1, 2, 2, 0] * 2
    assert next(results.rows("texts"))["text"] == "Rain\nfell\ntoday."
    assert "newlines" in results.table() + results.details()
    results.examples("page.html")
    detectbench.build_leaderboard([samples / "results"], "site")


def test_a_suite_and_a_submission(samples):
    assert (
        areas(detectbench.validate(samples / "entry.json", samples / "sample.suite.json"))
        == EXPECTED
    )
    assert (
        areas(detectbench.run(f"suite={samples / 'sample.suite.json'}", "detector=newlines"))
        == EXPECTED
    )


def test_a_cache_shard():
    rewrite, seconds = CacheTable(SAMPLES / "cache").get(text_key("Snow."))
    assert detectbench.Rewrite(**rewrite) == detectbench.Rewrite("\u200b".join("Snow.") + "\u200b")
    assert seconds > 0


@pytest.fixture
def old(folder, paths, monkeypatch):
    """A copy of what 0.3.0 wrote, and its runs. Only the gate, which is new, runs a model."""
    load, measure = ModelPool.load, Gate.measure

    def judging(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(ModelPool, "load", load)
            return measure(*arguments)

    monkeypatch.setattr(Gate, "measure", judging)
    shutil.copytree(SAMPLES.with_name("0.3"), folder, dirs_exist_ok=True)
    monkeypatch.setattr(Hub, "on_disk", lambda _, ref, *__: Path(paths[ref[5:].partition("@")[0]]))
    monkeypatch.setattr(ModelPool, "load", pytest.fail)
    monkeypatch.setattr(Served, "_ask", pytest.fail)
    former = "{name:homoglyph,letters:aceijopsxyABCEHIJKMNOPSTXYZ}"  # The default of 0.3.0.
    runs = json.loads((folder / "runs.json").read_text().replace("homoglyph", former))
    earlier = {"quality": "quality=similarity", "attack.copa.": "attack.copa.retry=similarity"}
    return [words + [new for old, new in earlier.items() if old in str(words)] for words in runs]


def shards(folder):
    notes = {note.parent: note.read_text() for note in folder.glob("cache/v1/*/table.json")}
    every = folder.glob("cache/v1/*/*.jsonl")
    return {s.name for s in every if not re.search('"loss"|"languages"', notes.get(s.parent, ""))}


def figures(report):
    """The columns that 0.3.0 had, but for those that name a cell."""
    header = Path("report.csv").read_text().partition("\n")[0].split(",")
    known = [name for name in header if name not in ("cell_id", "variant")]
    rows = csv.DictReader(io.StringIO(report))

    def rounded(name, value):
        """What is computed again may be rounded differently."""
        if re.fullmatch(r"\d+\.\d+(e-\d+)?", value):
            return f"{float(value):.{3 if name == 'perplexity' else 8}g}"
        return value

    return sorted([rounded(name, row[name]) for name in known] for row in rows)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rerun_of_what_0_3_ran_only_judges_again_and_gives_its_figures(old, cli, folder):
    expected, before = figures((folder / "report.csv").read_text()), shards(folder)
    assert figures(detectbench.load("results").csv()) == expected
    for words in old:
        assert cli(*words, "results_dir=again").status == 0
    assert shards(folder) == before
    assert figures(detectbench.load("again").csv()) == expected
    # Only the cells that the gate had a part in are new.
    first, again = (detectbench.load(name).cells for name in ("results", "again"))
    for cell in again:
        judged = not (cell.summary.attack.baseline or cell.summary.suite)
        assert (cell.id not in {each.id for each in first}) == judged


def test_reports_and_dry_runs_change_no_old_file(old, cli, folder):
    before = files(folder)
    assert cli("report", "results").status == 0
    for words in old:
        title = cli(*words, "--dry-run").out.splitlines()[0]
        assert re.fullmatch(r"(\d+) cells, of which \1 are wholly cached", title)
    assert {path: data for path, data in files(folder).items() if path.suffix != ".pyc"} == before


def test_an_old_cache_that_is_read_only_is_read_in_place(old, cli, folder, monkeypatch):
    def refuses(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "rename", refuses)
    before = shards(folder)
    assert cli(*old[0]).status == 0
    assert shards(folder) == before


def test_old_replies_and_completions_keep_their_keys(old, cli, folder, monkeypatch):
    """With all else gone, a served attack and a mask filler are served from them alone."""
    for table in folder.glob("cache/v1/*/"):
        (_, value), *_ = map(json.loads, next(table.glob("*.jsonl")).read_bytes().splitlines())
        if not (isinstance(value, dict) or (len(value) == 2 and isinstance(value[0], list))):
            shutil.rmtree(table)
    expected = {(r["attack"], r["text"]) for r in detectbench.load("results").rows("texts")}
    (config,) = compose.jobs([word for word in old[0] if "=" in word])
    rt, texts = runtime(config), json.loads(Path("pairs.json").read_text())["sampled"]
    rewrites = calls.rewrite(build(config, "attack", "raidar_a").plugin, texts, rt)
    assert {("raidar_a", rewrite.text) for rewrite in rewrites} <= expected
    (config,) = compose.jobs([word for word in old[1] if "=" in word])
    assert all(build(config, "detector", "detectgpt").plugin.perturber(texts, rt))


def test_a_fine_tuned_model_keeps_its_key(folder):
    (trained := folder / "v1" / "models" / "2347cbe8cce7ab78f98bf14344537dbf").mkdir(parents=True)
    rt, training = detectbench.Runtime("cpu", cache=Cache(folder)), Training(1, 0.001, 2, 8, None)
    assert rt.fine_tune(f"tiny/roberta@{'0' * 40}", ["a b", "c d"], [0, 1], training) == trained


def test_a_queried_detector_is_marked_whichever_of_suite_and_entry_is_old(old, cli):
    def marks(*paths):
        return {r["attack"]: r["queried_detector"] for r in detectbench.validate(*paths).rows()}

    expected = {"none": False, "raft": True}
    assert marks("entry.json", "raft.suite.json") == expected
    assert cli(*old[2], "results_dir=new").status == 0
    detectbench.submit("new", "new.json")
    assert marks("new.json", "raft.suite.json") == expected

    own = [
        w for w in old[0] if w.startswith(("models", "quality", "attack.raft", "cache", "device"))
    ]
    new = detectbench.freeze("new.suite.json", "attack=[none,raft]", *own, data="pairs.json")
    Path("moved.json").write_text(
        json.dumps(json.loads(Path("entry.json").read_text()) | {"suite": new})
    )
    assert marks("moved.json", "new.suite.json") == expected


def test_an_old_table_is_not_taken_for_a_new_version(old, cli, monkeypatch):
    monkeypatch.setitem(VERSIONS[LogRank], "version", 2)
    plan = cli(*old[1], "--dry-run").out
    assert re.search(r"copa +size +4 of 4 +12 of 12", plan)
    assert re.search(r"copa +Halved +4 of 4 +0 of 12", plan)  # It extends LogRank.
    assert re.search(r"none +logrank +4 of 4 +0 of 8", cli(*old[0], "--dry-run").out)


@pytest.mark.parametrize(("tokens", "found"), [(512, True), (768, False)])
def test_a_classifiers_old_scores_are_used_up_to_512_tokens(folder, tokens, found):
    settings = {".machine_index": 0, ".max_tokens": tokens}
    old = {"class": "Classifier", "source": "e36d2b4ae79122bf"} | settings
    (table := folder / digest(["scores", old])).mkdir()
    key = ["scores", {"id": "classifier", "version": 1} | settings]
    assert (migrate.table_folder(folder, key, "desklib", move=False) == table) == found


def test_an_old_cache_can_be_cleared_but_for_its_paid_replies(old, cli):
    assert cli("cache", "clear", "size", "cache_dir=cache").status == 0
    plan = cli(*old[1], "--dry-run").out
    assert re.search(r"copa +size +4 of 4 +0 of 12", plan)
    assert re.search(r"copa +tocsin +4 of 4 +12 of 12", plan)
    assert cli("cache", "clear", "cache_dir=cache").status == 0
    assert [(c.kind, c.texts) for c in detectbench.list_cache("cache_dir=cache")] == [
        ("replies", 4)
    ]


def test_old_replies_are_not_taken_for_one_methods_own(old, cli):
    assert cli(*old[0], "--recompute", "raidar_a").status == 0
    assert cli("cache", "clear", "raidar_a", "--replies", "cache_dir=cache").status == 0
    assert "replies" in [each.kind for each in detectbench.list_cache("cache_dir=cache")]
    assert cli("cache", "clear", "--replies", "cache_dir=cache").status == 0
    assert detectbench.list_cache("cache_dir=cache") == []


def test_a_rerun_of_a_plugin_from_another_folder_replaces_its_old_cell(old, cli, folder):
    before = len(detectbench.load("results").cells)
    (folder / "plugins").mkdir()
    shutil.move("mine.py", "plugins")
    assert cli(*(word.replace("mine.py", "plugins/mine.py") for word in old[1])).status == 0
    stored = {path: json.loads(path.read_text()) for path in folder.glob("results/cells/*.json")}
    gate = next(cell["run"] for cell in stored.values() if cell["format"] > 1)
    for path, cell in stored.items():  # As if one gate had judged the old and the new.
        if cell["attack"]["name"] == "copa":
            path.write_text(json.dumps(cell | {"run": gate}))
    assert len(detectbench.load("results").cells) == before
