"""Each model reads each text once: for all detectors, however they pair it, and for later runs."""

import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as hf

import detectbench
from detectbench import Model, Pass, Runtime
from detectbench.benchmark.plugins import calls
from detectbench.benchmark.runtime import TokenStats
from detectbench.benchmark.runtime.models.loading import Loaded
from detectbench.benchmark.storage.arrays import ArrayTable, Kept
from detectbench.benchmark.storage.cache import Cache, Note

import tiny
from helpers import pairs
from tiny import TEXTS

SOME = [*TEXTS[:5], " ".join(TEXTS[:12]), "a", ""]
FIELDS = [field.name for field in fields(TokenStats)][:-1]
SAMPLE = Path(__file__).parent / "formats" / "1" / "statistics"


@pytest.fixture
def read(monkeypatch):
    """How many rows each model has read, without the two that check it when it is loaded."""
    counts, start = Counter(), Loaded.__init__

    def counted(loaded, model, name):
        start(loaded, model, name)

        def count(_, inputs):
            counts[Path(name).name] += len(inputs[0]) * (inputs[0].shape != (2, 3))

        model.get_input_embeddings().register_forward_pre_hook(count)

    monkeypatch.setattr(Loaded, "__init__", counted)
    return counts


@pytest.fixture
def fresh(folder, device):
    """A new runtime on the test's cache, as a later run has."""
    return lambda dtype="float32", **options: Runtime(
        device, dtype, cache=Cache(folder / "cache"), **options
    )


def table(stats):
    return torch.cat([torch.stack([getattr(s, name) for name in FIELDS]) for s in stats], 1)


def assert_close(found, expected):
    assert torch.allclose(table(found), table(expected), atol=2e-3, rtol=2e-3)


def shards(folder):
    return sorted(folder.glob("cache/v1/*/*.safetensors"))


@pytest.mark.parametrize("models", [["gpt2"], ["base", "instruct"]], ids=str)
def test_a_later_run_gets_the_very_same_numbers_without_a_model(fresh, paths, models):
    wanted, found = Pass(*(paths[name] for name in models)), []
    for rt in fresh(max_tokens=300), fresh(max_tokens=300, seed=5, batch_tokens=100):
        with rt.meter.truncation() as truncated:
            found.append(table(rt.token_stats(wanted, SOME)))
        assert truncated == {SOME[5]}
    assert torch.equal(*found)
    assert not rt.models.loaded


def test_a_pair_leaves_every_pairing_of_its_models(fresh, rt, paths, folder):
    a, b = paths["base"], paths["instruct"]
    tokens = sum(map(len, fresh().token_stats(Pass(a, b), TEXTS[:40])))
    assert sum(file.stat().st_size for file in shards(folder)) < 2 * 36 * tokens
    later = fresh()
    for wanted in Pass(a), Pass(b), Pass(b, a), Pass(a, a):
        assert_close(later.token_stats(wanted, TEXTS[:40]), rt.token_stats(wanted, TEXTS[:40]))
    assert not later.models.loaded


def test_a_pair_that_cuts_a_text_shorter_leaves_nothing_for_it(fresh, rt, paths):
    """The tiny gpt2 has a shorter context than its partner."""
    wanted = Pass(paths["base"], paths["gpt2"])
    first = fresh().token_stats(wanted, SOME)
    alone = fresh().token_stats(paths["base"], SOME)
    assert len(alone[5]) > len(first[5]) == 511
    assert_close(alone, rt.token_stats(paths["base"], SOME))
    assert torch.equal(table(fresh().token_stats(wanted, SOME)), table(first))


@pytest.mark.parametrize("change", ["vocabulary", "start"])
def test_a_partner_that_reads_otherwise_alone_gets_its_own_pass(fresh, rt, paths, folder, change):
    model, other = hf.AutoModelForCausalLM.from_pretrained(paths["instruct"]), str(folder / "other")
    if change == "vocabulary":
        model.resize_token_embeddings(tiny.VOCABULARY + 300, mean_resizing=False)
    model.save_pretrained(other)
    tiny.tokenizer("<s> $A" if change == "start" else "$A").save_pretrained(other)
    fresh().token_stats(Pass(paths["base"], other), SOME)
    for wanted in Pass(other), Pass(other, paths["base"]):
        assert_close(fresh().token_stats(wanted, SOME), rt.token_stats(wanted, SOME))


