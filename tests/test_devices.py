"""The whole product on a GPU gives the CPU's results. Run it with `pytest --device cuda`."""

import pytest
import torch
from test_contract import ATTACKS, DETECTORS

from helpers import assert_same, pairs
from speed.gpu_checks import CHECKS
from speed.parity import tolerance, without_dropout

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@without_dropout()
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
    most = tolerance(f"detector={name}")
    assert gpu == pytest.approx(cpu, rel=most, abs=most, nan_ok=True)


@pytest.mark.parametrize("name", ATTACKS)
def test_rewrites(bench, name):
    cpu, gpu = (
        [(r["text"], r["valid"]) for r in found.rows("texts")]
        for found in on_both(bench, attacks=[name])
    )
    assert gpu == cpu


@pytest.mark.parametrize("name", CHECKS)
def test_what_only_a_gpu_can_show(paths, name):
    CHECKS[name](paths)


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
