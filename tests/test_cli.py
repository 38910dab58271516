"""The command line, as a user meets it."""

import json
import os
import signal
import subprocess
import sys
import time
from importlib.util import find_spec

import pytest

from detectbench import list_methods
from detectbench.benchmark.runtime.models import hardware, hub
from detectbench.benchmark.runtime.models import loading as models

import tiny
from helpers import ROOT, pairs, process

QUICK = "attack=none", "detector=newlines"
LATE_IMPORT = """
import pathlib, sys

def size(texts):
    if not (note := pathlib.Path("had_triton")).exists():
        note.write_text(str([name in sys.modules for name in ("transformers", "triton")]))
    import {}
    return [len(text) for text in texts]
"""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("attack=coap", "no attack named coap; did you mean copa?"),
        ("detector=[logrank,robrta]", "did you mean roberta?"),
        ("models=huge", "choose from gpu, medium, paper, small"),
        ("limt=3", "no setting named limt; did you mean limit?"),
        ("attack.copa.lambda=1", "did you mean attack.copa.lam?"),
        ("attack=none attack.copa.lam=1", "add attack=copa"),
        ("attack.copa.lam=much", "attack.copa.lam must be a number"),
        ("attack.copa.contrast=never", "choose from every_step, first_token"),
        ("attack=none,copa", "add -m"),
        ("detector.tocsin.base=tocsin", "wraps itself"),
        ("detector=classifier", "has no default"),
        ("fpr=5", "fractions between 0 and 1"),
        ("limit=0", "limit must be at least 1"),
        ("device=tpu", "use auto, cpu, cuda"),
        ("device=cuda:99", "use device=auto"),
        ("dtype=int8", "use auto, float32"),
        ("copa", "write KEY=VALUE"),
        ("--data nowhere.csv", "nowhere.csv: there is no such file"),
        ("--data human.csv", "has no machine text"),
        ("--detector nowhere.py:f", "there is no file nowhere.py"),
        ("--detector logrank", "for a built-in, write detector=logrank"),
        ("attack=copa_published detector=newlines", "sotu has no published rewrites"),
        ("attack=none detector=logrank models.scorer=./gone", "cannot be had"),
        ("attack=copa attack.copa.model=openai:gpt-4o", "needs the model's logits"),
        ("attack=raidar_a attack.raidar_a.model=openai:gpt-4o", "needs a key in OPENAI_API_KEY"),
        ("attack=none detector=newlines results_dir=human.csv", "not a folder that can be written"),
        ("attack=none detector=newlines protocol=matched --data unpaired.csv", "not paired"),
        ("attack=none detector=newlines wandb=online", "set WANDB_API_KEY"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(cli, folder, monkeypatch, words, message):
    monkeypatch.setenv("NETRC", str(folder / "netrc"))
    monkeypatch.setattr(models, "load", pytest.fail)
    monkeypatch.setattr(hub.Hub, "fetch", pytest.fail)
    if "cannot be had" not in message:
        monkeypatch.setattr(hub.Hub, "on_disk", lambda *_: folder)
    (folder / "human.csv").write_text("text,label\na,human\n")
    (folder / "unpaired.csv").write_text("text,label\na,human\nb,ai\n")
    assert message in cli("run", *words.split()).refusal()
    assert not (folder / "results").exists()


def test_a_machine_that_cannot_hold_dipper_is_told_before_any_download(cli, monkeypatch):
    monkeypatch.setattr(hardware, "total_memory", lambda device: 16e9)
    monkeypatch.setattr(hub.Hub, "_listing", pytest.fail)
    line = cli("run", "attack=dipper", "device=cpu").refusal()
    assert "dipper-paraphraser-xxl needs 44 GB in float32, and this machine has 16 GB" in line


def test_a_pair_of_two_families_is_refused_before_scoring(cli, paths):
    pair = f"models.base={paths['base']}", f"models.instruct={paths['foreign']}"
    assert (
        "different tokenizers" in cli("run", "attack=none", "detector=binoculars", *pair).refusal()
    )


def test_the_main_job_prints_its_table_and_draws_its_curves(cli, paths, data_file, folder):
    grid = ["none", "copa", "raidar_a"], ["logrank", "fast_detectgpt", "tocsin", "roberta"]
    words = [w for w in tiny.overrides(paths, *grid) if not w.startswith(("attack=", "detector="))]
    done = cli("run", "--data", data_file, *words)
    assert done.status == 0
    title, header, _, *rows = done.out.splitlines()[:6]
    assert "TPR (an invalid rewrite earns nothing) at 5% FPR" in title
    assert (done.out.count("intervals"), done.out.count("By paired tests")) == (1, 1)
    assert header.startswith("Dataset  Attack")
    assert [word for word in header.split() if word in grid[1]] == grid[1]
    assert [row.split()[1] for row in rows] == grid[0]
    assert "copa on pairs: 100%" in done.err
    assert (folder / "results" / "roc.png").read_bytes().startswith(b"\x89PNG")
    assert len(cli("report", "results", "--format", "csv").rows) == 12


@pytest.mark.parametrize("imports", ["math", "triton"])
def test_a_run_that_loads_a_model_ends_cleanly(paths, data_file, folder, imports):
    if not find_spec(imports):
        pytest.skip("this build of torch comes without Triton")
    (folder / "late.py").write_text(LATE_IMPORT.format(imports))
    words = "--data", data_file, "--detector", "late.py:size", "cache_dir=c"
    done = process("run", *words, *tiny.overrides(paths, ["none"], ["logrank"]))
    assert done.status == 0, done.err
    *progress, last = filter(None, done.err.splitlines())
    assert all("%|" in line for line in progress), done.err
    assert last.startswith("Results are in")
    if not hardware.may_have_gpu():
        assert (folder / "had_triton").read_text() == "[True, False]"


def test_all_runs_every_pair_and_lists_what_it_cannot(cli, paths, folder, monkeypatch):
    monkeypatch.setattr(hardware, "total_memory", lambda device: 16e9)
    (folder / "few.json").write_text(json.dumps(pairs(6)))
    names = {
        group: [e.name for e in list_methods() if e.group == group]
        for group in ("attack", "detector")
    }
    names["detector"].remove("classifier")
    names["attack"] = [name for name in names["attack"] if name not in ("stored", "best")]
    words = tiny.overrides(paths, names["attack"], names["detector"])
    words = [w for w in words if not w.startswith(("attack=", "detector=", "attack.dipper"))]
    for chosen, count in [
        (["attack=all", "detector=logrank"], len(names["attack"]) - 6),
        (["attack=truncate", "detector=all"], len(names["detector"])),
    ]:
        group, results = chosen[chosen[1].endswith("all")].removesuffix("=all"), f"{count}"
        own = [w for w in words if w.startswith((group, "models", "quality"))]
        done = cli(
            "run", "--data", "few.json", "folds=3", f"results_dir=r{results}{group}", *chosen, *own
        )
        assert done.status == 0, done.err
        assert len(cli("report", f"r{results}{group}", "--format", "csv").rows) == count
        if group == "attack":
            assert "skipped attack dipper: kalpeshk2011/dipper-paraphraser-xxl needs" in done.err
            assert "skipped attack copa_published on few: few has no published" in done.err


def test_other_weights_never_keep_a_checkpoints_bare_name(bench, paths):
    assert f"radar (model={paths['roberta']})" in bench(detectors=["radar"]).table()


@pytest.mark.filterwarnings("error:Module globals")
def test_a_plugin_that_raises_fails_its_own_cells_only(cli, folder, data_file):
    (folder / "mine.py").write_text(
        "def broken(texts):\n    return 1 / 0\n\n"
        "class Size:\n    def score(self, texts, rt):\n        return [len(t) for t in texts]\n"
    )
    plugins = "--detector", "mine.py:broken", "--detector", "mine.py:Size"
    done = cli("run", "--data", data_file, *plugins, "attack=none")
    assert done.status == 1
    assert 'mine.py", line 2, in broken\n    return 1 / 0' in done.err
    assert "error: detector broken failed: ZeroDivisionError" in done.err
    assert [row["detector"] for row in cli("report", "results", "--format", "csv").rows] == ["Size"]


def test_output_is_utf_8_in_any_locale():
    done = process(
        "list", "copa", "tocsin", "dna_gpt", env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    assert "n·ln n" in done.out


def test_hydras_own_flags_pass_through():
    done = process("run", "attack=copa", "attack.copa.lam=0.3", "--cfg", "job")
    assert "lam: 0.3" in done.out


def test_a_sweep_through_hydras_launcher(cli, data_file):
    assert (
        process(
            "run",
            "-m",
            "--data",
            data_file,
            *QUICK,
            "seed=1,2",
            "hydra/launcher=basic",
            "cache_dir=c",
        ).status
        == 0
    )
    rows = cli("report", "results", "--format", "csv").rows
    assert sorted(row["variant"] for row in rows) == ["dataset.seed=1", "dataset.seed=2"]


@pytest.mark.parametrize(
    "words", [["--help"], ["list"], ["run", *QUICK, "cache_dir=c", "device=cpu"]]
)
def test_torch_is_not_imported_where_no_model_runs(words):
    command = [sys.executable, "-X", "importtime", "-m", "detectbench", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "| detectbench.cli" in done.stderr
    assert " torch\n" not in done.stderr


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes(folder, data_file, sent):
    (folder / "slow.py").write_text(
        "import pathlib, time\n\n"
        "def size(texts):\n"
        "    calls = pathlib.Path('calls')\n"
        "    if calls.exists() and not pathlib.Path('waiting').exists():\n"
        "        pathlib.Path('waiting').touch()\n"
        "        time.sleep(60)\n"
        "    calls.open('a').write('x' * len(texts))\n"
        "    return [len(text) for text in texts]\n"
    )
    words = [
        "run",
        "--data",
        str(data_file),
        "--detector",
        "slow.py:size",
        "attack=none",
        "cache_dir=c",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "detectbench", *words],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs, such as CI's, inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as running:
        while not (folder / "waiting").exists():
            assert running.poll() is None
            time.sleep(0.05)
        running.send_signal(sent)
        assert "Traceback" not in running.stderr.read()
    assert running.returncode == (-9 if sent == signal.SIGKILL else 130)
    assert process(*words).status == 0
    assert (folder / "calls").stat().st_size == 48


def test_every_detector_is_described():
    for entry in list_methods():
        if entry.group == "detector":
            assert {"Paper", "Training data", "Departures", "Checked"} <= set(entry.details)


def test_the_methods_page_is_up_to_date(cli):
    assert cli("list", "--markdown").out == (ROOT / "docs" / "methods.md").read_text("utf-8")
