"""A plugin can fail only its own cells, and is named when it does."""

import subprocess
import sys
from pathlib import Path

import pytest

import detectbench

from helpers import process

PLUGINS = """
import os, signal, sys

def good(texts):
    return [len(text) for text in texts]

def exits(texts):
    sys.exit(0)

def dies(texts):
    os.kill(os.getpid(), signal.SIGSEGV)

def vanishes(texts):
    os._exit(0)

class Pops:
    def score(self, texts, rt):
        return [len(texts.pop(0)) for _ in range(len(texts))]
"""
QUICK = "attack=none", "limit=4", "device=cpu", "cache_dir=c"


def flags(*names):
    Path("unruly.py").write_text(PLUGINS)
    return [word for name in names for word in ("--detector", f"unruly.py:{name}")]


@pytest.mark.parametrize("split", [1, 2])
def test_a_crash_is_named_and_the_other_cells_finish(split):
    done = process("run", *flags("dies", "good", "vanishes", "Pops"), *QUICK, f"split={split}")
    assert done.status == 1
    assert "detector dies failed: it ended the process (Segmentation fault)" in done.err
    assert "detector vanishes failed: it ended the process (status 0)" in done.err
    assert {row["detector"] for row in detectbench.load("results").rows()} == {"good", "Pops"}


def test_a_crash_in_python_names_its_function():
    flags()
    script = f"import detectbench; detectbench.run(*{QUICK}, detectors=['unruly.py:dies'])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b'unruly.py", line 11 in dies' in done.stderr


def test_an_exit_is_no_success(cli):
    flags()
    assert cli("check", "unruly.py:exits").status == 1
    done = process("check", "unruly.py:vanishes", "device=cpu")
    assert (done.status, done.err) == (1, "error: vanishes ended the process (status 0)\n")
    Path("early.py").write_text("raise SystemExit(0)")
    assert "early.py exits when it is imported" in cli("run", "--detector", "early.py:f").refusal()


@pytest.mark.parametrize("start", ["import twin_util\n", "lazy import twin_util\n", ""])
def test_two_plugins_each_get_their_own_neighbour(cli, folder, start):
    for name, scale in ("a", 1), ("b", -1):
        (folder / name).mkdir()
        (folder / name / "twin_util.py").write_text(f"SCALE = {scale}")
        body = "    import twin_util\n" * (not start) + "    return [twin_util.SCALE] * len(texts)"
        (folder / name / "p.py").write_text(f"{start}def {name}(texts):\n{body}")
    assert cli("run", "--detector", "a/p.py:a", "--detector", "b/p.py:b", *QUICK).status == 0
    rows = detectbench.load("results").rows("scores")
    assert {(row["detector"], row["score"]) for row in rows} == {("a", 1), ("b", -1)}


def test_a_neighbour_that_python_would_pass_over_is_named(cli, folder):
    (folder / "kit").mkdir()
    Path("kit/statistics.py").write_text("")
    Path("kit/p.py").write_text("import statistics\nf = len")
    assert (
        "statistics.py has the name of another" in cli("run", "--detector", "kit/p.py:f").refusal()
    )
