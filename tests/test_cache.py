"""What is computed again, and what is reused."""

import itertools
import json
import os
import random
import shutil
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from detectbench.benchmark.plugins import calls
from detectbench.benchmark.runtime.generation.generator import Generator
from detectbench.benchmark.runtime.models import loading, pool
from detectbench.benchmark.storage.cache import CacheTable

from helpers import pairs
from tiny import TEXTS


@pytest.fixture
def loads(monkeypatch):
    """The models that were loaded."""
    found, load = [], loading.load
    monkeypatch.setattr(pool, "load", lambda *args: found.append(args[1]) or load(*args))
    return found


@pytest.fixture
def prompts(monkeypatch):
    """The requests that reached a model."""
    found, stream = [], Generator.stream

    def counted(self, model, requests, *rest, **options):
        found.extend(requests)
        return stream(self, model, requests, *rest, **options)

    monkeypatch.setattr(Generator, "stream", counted)
    return found


def test_a_rerun_loads_no_model_and_replaces_its_own_results(bench, loads, folder):
    grid = {"attacks": ["none", "copa", "raidar_a"], "detectors": ["logrank", "tocsin", "roberta"]}
    first = bench(**grid)
    assert len(loads) == len(set(loads)) == 5  # Each model once.
    files = sorted((folder / "results").rglob("*"))
    assert bench(**grid).csv() == first.csv()
    assert len(loads) == 5
    assert sorted((folder / "results").rglob("*")) == files


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "attack.copa.lam=0.3",
        "attack.copa.human_prompt=Reword",
        "attack.copa.sampling.top_k=5",
        "quality.similarity.threshold=0.5",
        "dtype=bfloat16",
    ],
)
def test_a_change_that_can_matter_is_computed_again(bench, prompts, change):
    grid = {"attacks": ["copa"], "detectors": ["newlines"], "data": pairs(2)}
    first, second = bench(**grid), bench(change, **grid)
    assert len(prompts) == 4
    assert first.cells[0].id != second.cells[0].id


def test_batch_size_row_order_and_folders_do_not_matter(bench, loads):
    first = bench(attacks=["copa"])
    loads.clear()
    second = bench("batch_tokens=64", "batch_rows=2", "results_dir=other", attacks=["copa"])
    bench(attacks=["copa"], data={key: texts[::-1] for key, texts in pairs(8).items()})
    assert loads == []
    assert first.cells[0].id == second.cells[0].id


def test_new_weights_are_noticed(bench, loads, paths, folder):
    shutil.copytree(paths["gpt2"], folder / "model")
    before = bench("detector.logrank.model=model")
    shutil.rmtree(folder / "model")
    shutil.copytree(paths["base"], folder / "model")
    assert bench("detector.logrank.model=model").csv("scores") != before.csv("scores")
    assert len(loads) == 2


def test_a_plugins_code_is_in_its_key_but_its_comments_are_not(cli, folder, data_file):
    def run(body):
        log = "open('calls', 'a').write('x' * len(texts))"
        (folder / "mine.py").write_text(f"def size(texts):\n    {log}\n    return {body}\n")
        assert (
            cli("run", "--data", data_file, "--detector", "mine.py:size", "attack=none").status == 0
        )
        return (folder / "calls").stat().st_size

    assert run("[len(t) for t in texts]") == 48
    assert run("[len(t) for t in texts]  # Longer is likelier.") == 48
    assert run("[-len(t) for t in texts]") == 96


def test_a_closures_results_are_never_reused(bench):
    def scaled(sign):
        return lambda texts: [sign * len(text) for text in texts]

    up, down = (next(bench(detectors=[scaled(sign)]).rows())["auroc"] for sign in (1, -1))
    assert up == pytest.approx(1 - down)
    assert up != 0.5


def test_other_training_data_is_fitted_again(bench):
    def first_score(data):
        return next(bench(detectors=["shortcut"], data=data).rows("scores"))["score"]

    assert first_score(pairs(10)) != first_score(pairs(11))


