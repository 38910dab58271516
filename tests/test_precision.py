"""Which precision each model gets."""

import pytest
import torch

import detectbench
from detectbench import Runtime
from detectbench.benchmark.runtime.models import hardware
from detectbench.benchmark.runtime.models.hardware import cpu_has_bfloat16


@pytest.mark.parametrize(
    ("dtype", "native", "writes"),
    [("auto", False, "float32"), ("auto", True, "bfloat16"), ("float32", True, "float32")],
)
def test_only_writing_is_in_low_precision(bench, monkeypatch, dtype, native, writes):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: native)
    results = bench("device=cpu", f"dtype={dtype}", attacks=["copa"], detectors=["binoculars"])
    summary = results.cells[0].summary
    assert summary.attack.settings["model_dtype"] == writes
    assert summary.detector.settings["performer_dtype"] == "float32"


def test_numpy_and_torch_agree_on_the_cpu():
    assert cpu_has_bfloat16() == torch.cpu._is_avx512_bf16_supported()


def test_a_writer_that_also_scores_is_cached_by_both_precisions(bench, monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    for dtype in "auto", "bfloat16":
        found = bench("device=cpu", f"dtype={dtype}", detectors=["dna_gpt_white_box"])
    (scores,) = (each for each in detectbench.list_cache() if each.kind == "scores")
    assert scores.texts == 2 * len(found.cells[0].scores())


def test_a_writer_that_also_scores_must_fit_twice(cli, paths, monkeypatch):
    size = Runtime("cpu").hub.parameters(paths["base"])
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(hardware, "total_memory", lambda _: 5 * size)
    words = (
        "attack=none",
        "detector=dna_gpt_white_box",
        "device=cpu",
        f"models.base={paths['base']}",
    )
    assert "in bfloat16 and" in cli("run", *words).refusal()


def test_a_served_model_keeps_its_keys_on_any_cpu(monkeypatch):
    monkeypatch.setattr(hardware, "cpu_has_bfloat16", lambda: True)
    assert Runtime("cpu").models.precision("openai:m", writes=True) == "float32"
