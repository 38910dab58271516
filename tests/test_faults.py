"""Kills, crowds, broken disks and downloads, and input past the limits."""

import errno
import json
import os
import resource
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import huggingface_hub
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import detectbench
from detectbench import Chat, Request, Runtime, Sampling
from detectbench.benchmark.runtime.generation import local
from detectbench.benchmark.runtime.models import hub
from detectbench.benchmark.storage.cache import Cache, CacheTable

import tiny
from helpers import ROOT, assert_same, process, serving
from tiny import TEXTS


def test_a_run_that_is_killed_at_any_moment_ends_as_if_it_was_not(
    paths, data_file, folder, request
):
    rounds = request.config.getoption("--kills")
    grid = ["none", "copa", "raidar_a", "whitespace"], ["logrank", "fast_detectgpt", "shortcut"]
    words = "run", "--data", data_file, *tiny.overrides(paths, *grid), "device=cpu", "batch_rows=8"
    command = [sys.executable, ROOT / "tests" / "forks.py", str(rounds), *words]
    statuses = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert statuses == [[-9, 0]] * rounds
    for number in range(rounds):
        assert_same(f"{number}/results", "whole/results")


def test_rows_that_finish_together_are_all_on_disk(folder):
    def compute(_):
        time.sleep(0.2)
        yield from ({text: [1]} for text in "abc")
        assert CacheTable(folder).rows("abc") == [[1]] * 3

    assert CacheTable(folder).fill("abc", compute) == [[1]] * 3


def test_a_finished_completion_is_not_generated_again(paths, folder, monkeypatch):
    requests, real, asked = [Request(Chat.of(text)) for text in TEXTS[:6]], local.Local.stream, []

    def stops_once(self, requests, *more):
        asked.append(len(requests))
        for count, found in enumerate(real(self, requests, *more)):
            if (count, len(asked)) == (4, 1):
                raise KeyboardInterrupt
            yield found

    def generate(cache):
        def retry(done):
            return [len(tries) <= position % 3 for position, tries in done]

        rt = Runtime("cpu", cache=cache)
        return rt.generate(paths["instruct"], requests, Sampling(9), retry=retry)

    monkeypatch.setattr(local.Local, "stream", stops_once)
    with pytest.raises(KeyboardInterrupt):
        generate(Cache(folder))
    assert generate(Cache(folder)) == generate(Cache())
    assert asked == [6, 2, 6]


def test_eight_processes_share_a_cache_and_a_results_folder(data_file, folder):
    (folder / "mine.py").write_text(
        "import time\n\ndef size(texts):\n    time.sleep(0.2)\n    return [len(t) for t in texts]\n"
        "\ndef other(texts):\n    return [t.count('e') for t in texts]\n"
    )
    script = (
        "import detectbench, sys; sys.exit(len(detectbench.run('attack=none', 'device=cpu', "
        f"*sys.argv[1:], data='{data_file.name}', "
        "detectors=['mine.py:size', 'mine.py:other']).failures))"
    )

    def run(*words):
        return subprocess.run([sys.executable, "-c", script, *words], check=False).returncode

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(run, ["cache_dir=shared"] * 8)) == [0] * 8
    assert (
        run("cache_dir=shared", "results_dir=again") == run("cache_dir=c", "results_dir=alone") == 0
    )
    assert_same("results", "alone")
    assert_same("again", "alone")
    assert not list(folder.rglob("*.tmp"))


