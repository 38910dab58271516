"""The whole product on a GPU gives the CPU's results. Run it with `pytest --device cuda`."""

import pytest
import torch
from test_contract import ATTACKS, DETECTORS

from detectbench import Request, Runtime, Sampling

from helpers import pairs
from tiny import TEXTS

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


def test_the_default_precision_on_a_gpu(bench):
    results = bench("device=auto", "dtype=auto", attacks=["copa"], detectors=["fast_detectgpt"])
    summary = results.cells[0].summary
    assert summary["attack"]["settings"]["model_dtype"] == "bfloat16"
    assert summary["detector"]["settings"]["model_dtype"] == "float32"
