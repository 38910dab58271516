import math
import re
import subprocess
import sys
from functools import partial
from importlib import import_module

import pytest
import torch
from test_contract import ATTACKS, DETECTORS

from detectbench.benchmark.runtime.generation.generator import Generator
from detectbench.benchmark.runtime.scoring.passes import Passes
from detectbench.benchmark.runtime.scoring.scorer import Scorer

from helpers import ROOT
from speed import methods, parity, tables

METHODS = [*(("detector", name) for name in DETECTORS), *(("attack", name) for name in ATTACKS)]

# Stands for a machine that has only torch, transformers, accelerate and what they need. Its
# Python may be too old for lazy imports.
BARE = """
import runpy, sys
absent = "hydra omegaconf wandb datasets pyarrow pandas sklearn scipy rapidfuzz nltk pytest"
absent += " msgspec openai confusable_homoglyphs"
sys.modules |= dict.fromkeys(absent.split())
sys.set_lazy_imports_filter(lambda importer, *_: not str(importer).startswith("detectbench"))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_benchmark_runs_on_a_bare_machine_and_its_two_sides_agree():
    command = [sys.executable, "-c", BARE, ROOT / "scripts" / "speed" / "bench.py", "tiny"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("scores within"), done.stdout.count("same tokens")) == (8, 4)
    last = dict(re.findall(r"^\| (\w+=\w+) \|.*\| (.*) \|$", done.stdout, re.MULTILINE))
    assert last.keys() >= {f"{group}={name}" for group, name in METHODS}
    assert re.fullmatch("skipped: .*rapidfuzz.*", last["detector=raidar"])
    assert max(float(last[row]) for row in ("detector=finetuned", "attack=copa")) < 1e-4


@pytest.mark.parametrize(("group", "name"), METHODS)
def test_it_builds_the_method_that_a_run_does(paths, method, group, name):
    assert methods.build(paths, group, name) == method(group, name, *methods.CHANGES.get(name, ()))


def test_it_compares_every_verb_that_runs_a_model(paths):
    public = {name for cls in (Scorer, Passes, Generator) for name in vars(cls) if name[0] != "_"}
    compared = {name.partition(",")[0] for name in parity.verbs(paths)}
    assert public - compared == {
        "begin_chunk",
        "expect",
        "unsaved",
        "states",
        "token_spans",
        "count_tokens",
    }


@pytest.mark.parametrize(
    "wrong", [[1.01, "a"], [math.nan, "a"], [1.0, "b"], [1.0], [torch.tensor(0.99), "a"]], ids=str
)
def test_another_result_fails_its_row_and_the_run_but_not_the_next_row(capsys, wrong):
    def table(_):
        for name, found in ("first", wrong), ("second", [1.0001, "a"]):
            results = iter([found, [1.0, "a"]])
            yield name, partial(parity.compare, "cpu", name, lambda _, r=results: next(r))

    assert tables.run([table]) == 1
    assert re.search(r"first .* failed.*\n.* second .* 1e-04", capsys.readouterr().out)


@pytest.mark.parametrize(("module", "status"), [("no_such_library", 0), ("torch.no_such_part", 1)])
def test_only_a_missing_library_is_a_reason_to_skip(module, status):
    rows = [("imports", partial(import_module, module)), ("passes", list)]
    assert tables.run([lambda _: rows]) == status


def test_a_table_that_cannot_start_fails_alone(capsys):
    assert tables.run([lambda _: 1 / 0, lambda _: [("passes", list)]]) == 1
    assert "1 passed, 0 skipped, 1 failed" in capsys.readouterr().out