def test_what_changes_the_numbers_is_in_the_key(fresh, paths, folder):
    model = str(shutil.copytree(paths["base"], folder / "model"))
    fresh().token_stats(model, SOME)

    def runs(rt, **options):
        rt.token_stats(Pass(model, **options), SOME)
        return bool(rt.models.loaded)

    assert not runs(fresh())
    assert runs(fresh(max_tokens=20))
    assert runs(fresh("bfloat16"))
    assert runs(fresh(), prepend_bos=True)
    assert runs(fresh(), reference=paths["instruct"])
    shutil.copy(Path(paths["instruct"], "model.safetensors"), model)
    assert runs(fresh())


def test_a_detector_cannot_change_what_the_next_one_reads(rt, paths):
    before = table(stats := rt.token_stats(paths["gpt2"], SOME))
    stats[0].logprob.zero_()
    assert torch.equal(table(rt.token_stats(paths["gpt2"], SOME)), before)


def test_reused_statistics_count_in_a_detectors_time(fresh, paths, monkeypatch):
    first, hidden = fresh(), Loaded.hidden
    first.token_stats(Pass(paths["base"], paths["instruct"]), ["Both are loaded."])
    monkeypatch.setattr(Loaded, "hidden", lambda *a: first.meter.charge(100) or hidden(*a))
    for rt, reference, seconds in (first, "instruct", 200), (fresh(), "base", 100):
        began = rt.meter.clock()
        rt.token_stats(Pass(paths["base"], paths[reference]), TEXTS[:1])
        assert rt.meter.clock() - began == pytest.approx(seconds, abs=20)


def test_a_further_sum_counts_only_in_the_time_of_who_asked(rt, paths, monkeypatch):
    now = [0.0]

    def slow(logp, q, uniform):
        now[0] += 100
        return logp[:, :1]

    slow.draws = 0
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    rt.expect([further := Pass(paths["gpt2"], reductions=(slow,))], TEXTS[:1])
    for wanted, seconds in (paths["gpt2"], 0), (further, 100):
        began = rt.meter.clock()
        rt.token_stats(wanted, TEXTS[:1])
        assert rt.meter.clock() - began == pytest.approx(seconds)


def test_chunks_stay_bounded_while_statistics_come_from_disk(fresh, paths):
    for rt in fresh(), fresh():
        rt.token_stats(paths["gpt2"], TEXTS[:1])
    texts = [f"{i:0100000}" for i in range(40)]
    assert max(map(len, calls.chunks(texts, rt, calls.silent("", 0)))) == 4


def test_a_pass_that_joins_an_unsaved_one_is_saved(fresh, paths):
    (rt := fresh()).begin_chunk(TEXTS[:2])
    rt.expect([pair := Pass(paths["instruct"], paths["base"])], TEXTS[:2])
    with rt.unsaved():
        rt.token_stats(paths["base"], TEXTS[:5])
    assert {each.texts for each in detectbench.list_cache()} == {2}
    (later := fresh()).token_stats(pair, TEXTS[:2])
    assert not later.models.loaded


@pytest.mark.parametrize("damage", ["a flipped bit", "cut short", "empty", "another note"])
def test_a_damaged_shard_is_computed_again_and_mended(fresh, paths, folder, caplog, damage):
    expected = table(fresh().token_stats(paths["gpt2"], SOME))
    (shard,) = shards(folder)
    data = shard.read_bytes()
    damaged = {
        "a flipped bit": data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        "cut short": data[:-40],
        "empty": b"",
        "another note": data.replace(b"[false, ", b"[true,  "),
    }
    shard.write_bytes(damaged[damage])
    found = table(fresh().token_stats(paths["gpt2"], SOME))
    assert torch.allclose(found, expected, atol=2e-3, rtol=2e-3)
    assert "is damaged" in caplog.text
    (later := fresh()).token_stats(paths["gpt2"], SOME[:5])
    assert not later.models.loaded


def test_a_cache_that_is_cleared_during_a_run_costs_only_time(fresh, paths):
    expected = (rt := fresh()).token_stats(paths["gpt2"], SOME)
    detectbench.clear_cache()
    rt.begin_chunk()
    assert_close(rt.token_stats(paths["gpt2"], SOME), expected)
    assert [each.texts for each in detectbench.list_cache()] == [len(SOME)]


def test_many_writers_lose_nothing_and_all_readers_agree(folder):
    def write(worker):
        own = ArrayTable(folder / "table", Note("test"))
        for text in range(worker, worker + 20):
            own.put({str(text): Kept(np.float32([[text, worker]]), False, 0.0)})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    texts = [str(text) for text in range(27)]
    first, second = (ArrayTable(folder / "table", Note("test")).get(texts) for _ in range(2))
    assert [first[text].values[0, 0] for text in texts] == list(range(27))
    assert all((first[text].values == second[text].values).all() for text in texts)


