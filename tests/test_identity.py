"""What is in a method's cache key and in its cell's id, and the commands that clear the cache."""

import importlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pytest

import detectbench
from detectbench import Model
from detectbench.benchmark.config.build import instantiate
from detectbench.benchmark.runtime.identity import models
from detectbench.benchmark.runtime.models import loading, pool
from detectbench.benchmark.runtime.models.hub import Hub
from detectbench.benchmark.runtime.scoring.stats import Reader

import tiny
from helpers import ROOT, pairs
from tiny import TEXTS

if TYPE_CHECKING:
    from torch import Tensor

SIZES = "return [{} * len(text) for text in texts]"
# For each way to depend on a file: the plugin's code, and the file that holds `SCALE = 1`.
DEPENDENCIES = {
    "constant": ("from other import SCALE\ndef f(texts):\n    " + SIZES.format("SCALE"), "other"),
    "inner": ("def f(texts):\n    import other\n    " + SIZES.format("other.SCALE"), "other"),
    "lazy": ("lazy import other\ndef f(texts):\n    " + SIZES.format("other.SCALE"), "other"),
    "package": (
        "from kit.outer import SCALE\ndef f(texts):\n    " + SIZES.format("SCALE"),
        "kit/inner",
    ),
    "importlib": (
        "import importlib\nm = importlib.import_module('oth' + 'er')\ndef f(texts):\n    "
        + SIZES.format("m.SCALE"),
        "other",
    ),
    "re-export": (
        "import kit.scaled as m\nfrom kit.scaled import f\nSCALE = 1\nm.SCALE = SCALE",
        "mine",
    ),
}