def test_no_text_is_scored_twice(bench):
    seen, data = [], pairs(6)
    data["sampled"][1] = data["sampled"][0]

    def spy(texts):
        seen.extend(texts)
        return [0] * len(texts)

    results = bench(attacks=["none", "truncate"], detectors=[spy], data=data)
    assert len(seen) == len(set(seen)) == 6 + 5 + 5
    assert [row["n_machine"] for row in results.rows()] == [6, 6]


def test_a_sweep_shares_the_cache(bench, prompts):
    words = "detector.gltr.top=5,500", "attack.copa.lam=0,0.5"
    results = bench(*words, attacks=["copa"], detectors=["gltr"], data=pairs(3), multirun=True)
    assert len(prompts) == 2 * 3
    assert [row["variant"] for row in results.rows()] == [
        f"attack.lam={lam} detector.top={top}" for top in (5, 500) for lam in (0, 0.5)
    ]


def test_a_damaged_shard_is_computed_again(bench, folder, caplog):
    first = bench()
    for shard in (folder / "cache").rglob("*.jsonl"):
        shard.write_bytes(shard.read_bytes().replace(b"-", b"", 1)[:-9])
    again = bench()
    assert [r["score"] for r in again.rows("scores")] == pytest.approx(
        [r["score"] for r in first.rows("scores")]
    )
    assert "is damaged" in caplog.text


def test_slow_work_comes_in_small_chunks_unless_it_generates(rt, monkeypatch):
    monkeypatch.setattr(calls, "time", SimpleNamespace(monotonic=itertools.count(0, 100).__next__))
    for requests, wanted in (0, [2] + [1] * 28), (1, [2, 20, 8]), (10, [2, 13, 13, 2]):
        sizes = []
        for chunk in calls.chunks(TEXTS[:30], rt, calls.silent("", 30)):
            rt.meter.most_requests = requests * len(chunk)
            sizes.append(len(chunk))
        assert sizes == wanted


def test_many_writers_lose_nothing(folder):
    def write(number):
        table, rng = CacheTable(folder / "table"), random.Random(number)
        for i in range(50):
            table.put(f"{number} {i}", ["line\nbreak \u2028", i / 7])
            if rng.random() < 0.3:
                table.commit()
        table.commit()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    table = CacheTable(folder / "table")
    assert all(
        table.get(f"{n} {i}") == ["line\nbreak \u2028", i / 7] for n in range(8) for i in range(50)
    )


def test_a_full_disk_stops_the_run_with_a_clear_message(cli, data_file, folder, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    done = cli("run", "--data", data_file, "attack=none", "detector=newlines")
    assert done.status != 0
    assert "No space left on device" in done.err
    assert "Traceback" not in done.err
    assert [path for path in folder.rglob("*") if path.is_file()] == [data_file]


def test_a_result_of_a_later_format_is_refused(bench, cli, folder):
    bench()
    (path,) = (folder / "results").glob("cells/*.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 99}))
    assert "upgrade detectbench" in cli("report", "results").refusal()


@pytest.mark.parametrize("seed", range(20))
def test_a_table_holds_each_keys_first_whole_value_whatever_befalls_its_shards(folder, seed):
    rng, shards = random.Random(seed), []
    values = [0.1 + 0.2, None, "a\nb\u2028\ud800", [1, [True]], 1e-320, "NA"]
    for writer in [CacheTable(folder) for _ in range(6)]:  # None of them sees another's values.
        rows = {str(rng.randrange(9)): [rng.choice(values), rng.random()] for _ in range(4)}
        for key, value in rows.items():
            writer.put(key, value)
        writer.commit()
        path = max(folder.glob("*.jsonl"))
        if rng.random() < 0.4:
            data, at = path.read_bytes(), rng.randrange(path.stat().st_size)
            path.write_bytes(rng.choice([data[:at], data[:at] + b"\0" + data[at + 1 :]]))
        else:
            shards.append(rows)
    wanted, table = ChainMap(*shards), CacheTable(folder)
    assert [table.get(str(key)) for key in range(9)] == [wanted.get(str(key)) for key in range(9)]
