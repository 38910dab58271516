"""Work that is shared among processes, and among the jobs of a real Slurm controller and node."""

import getpass
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest

import tiny
from helpers import assert_same, process

# Each call is written down. While the file `hold` is there, a process's second call waits.
PLUGINS = """
import os, pathlib, time

calls = []

def note(kind, texts):
    while calls and pathlib.Path("hold").exists():
        pathlib.Path("waiting").touch()
        time.sleep(0.1)
    calls.append(kind)
    with open("calls", "a") as file:
        file.writelines(f"{kind} {os.getpid()} {text.encode().hex()}\\n" for text in texts)

def pad(texts):
    note("pad", texts)
    return [text + " " * (len(text) % 5) for text in texts]

def same(texts):
    note("same", texts)
    return texts

def size(texts):
    note("size", texts)
    return [len(text) for text in texts]

def broken(texts):
    raise ValueError("no luck")
"""
QUICK = "attack=none", "--detector", "mine.py:size", "device=cpu", "cache_dir=c"


@pytest.fixture(autouse=True)
def plugins(folder):
    (folder / "mine.py").write_text(PLUGINS)


def calls(kind):
    """How often each text was given to a plugin, and to how many processes."""
    rows = [
        line.split() for line in Path("calls").read_text().splitlines() if line.startswith(kind)
    ]
    return Counter(row[2] for row in rows), len({row[1] for row in rows})


def test_a_split_run_gives_the_results_of_a_whole_one(cli, paths, data_file):
    grid = tiny.overrides(paths, ["none", "copa"], ["logrank", "shortcut"])
    own = "--attack", "mine.py:pad", "--detector", "mine.py:size", "protocol=[as_is,matched]"
    words = "run", "--data", data_file, *grid, *own, "device=cpu"
    done = process(*words, "split=2", "cache_dir=c")
    assert done.status == 0, done.err
    for kind in "pad", "size":
        counts, _ = calls(kind)
        assert set(counts.values()) == {1}
    assert calls("pad")[1] == 2
    assert cli(*words, "results_dir=whole").status == 0
    assert_same("results", "whole")


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def say(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False).stdout.strip()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def slurm():
    """A controller and a node on loopback, with their own key, ports and folders."""
    if not all(map(shutil.which, ("slurmctld", "slurmd", "munged"))) or os.geteuid():
        pytest.skip("needs Slurm and munge, and root")
    host = socket.gethostname().partition(".")[0]
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # A socket's path is short.
        home.chmod(0o755)
        settings = f"""
            ClusterName=t SlurmctldHost={host}(127.0.0.1) SlurmUser={getpass.getuser()}
            SlurmctldPort={free_port()} SlurmdPort={free_port()} MpiDefault=none KillWait=1
            AuthType=auth/munge AuthInfo=socket={home}/munge,cred_expire=6
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            ProctrackType=proctrack/linuxproc TaskPlugin=task/none SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU SlurmdParameters=config_overrides
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            StateSaveLocation={home} SlurmdSpoolDir={home}
            SlurmctldPidFile={home}/ctld.pid SlurmdPidFile={home}/d.pid
        """.split()
        settings.append(f"NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000")
        settings.append("PartitionName=p Nodes=ALL Default=YES State=UP\n")
        (home / "slurm.conf").write_text("\n".join(settings))
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SLURM_CONF", f"{home}/slurm.conf")

        def start(*words):
            log = stack.enter_context((home / f"{words[0]}.log").open("w"))
            daemon = stack.enter_context(subprocess.Popen(words, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        say("mungekey", "-c", "-k", f"{home}/key")
        files = {"key-file": "key", "socket": "munge", "pid-file": "m.pid", "seed-file": "seed"}
        start("munged", "-F", *(f"--{flag}={home}/{name}" for flag, name in files.items()))
        wait_for((home / "munge").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: say("sinfo", "-h", "-o", "%t") == "idle")
        yield
        say("scancel", "--user", getpass.getuser())
        wait_for(lambda: not say("squeue", "-h"))


def test_a_sweep_on_slurm_rewrites_once_and_lists_its_failures(slurm, cli, data_file):
    own = "--attack", "mine.py:same", "--detector", "mine.py:broken", "detector=newlines,shortcut"
    words = "run", "-m", "--data", data_file, *own, "device=cpu"
    done = process(*words, "hydra/launcher=slurm_cpu", "split=2", "cache_dir=c")
    assert done.status == 1, done.err
    assert "detector broken failed: ValueError: no luck" in done.err
    assert "shortcut" in done.out
    counts, processes = calls("same")
    assert (len(counts), set(counts.values()), processes) == (24, {1}, 2)
    cli(*words, "results_dir=whole")
    assert_same("results", "whole")


@pytest.mark.parametrize("order", ["requeue", "cancel"])
def test_a_job_that_is_requeued_or_cancelled_resumes(slurm, cli, data_file, folder, order):
    words = ["run", "--data", str(data_file), *QUICK, "hydra/launcher=slurm_cpu"]
    (folder / "hold").touch()
    command = [sys.executable, "-m", "detectbench", *words]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as driver:
        try:
            wait_for(lambda: (folder / "waiting").exists() or driver.poll() is not None)
            assert driver.poll() is None, driver.stderr.read()
            job, first = say("squeue", "-h", "-o", "%i"), len(calls("size")[0])
            say(*(["scancel"] if order == "cancel" else ["scontrol", "requeue"]), job)
            wait_for(lambda: say("squeue", "-h", "-o", "%T") in ("", "PENDING"))
            (folder / "hold").unlink()
            if order == "requeue":
                assert driver.wait(180) == 0
        finally:
            driver.kill()  # Without an accounting database, submitit never hears of a cancellation.
    if order == "cancel":
        assert process(*words).status == 0
    counts, processes = calls("size")
    assert 0 < first < 48
    assert (len(counts), set(counts.values()), processes) == (48, {1}, 2)
    cli(*words[:-1], "results_dir=whole", "cache_dir=other")
    assert_same("results", "whole")


def test_a_job_that_is_killed_is_listed_and_the_others_finish(data_file, folder):
    (folder / "dies.py").write_text(
        "import os\n\nclass Dies:\n    def score(self, texts, rt):\n"
        "        return os.kill(os.getpid(), 9) if rt.seed == 1 else [*map(len, texts)]\n"
    )
    words = "--detector", "dies.py:Dies", "attack=none", "seed=1,2", "device=cpu", "cache_dir=c"
    done = process("run", "-m", "--data", data_file, *words, "hydra/launcher=submitit_local")
    assert done.status == 1
    assert "seed=1" in done.err.splitlines()[-1]
    assert "it was cancelled or killed" in done.err.splitlines()[-1]
    assert "Dies" in done.out


def test_the_stages_of_a_sweep_and_a_mistake_that_ends_it_early(cli, paths, folder):
    own = [f"dataset.twins.{s}" for s in ("humans=sotu", f"writer.tokenizer={paths['gpt2']}")]
    own += ["dataset.twins.writer.sampling.max_new_tokens=9", *tiny.overrides(paths, ["number"])]
    words = "run", "-m", "detector=newlines,shortcut", "split=2", "hydra/launcher=basic"
    done = cli(*words, "dataset=twins", "limit=6", *own)
    stages = re.findall(r"(?m)^(\w+): (\d+) tasks", done.err)
    assert (done.status, stages) == (0, [("data", "1"), ("attacks", "2"), ("scores", "4")])
    done = cli(*words, "--data", "missing.csv", "attack=none")
    assert (done.status, done.err.count("Waiting"), done.err.count("no such file")) == (1, 1, 2)