@pytest.fixture(autouse=True)
def imports(folder, monkeypatch):
    """The modules that a test writes are forgotten after it."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name, module in list(sys.modules.items()):
        if str(folder) in repr(vars(module).get("__spec__")):
            del sys.modules[name]


def scores(*detectors, **options):
    results = detectbench.run(
        "attack=none", data=pairs(3), detectors=detectors, progress=False, **options
    )
    assert not results.failures, results.failures
    return [row["score"] for row in results.rows("scores")]


def doubled(values):
    return [2 * value for value in values]


def test_an_edit_to_a_built_in_method_keeps_its_cells_and_its_cache(paths, data_file, folder):
    ignored = shutil.ignore_patterns(".*", "tests", "docs", "entries", "*.egg-info")
    copy = shutil.copytree(ROOT, folder / "source" / "detectbench", ignore=ignored)
    words = "--data", str(data_file), *tiny.overrides(paths, ["number"], ["logrank"])
    words += "cache_dir=cache", "device=cpu"
    first = detectbench.run(*words[2:], data=data_file, progress=False).cells[0].id
    for name in "detectors/logrank.py", "detectors/shared/one_pass.py", "attacks/raid.py":
        (copy / name).write_text((copy / name).read_text() + f"\nprint('edited {name}')\n")
    shards = sorted(folder.glob("cache/v1/*/*.jsonl"))
    command = [sys.executable, "-m", "detectbench", "run", *words]
    env = os.environ | {"PYTHONPATH": str(copy.parent)}
    assert subprocess.check_output(command, env=env, text=True).count("edited") == 3
    assert sorted(folder.glob("cache/v1/*/*.jsonl")) == shards
    assert [path.stem for path in folder.glob("results/cells/*.json")] == [first]


@pytest.mark.parametrize("way", DEPENDENCIES)
def test_an_edit_to_what_a_plugin_imports_gives_new_scores_in_the_same_cell(folder, way):
    code, edited = DEPENDENCIES[way]
    (folder / "kit").mkdir()
    written = {"mine": code, "other": "SCALE = 1", "kit/inner": "SCALE = 1"}
    written["kit/outer"] = "from .inner import SCALE"
    written["kit/scaled"] = "def f(texts):\n    " + SIZES.format("SCALE")
    for name, text in written.items():
        (folder / f"{name}.py").write_text(text + "\n")
    first = scores("mine.py:f")
    (folder / f"{edited}.py").write_text(written[edited].replace("SCALE = 1", "SCALE = 2") + "\n")
    assert scores("mine.py:f") == doubled(first)
    assert [row["score"] for row in detectbench.load("results").rows("scores")] == doubled(first)


def test_two_files_may_each_have_a_detector_of_one_name(folder):
    for scale, name in enumerate("ab", 1):
        (folder / f"{name}.py").write_text("def f(texts):\n    " + SIZES.format(scale))
        scores(f"{name}.py:f")
    variants = sorted(row["variant"] for row in detectbench.load("results").rows())
    assert variants == ["detector.defined_in=a.py:f", "detector.defined_in=b.py:f"]


def test_so_may_two_folders_and_two_modules(folder):
    sys.path.append(str(folder))
    for scale, name in enumerate(["first", "second"], 1):
        (folder / name).mkdir()
        (folder / name / "mine.py").write_text("def f(texts):\n    " + SIZES.format(scale))
        scores(f"{name}/mine.py:f")
        scores(importlib.import_module(f"{name}.mine").f)
    assert len(detectbench.load("results").cells) == 4


class Loose:
    """Its members are named as optional ones are, and its annotations are not meant as checks."""

    stream, replays, features, needs = False, 0, None, None

    def __init__(self, cut: int | float = 1, words: list[str] = (), note: "any thing" = ""):  # noqa: F722
        self.words = [*words] and words + words[:1] + ["!"]

    def rewrite(self, texts, rt):
        return [" ".join([text, *self.words]) for text in texts]

    def fit(self, human, machine, rt):
        return Delegating()


class Delegating:
    def __getattr__(self, name):
        return {"score": lambda texts, rt: [*map(len, texts)], "save": str}.get(name)


def test_an_optional_member_counts_by_its_value(bench, folder):
    plugin = instantiate({}, {"cut": 0.5, "words": ["a"]}, "loose", Loose)
    results = bench("folds=2", attacks=[plugin], detectors=[Loose])
    assert next(results.rows("texts"))["text"].endswith(" a a !")
    assert detectbench.train("out", Loose, "train_dataset=sotu") == "out"


def test_a_module_that_is_older_than_its_file_stores_nothing(folder):
    def write(scale):
        (folder / "notebook_part.py").write_text("def f(texts):\n    " + SIZES.format(scale))

    write("1")
    sys.path.append(str(folder))
    first = scores((module := importlib.import_module("notebook_part")).f)
    write("2.0")
    assert scores(module.f) == first
    assert scores(importlib.reload(module).f) == doubled(first)


@dataclass
class Weighted:
    path: Path

    def score(self, texts, rt):
        file = Path(self.path) / "scale" if Path(self.path).is_dir() else Path(self.path)
        return [float(file.read_text()) * len(text) for text in texts]


@pytest.mark.parametrize("path", [Path("weights/scale"), Path("weights"), "weights/scale"])
def test_the_content_of_a_path_field_is_in_the_key(folder, path):
    (folder / "weights").mkdir()
    (folder / "weights" / "scale").write_text("1")
    first = scores(Weighted(path))
    (folder / "weights" / "scale").write_text("2.0")
    assert scores(Weighted(path)) == doubled(first)
    assert len(detectbench.load("results").cells) == 1


def opens_its_own_weights(texts):
    return [int(Path("weights").read_text()) * len(text) for text in texts]


def test_one_method_can_be_recomputed(folder, cli):
    (folder / "weights").write_text("1")
    first = scores(opens_its_own_weights)
    (folder / "weights").write_text("2")
    assert scores(opens_its_own_weights) == first
    assert scores(opens_its_own_weights, recompute=["opens_its_own_weights"]) == doubled(first)
    cli("run", "attack=none", "detector=newlines")
    words = "attack=none", "detector=newlines", "--recompute", "newlines", "--data", "missing.csv"
    assert "no such file" in cli("run", *words).refusal()
    assert detectbench.list_cache("newlines")  # A command with a mistake in it clears nothing.
    refusal = cli("run", "attack=none", "detector=newlines", "--recompute", "newline").refusal()
    assert "newline cannot be recomputed; the run has newlines, none" in refusal


type Scorer = Model


@dataclass
class Unresolved:
    model: Model = "a/b"
    bias: Tensor | None = None
    note: Annotated[str, "no model"] = "c/d"


@dataclass
class Aliased:
    model: Scorer | None = "a/b"


class Constructed:
    def __init__(self, model: Model = "a/b", bias: Tensor | None = None):
        self.model = model


@pytest.mark.parametrize("kind", [Unresolved, Aliased, Constructed])
def test_a_model_field_is_found_however_it_is_annotated(kind, paths, folder):
    assert [model for model, _ in models(kind())] == ["a/b"]

    def key():
        return detectbench.Runtime("cpu").identity.describe(plugin) | {"<volatile>": None}

    plugin = kind(str(shutil.copytree(paths["gpt2"], folder / "model")))
    before = key()
    (folder / "model" / "config.json").write_text("{}")
    assert key() != before


def test_a_model_named_with_and_without_its_commit_is_loaded_and_run_once(rt, paths, monkeypatch):
    loads, passes, load, read = [], [], loading.load, Reader.read
    monkeypatch.setattr(Hub, "commit", lambda *_: "0" * 40)
    monkeypatch.setattr(Hub, "on_disk", lambda *_: Path(paths["gpt2"]))
    monkeypatch.setattr(pool, "load", lambda *args: loads.append(args) or load(*args))
    monkeypatch.setattr(Reader, "read", lambda reader: passes.append(reader) or read(reader))
    for model in "x/y", f"x/y@{'0' * 40}":
        rt.token_stats(model, TEXTS[:2])
    assert (len(loads), len(passes)) == (1, 1)


def held():
    return {(each.method, each.kind) for each in detectbench.list_cache()}


def test_clearing_a_method_spares_all_that_others_use(bench, cli):
    bench(attacks=["number", "chain"], detectors=["tocsin", "detectgpt", "npr", "finetuned"])
    before = held()
    assert "step: cohesiveness" in cli("cache", "list", "tocsin").out
    assert "perturb" not in cli("cache", "list", "tocsin").out
    assert "perturb" in cli("cache", "list", "npr").out
    assert cli("cache", "clear", "tocsin", "npr", "chain", "finetuned").status == 0
    assert before - held() == {
        *(("tocsin", kind) for kind in ("scores", "step")),
        *(("finetuned", kind) for kind in ("scores", "models")),
        ("npr", "scores"),
        ("chain", "rewrites"),
    }
    assert {("number", "rewrites"), ("detectgpt, npr", "step")} <= held()
    assert "has nothing of logrnak" in cli("cache", "clear", "logrnak").refusal()
    assert "not seed=1" in cli("cache", "clear", "seed=1").refusal()
    assert cli("cache", "clear").status == 0
    assert cli("cache", "list").out == "No cached work.\n"
