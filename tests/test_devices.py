"""The whole product on a GPU gives the CPU's results. Run it with `pytest --device cuda`."""

import gc
from contextlib import contextmanager

import pytest
import torch
import transformers as hf
from test_contract import ATTACKS, DETECTORS

from detectbench import Request, Runtime, Sampling

from helpers import assert_same, pairs
from tiny import TEXTS, VOCABULARY

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def on_both(bench, **grid):
    return [
        bench(f"device={d}", f"cache_dir={d}", f"results_dir={d}", **grid) for d in ("cpu", "cuda")
    ]


@pytest.mark.parametrize("name", DETECTORS)
def test_scores(bench, name):
    cpu, gpu = (
        [r["score"] for r in found.rows("scores")]
        for found in on_both(bench, detectors=[name], data=pairs(10))
    )
    # R-Detect draws its dropout from the device's own generator, and rounding can tip one of
    # Lastde++'s sampled tokens.
    tolerance = 0.05 if name in ("r_detect", "lastde_pp") else 2e-3
    assert gpu == pytest.approx(cpu, rel=tolerance, abs=tolerance, nan_ok=True)


@pytest.mark.parametrize("name", ATTACKS)
def test_rewrites(bench, name):
    cpu, gpu = (
        [(r["text"], r["valid"]) for r in found.rows("texts")]
        for found in on_both(bench, attacks=[name])
    )
    assert gpu == cpu


@pytest.mark.parametrize("model", ["gpt2", "base", "qwen"])
def test_cuda_graphs_give_the_same_tokens(paths, model):
    requests = [
        Request(text[: 9 * n], max_new_tokens=20 * n) for n, text in enumerate(TEXTS[:8], 1)
    ]
    runtimes = Runtime("cpu"), Runtime("cuda", "float32", batch_rows=3, cuda_graphs=True)
    cpu, gpu = (rt.generate(paths[model], requests, Sampling(160)) for rt in runtimes)
    assert gpu == cpu


@contextmanager
def only_spare(megabytes):
    """torch may take that much more of the GPU's memory."""
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + (megabytes << 20)
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@pytest.fixture
def wide(twin):
    """Makes a runtime whose model is wide enough for its batches to need some memory."""
    sizes = {"hidden_size": 512, "num_attention_heads": 4, "num_hidden_layers": 4}
    config = hf.LlamaConfig(vocab_size=VOCABULARY, initializer_range=0.1, **sizes)
    torch.manual_seed(0)

    def make(graphs=False):
        rt = Runtime("cuda", "float32", cuda_graphs=graphs)
        rt.models.adopt("wide", hf.LlamaForCausalLM(config).cuda(), twin("base").tokenizer)
        return rt

    return make


def test_scoring_goes_on_when_the_gpu_is_full(wide, caplog):
    wide = wide()

    def scores():
        wide.begin_chunk()
        return [s.logprob.mean().item() for s in wide.token_stats("wide", TEXTS)]

    expected = scores()
    with only_spare(200):
        assert scores() == pytest.approx(expected, abs=1e-4)
    assert "out of memory" in caplog.text


@pytest.mark.parametrize("megabytes", [150, 250, 400])
@pytest.mark.parametrize("graphs", [False, True])
def test_generation_goes_on_when_the_gpu_is_full(wide, caplog, graphs, megabytes):
    wide, requests = wide(graphs), [Request(text[:20]) for text in TEXTS]
    expected = wide.generate("wide", requests, greedy := Sampling(100, temperature=0))
    with only_spare(megabytes):
        found = wide.generate("wide", requests, greedy)
    assert "out of memory" in caplog.text
    assert sum(a == b for a, b in zip(found, expected, strict=True)) >= 0.97 * len(
        TEXTS
    )  # Rounding can tip a tie.


def test_a_run_that_is_split_gives_the_results_of_one_process(bench):
    for split in 1, 2:
        folders = f"cache_dir=cache{split}", f"results_dir=results{split}"
        bench("device=cuda", f"split={split}", *folders, attacks=["copa"])
    assert_same("results1", "results2")


def test_the_default_precision_on_a_gpu(bench):
    results = bench("device=auto", "dtype=auto", attacks=["copa"], detectors=["fast_detectgpt"])
    summary = results.cells[0].summary
    assert summary.attack.settings["model_dtype"] == "bfloat16"
    assert summary.detector.settings["model_dtype"] == "float32"
