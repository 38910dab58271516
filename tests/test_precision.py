"""Which precision each model gets, and what int8 does to a writer."""

import pytest
import torch

import detectbench
from detectbench import Request, Runtime, Sampling, UserError
from detectbench.benchmark.runtime.models import hardware, int8, linear
from detectbench.benchmark.runtime.models.hardware import cpu_has_bfloat16

from tiny import TEXTS

needs_fbgemm = pytest.mark.skipif(not linear.has_fbgemm("linear_prepack"), reason="not an x86 CPU")
REQUESTS = [Request(text[: 20 + 9 * i]) for i, text in enumerate(TEXTS[:6])]


@pytest.mark.parametrize(
    ("dtype", "native", "writes"),
    [("auto", False, "float32"), ("auto", True, "bfloat16"), ("float32", True, "float32"),
     pytest.param("int8", True, "int8", marks=needs_fbgemm)],
)  # fmt: skip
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


def relative_error(layer, weight, x):
    expected = x @ weight.T
    return ((layer(x) - expected).norm() / expected.norm()).item()


@needs_fbgemm
@pytest.mark.filterwarnings("ignore:.*quantized tensor")
def test_int8_survives_inputs_that_are_far_larger_than_the_rest(monkeypatch):
    torch.manual_seed(0)
    weight, x = torch.randn(96, 256), torch.randn(5, 7, 256)
    x[..., 3] *= 60
    weight[:, 3] /= 60
    rotated = relative_error(int8.Int8Linear(weight, None), weight, x)
    monkeypatch.setattr(int8, "_MIXED", 1)
    assert rotated < 0.07 < 0.1 < relative_error(int8.Int8Linear(weight, None), weight, x)


@needs_fbgemm
@pytest.mark.filterwarnings("ignore:.*quantized tensor")
@pytest.mark.parametrize("width", [7, 48, 256])
def test_int8_gives_a_row_the_same_in_any_batch(width):
    torch.manual_seed(0)
    weight, bias = torch.randn(20, width), torch.randn(20)
    layer, x = (
        int8.Int8Linear(weight, bias),
        torch.randn(4, width) * torch.tensor([[0, 1e-6, 1, 1e4]]).T,
    )
    assert torch.allclose(layer(x), torch.cat([layer(row[None]) for row in x]), rtol=1e-5)
    assert torch.equal(layer(x)[0], bias)
    assert relative_error(lambda x: layer(x) - bias, weight, x) < 0.03


@needs_fbgemm
@pytest.mark.parametrize("model", ["gpt2", "qwen", "t5"])
def test_int8_writes_tokens_that_float32_finds_likely(paths, twin, model):
    rt, seq2seq = Runtime("cpu", "int8"), model == "t5"
    lm, losses = twin(model, *["AutoModelForSeq2SeqLM"] * seq2seq), []
    replies = rt.generate(paths[model], REQUESTS, Sampling(12, temperature=0, min_new_tokens=12))
    for request, reply in zip(REQUESTS, replies, strict=True):
        prompt, new = lm.ids(request.prompt), torch.tensor([reply.tokens])
        inputs = {"labels": new} if seq2seq else {}
        ids = prompt if seq2seq else torch.cat([prompt, new[:, :-1]], 1)
        logits = lm.model(ids, **inputs).logits[0, -12:]
        losses.append(logits.amax(1) - logits.gather(1, new.T)[:, 0])
    assert torch.cat(losses).mean() < 0.1  # A token at random would lose 5 nats.
    layers = rt.models.load(paths[model], "language", writes=True).hf.modules()
    assert int8.Int8Linear in map(type, layers)


def test_int8_is_refused_where_it_cannot_run(paths, monkeypatch):
    monkeypatch.setattr(int8, "has_fbgemm", lambda _: False)
    with pytest.raises(UserError, match="needs torch's FBGEMM"):
        Runtime("cpu", "int8").generate(paths["gpt2"], REQUESTS, Sampling(2))
    monkeypatch.setattr(hardware, "pick_device", lambda device: device)
    with pytest.raises(UserError, match="is for a CPU"):
        Runtime("cuda", "int8")