def test_the_stored_sample_opens():
    found = ArrayTable(SAMPLE, Note(""), dry=True).get(["A sample.", "a"])
    assert found["A sample."].values.tolist() == [[-1.5, 3, 2.25, -0.5, -2.25, 4]]
    assert (found["A sample."][1:], found["a"].values.shape) == ((True, 0.25), (0, 6))


# Whole runs


@dataclass(frozen=True)
class Worst:
    """It declares nothing, as the documented plugin does."""

    model: Model
    reference: Model | None = None

    def score(self, texts, rt):
        stats = rt.token_stats(Pass(self.model, self.reference), texts)
        return [(s.logprob - s.mean).min().item() for s in stats]


@dataclass(frozen=True)
class Norm:
    model: Model
    layer: int | None = None
    max_tokens: int = 512

    def score(self, texts, rt):
        states = rt.encode(self.model, texts, self.max_tokens, self.layer)
        return [(s[:, 0].sum() + s[-1, 1]).item() for s in states]


def scores(results, name):
    (cell,) = (cell for cell in results.cells if cell.name("detector") == name)
    return cell.scores()["score"].to_pylist()


def test_detectors_that_pair_models_differently_share_them(bench, paths, read):
    words = [f"detector.{name}.model={paths['base']}" for name in ("logrank", "lastde_pp")]
    words += [
        f"detector.fast_detectgpt.{k}={paths[v]}"
        for k, v in [("model", "base"), ("sampler", "instruct")]
    ]
    names = ["logrank", "lastde_pp", "binoculars", "fast_detectgpt"]
    together = bench(*words, detectors=names)
    assert read == {"base": 16, "instruct": 16}
    for name in names:
        own = [word for word in words if word.startswith(f"detector.{name}.")]
        alone = bench(*own, f"cache_dir={name}", detectors=[name])
        tolerance = 0.05 if name == "lastde_pp" else 1e-3
        assert scores(together, name) == pytest.approx(scores(alone, name), abs=tolerance)


@pytest.mark.parametrize("options", [{}, {"layer": 1}, {"max_tokens": 20}], ids=str)
@pytest.mark.parametrize("first", [True, False], ids=["states first", "states last"])
def test_hidden_states_come_from_the_same_pass(bench, paths, read, options, first):
    """An undeclared need is learned on the first chunk, so its two texts are read twice."""
    both = [Norm(paths["gpt2"], **options), Worst(paths["gpt2"])]
    together = bench(detectors=both if first else both[::-1])
    assert read == {"gpt2": 16 + 2}
    alone = bench("cache_dir=other", detectors=both[:1])
    assert scores(together, "Norm") == pytest.approx(scores(alone, "Norm"), abs=2e-3)


def test_a_detector_whose_pass_fails_takes_no_other_with_it(bench, paths, folder):
    shutil.copytree(paths["instruct"], broken := folder / "broken")
    shutil.copy(Path(paths["gpt2"], "model.safetensors"), broken)
    words = f"detector.logrank.model={paths['base']}", f"detector.binoculars.performer={broken}"
    found = bench(*words, detectors=["logrank", "binoculars", Norm(paths["base"])], failures=1)
    assert {cell.name("detector") for cell in found.cells} == {"logrank", "Norm"}


def test_the_gate_and_the_detectors_share_a_pass(bench, read):
    bench(attacks=["none", "typos"], detectors=["logrank", "fast_detectgpt"])
    kept = [each for each in detectbench.list_cache() if each.kind == "token statistics"]
    assert read["gpt2"] == sum(each.texts for each in kept) > 16


def test_queries_and_perturbations_are_not_kept(bench):
    bench(attacks=["raft"], detectors=["detectgpt"], data=pairs(2))
    kept = sum(each.texts for each in detectbench.list_cache() if each.kind == "token statistics")
    assert 4 <= kept <= 10


def test_the_cache_commands_list_and_clear_them(bench, cli, folder):
    bench(detectors=["logrank", "entropy"])
    assert "token statistics: " in cli("cache", "list", "logrank").out
    cli("cache", "clear", "logrank")
    assert shards(folder)
    cli("cache", "clear", "logrank", "entropy")
    assert not shards(folder)


def test_an_edited_statistic_needs_no_transformers(bench, paths, folder):
    bench(detectors=["binoculars"], data=pairs(2))
    program = f"""
import sys, detectbench
data, words = {pairs(2)!r}, {tiny.overrides(paths, ["none"], ["dna_detectllm"])!r}
found = detectbench.run(*words, "cache_dir=cache", data=data)
assert len(found.cells) == 1 and "transformers.modeling_utils" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