def test_a_read_only_cache_serves_what_it_has_and_names_itself_otherwise(
    bench, folder, monkeypatch
):
    before, real = bench().csv(), Path.open

    def refuses(path, mode="r", *more, **options):
        if "w" in mode and folder / "cache" in path.parents:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS))
        return real(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", refuses)
    found = bench(detectors=["logrank", "entropy"], failures=1)
    assert found.csv() == before
    assert (
        "(Read-only file system); make it writable or choose another" in found.failures[0].message
    )


def test_a_failed_download_fails_its_own_cells_only(bench, monkeypatch):
    def breaks(*_, **__):
        raise ConnectionError("Connection reset by peer")

    listing = hub.Listing("0" * 40, ("model.safetensors",), 1e6, 1)
    monkeypatch.setattr(hub.Hub, "_listing", lambda *_: listing)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", breaks)
    words = ["detector.entropy.model=an/example"]
    found = bench(*words, detectors=["entropy", "logrank"], failures=1)
    assert [row["detector"] for row in found.rows()] == ["logrank"]
    assert found.failures[0].message == (
        "the download of an/example failed (Connection reset by peer); run again to resume"
    )


@pytest.mark.parametrize("variable", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_download_works_with_a_timeout_of_years(variable, folder):
    commit = "0" * 40

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            for header in [("X-Repo-Commit", commit), ("ETag", "a"), ("Content-Length", "5")]:
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"words")

    script = (
        "from detectbench.benchmark.runtime.models.hub import Hub\n"
        f"print(Hub().file('an/example@{commit}', 'vocab.txt').read_text())"
    )
    with serving(Handler) as (_, address):
        env = {"HF_ENDPOINT": address, "HF_HUB_OFFLINE": "0"}
        env |= {"HF_HUB_CACHE": str(folder / "hub"), variable: str(10**9)}
        done = subprocess.run(
            [sys.executable, "-c", script], env=os.environ | env, capture_output=True, check=False
        )
    assert done.stdout == b"words\n", done.stderr.decode()


def test_a_sweep_goes_on_and_lists_every_failure(cli, data_file, folder):
    (folder / "mine.py").write_text(
        "class Odd:\n    def score(self, texts, rt):\n"
        "        assert rt.seed == 2, f'seed {rt.seed}'\n        return [*map(len, texts)]\n"
    )
    done = cli(
        "run", "-m", "--data", data_file, "--detector", "mine.py:Odd", "attack=none", "seed=1,2,3"
    )
    assert (done.status, len(detectbench.load("results").cells)) == (1, 1)
    assert all(f"detector Odd failed: AssertionError: seed {n}" in done.err for n in (1, 3))


class Paid:
    def __init__(self, api_key, url):
        self.length = len(api_key)

    def score(self, texts, rt):
        assert self.length == len("sk-hidden")
        return [*map(len, texts)]


def test_a_secret_reaches_no_file(cli, data_file, folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hidden")
    words = "run", "-m", "--data", data_file, "attack=none", "detector=newlines", "seed=1,2"
    address = "endpoint.base_url='http://me:sk-hidden@127.0.0.1:9/v1'"
    assert "holds a secret" in cli(*words, address, "hydra/launcher=basic").refusal()
    assert cli(*words, address).status == cli(*words, "hydra/launcher=basic").status == 0
    (folder / "options" / "detector").mkdir(parents=True)
    (folder / "options" / "detector" / "paid.yaml").write_text(
        "paid: {_target_: test_faults.Paid, api_key: '${oc.env:OPENAI_API_KEY}', url: ''}"
    )
    own = "run", "--data", data_file, "--config-dir", "options", "attack=none", "detector=paid"
    address = "detector.paid.url='https://example.org/score?mode=1&api_key=sk-hidden'"
    assert cli(*own, address).status == cli(*own, "hydra/launcher=basic").status == 0
    assert not [p for p in folder.rglob("*") if p.is_file() and b"sk-hidden" in p.read_bytes()]


def endless_line(path):
    path.write_text("text,label\n" if path.suffix == ".csv" else '{"text":"a","label":"ai"}\n' * 2)
    with path.open("a") as file:
        file.write("x" * (1 << 21))
    os.truncate(path, 8 << 30)  # A sparse file, which takes no room.


def huge_document(path):
    path.write_text("[" + " " * (1 << 21))
    os.truncate(path, 8 << 30)


def many_rows(path):
    with pq.ParquetWriter(path, pa.schema({"text": pa.null(), "label": pa.null()})) as writer:
        writer.write(pa.table({name: pa.nulls(50_000_001) for name in ("text", "label")}))


def zip_bomb(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "x")
        archive.infolist()[0].file_size = 3 << 30


def long_file(path):
    (path / "human").mkdir(parents=True)
    huge_document(path / "human" / "a.txt")


PAST_THE_LIMITS = {
    "line.csv": (endless_line, "line 2 has over 64,000,000 characters"),
    "line.jsonl": (endless_line, "line 3 has over 64,000,000 characters"),
    "document.json": (huge_document, "a JSON document of over 2 GB"),
    "deep.json": (lambda path: path.write_text("[" * 10**7), "nested too deeply"),
    "rows.csv": (
        lambda path: path.write_text("text,label\n" + "a,\n" * 50_000_001),
        "over 50,000,000 rows",
    ),
    "rows.parquet": (many_rows, "over 50,000,000 rows"),
    "bomb.xlsx": (zip_bomb, "it unpacks to over 2 GB"),
    "folder": (long_file, "has a text of over 1,000,000 characters"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(folder, name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    make, message = PAST_THE_LIMITS[name]
    make(folder / name)
    words = "attack=none", "detector=newlines", "device=cpu"
    assert message in process("run", "--data", name, *words, preexec_fn=cap).refusal()
    (folder / name).unlink() if name != "folder" else (folder / name / "human" / "a.txt").unlink()
