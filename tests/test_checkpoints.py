"""A checkpoint gives transformers' own numbers, or is refused in one line. So does its size."""

import json
import os
import shutil
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers as hf
from safetensors.torch import load_file, save_file

from detectbench import Request, Runtime, Sampling
from detectbench.benchmark.config.build import Method
from detectbench.benchmark.errors import ModelUnavailableError
from detectbench.benchmark.pipeline.job import families
from detectbench.benchmark.runtime.models import checkpoint, hardware, hub, loading
from detectbench.benchmark.runtime.models.names import ModelRef, Role
from detectbench.detectors.binoculars import Binoculars

from helpers import first_try
from plain import Plain, scoring, writing
from tiny import TEXTS, VOCABULARY

SOME = [TEXTS[0][:90], TEXTS[1][:20], TEXTS[2][:50]]
TEXT = {"vocab_size": VOCABULARY, "hidden_size": 32, "intermediate_size": 32, "head_dim": 8}
TEXT |= {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2}
TEXT |= {"initializer_range": 0.3, "max_position_embeddings": 256}
TEXT |= {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 4}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
VISION |= {"num_attention_heads": 2, "image_size": 28, "patch_size": 14}
WINDOW = {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
GEMMA4 = WINDOW | {"vocab_size_per_layer_input": VOCABULARY, "hidden_size_per_layer_input": 8}
GEMMA4 |= {"global_head_dim": 8}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
LINEAR |= {"linear_num_value_heads": 2, "layer_types": ["linear_attention", "full_attention"]}
LLAMA4 = EXPERTS | {"intermediate_size_mlp": 32, "attention_chunk_size": 8}
LLAMA4_VISION = dict.fromkeys(
    ["vision_output_dim", "projector_input_dim", "projector_output_dim"], 16
)
QWEN_VISION = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2}
# What each family needs beyond `TEXT`, and whether its rows can be generated as one batch.
FAMILIES = {
    "qwen3": ({}, True),
    "qwen3_moe": ({"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 16}, True),
    "gemma3_text": (WINDOW, True),
    "gemma4_text": (GEMMA4, True),
    "ministral3": ({}, True),
    "gpt_oss": (WINDOW | EXPERTS, True),
    "smollm3": ({}, True),
    "olmo3": (WINDOW, True),
    "qwen3_5_text": (LINEAR, False),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, False),
    "mamba": ({"state_size": 4}, False),
    "llama4_text": (LLAMA4, False),
    "gemma3": ({"text_config": WINDOW, "vision_config": VISION, "mm_tokens_per_image": 4}, True),
    "gemma4": ({"text_config": GEMMA4 | {"final_logit_softcapping": 3.0}}, True),
    "mistral3": ({"text_config": {"model_type": "mistral"}, "vision_config": VISION}, True),
    "qwen3_5": ({"text_config": LINEAR, "vision_config": QWEN_VISION}, False),
    "llama4": ({"text_config": LLAMA4, "vision_config": VISION | LLAMA4_VISION}, False),
}


@pytest.fixture
def saved(twin, folder):
    """Saves a new model of some type as `folder / "model"`, and returns it as a plain twin."""

    def save(kind, auto="AutoModelForCausalLM", **own):
        if "text_config" in own:
            config = hf.AutoConfig.for_model(
                kind, **own | {"text_config": TEXT | own["text_config"]}
            )
        else:
            config = hf.AutoConfig.for_model(kind, **TEXT | own)
        torch.manual_seed(0)
        lm = Plain(getattr(hf, auto).from_config(config), twin("gpt2").tokenizer)
        for part in lm.model.eval().requires_grad_(False), lm.tokenizer:
            part.save_pretrained(folder / "model")
        return lm

    return save


@pytest.fixture
def copy(paths, folder):
    """A tiny Llama's folder that a test may change."""
    return Path(shutil.copytree(paths["base"], folder / "copy"))


def configure(model, **changes):
    (file := model / "config.json").write_text(json.dumps(json.loads(file.read_text()) | changes))


def logprobs(rt, model):
    return rt.token_stats(str(model), SOME[:1])[0].logprob.tolist()


def refusal(work, *args):
    with pytest.raises(ModelUnavailableError) as caught:
        work(*args)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("kind", FAMILIES)
def test_each_family_scores_and_writes_as_in_transformers(device, saved, kind):
    own, batched = FAMILIES[kind]
    lm = saved(
        kind, "AutoModelFor" + ("ImageTextToText" if "text_config" in own else "CausalLM"), **own
    )
    rt = Runtime(device, "float32", batch_rows=2)
    for text, s in zip(SOME, rt.token_stats("model", SOME), strict=True):
        assert s.logprob.tolist() == pytest.approx(scoring.logprobs(lm, text).tolist(), abs=1e-3)
    requests = [Request(text, max_new_tokens=n) for text, n in zip(SOME, (2, 4, 5), strict=True)]
    replies = rt.generate("model", requests, Sampling(5, temperature=0))
    for request, reply in zip(requests, replies, strict=True):
        ids = lm.ids(request.prompt)
        whole = torch.cat([ids, torch.tensor([reply.tokens])], 1)
        best = lm.model(whole, use_cache=False).logits[0, ids.shape[1] - 1 : -1].argmax(-1)
        assert (len(reply.tokens), list(reply.tokens)) == (request.max_new_tokens, best.tolist())
    loaded = rt.models.load("model", "language")
    assert (loaded.shares_slots, loaded.context) == (batched, 256)


def test_rows_that_run_alone_are_sampled_and_steered_as_the_others_are(rt, saved):
    lm, sampling = saved("lfm2", **FAMILIES["lfm2"][0]), Sampling(6, repetition_penalty=1.3)

    def steer(logits, contrast, _):
        return 1.5 * logits - 0.5 * contrast

    requests = [Request(text, contrast="We") for text in SOME]
    replies = rt.generate("model", requests, sampling, steer=steer)
    for text, reply in zip(SOME, replies, strict=True):
        ids, other = lm.tokenizer([text, "We"]).input_ids
        assert [*reply.tokens] == writing.generate(lm, ids, sampling, first_try(ids), other, steer)


def test_a_model_that_sees_ahead_is_refused(rt, saved):
    saved("gemma3_text", use_bidirectional_attention=True)
    assert "no causal language model" in refusal(logprobs, rt, "model")


def test_relative_positions_do_not_end_a_text(rt, saved):
    own = {"relative_attention": True, "position_biased_input": False, "position_buckets": 16}
    own |= {"max_position_embeddings": 512, "pooler_hidden_size": 32}
    lm, text = (
        saved("deberta-v2", "AutoModelForSequenceClassification", **own),
        " ".join(TEXTS[:12]),
    )
    assert (ids := lm.ids(text)).shape[1] > 768
    (logits,) = rt.classify("model", [text], 768)
    assert logits.tolist() == pytest.approx(lm.model(ids[:, :768]).logits[0].tolist(), abs=1e-3)


# Quantised and damaged checkpoints


def quantise(model, scale_name, shape=()):
    """Store each projection in FP8. Returns the weights that it then stands for."""
    weights, meant = load_file(file := model / "model.safetensors"), {}
    for key in [key for key in weights if key.endswith("_proj.weight")]:
        scale = weights[key].abs().max() / 448
        weights[key] = (weights[key] / scale).to(torch.float8_e4m3fn)
        weights[key.removesuffix("weight") + scale_name] = scale.reshape(shape)
        meant[key] = weights[key].float() * scale
    save_file(weights, file, {"format": "pt"})
    return meant


@pytest.mark.parametrize("method", ["modelopt", "compressed-tensors", "gptq", "new", None])
def test_quantisation_that_cannot_be_read_is_refused(rt, copy, method):
    quantise(copy, "weight_scale")
    if method:
        configure(copy, quantization_config={"quant_method": method, "quant_algo": "FP8"})
    assert str(copy) in refusal(logprobs, rt, copy)


def test_fp8_is_dequantised_on_any_device(rt, copy):
    lm = Plain.load(copy)
    lm.model.load_state_dict(quantise(copy, "weight_scale_inv", (1, 1)), strict=False)
    configure(copy, quantization_config={"quant_method": "fp8", "weight_block_size": [64, 64]})
    assert loading.read_config(copy, "").quantization_config["dequantize"]
    assert os.environ["USE_HUB_KERNELS"] == "NO"
    assert logprobs(rt, copy) == pytest.approx(scoring.logprobs(lm, SOME[0]).tolist(), abs=1e-3)


@pytest.mark.parametrize("change", [{"hidden_size": 64}, {"attn_implementation": "a/kernel"}])
def test_a_config_that_cannot_be_followed_is_refused(rt, copy, change):
    configure(copy, **change)
    assert str(copy) in refusal(logprobs, rt, copy)


@pytest.mark.parametrize("kept", [5, 50_000])
def test_weights_that_were_cut_short_are_refused(rt, copy, kept):
    os.truncate(copy / "model.safetensors", kept)
    assert str(copy) in refusal(logprobs, rt, copy)


# Downloads


@pytest.fixture
def served(copy, folder, monkeypatch):
    """Every model of the hub has the files of `copy`. They go to the returned folder."""
    (local := folder / "downloaded").mkdir()

    def download(name, revision, allow_patterns):
        for file in copy.iterdir():
            if any(fnmatch(file.name, pattern) for pattern in allow_patterns):
                shutil.copy(file, local)
        return local

    def listing(*_):
        return hub.Listing("0" * 40, tuple(file.name for file in copy.iterdir()), None, None)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(hub.Hub, "_listing", listing)
    monkeypatch.setattr(hub, "_snapshot", lambda *_: local if any(local.iterdir()) else None)
    return local


def pickle(model):
    torch.save(load_file(model / "model.safetensors"), model / "pytorch_model.bin")


def test_shards_come_from_the_index(rt, paths, copy, served):
    shard = "model.safetensors-00001-of-00001.safetensors"
    index = {"metadata": {}, "weight_map": dict.fromkeys(load_file(copy / checkpoint.SAFE), shard)}
    (copy / "model.safetensors.index.json").write_text(json.dumps(index))
    shutil.copy((copy / checkpoint.SAFE).rename(copy / shard), copy / "consolidated.safetensors")
    assert logprobs(rt, "an/example") == logprobs(rt, paths["base"])
    assert [file.name for file in served.glob("*.safetensors")] == [shard]


def test_only_a_built_ins_own_commit_is_unpickled_without_consent(rt, paths, copy, served):
    pickle(copy)
    (copy / "model.safetensors").unlink()
    name, commit = min(hub.TRUSTED)
    assert "allow_pickle=true" in refusal(logprobs, rt, f"{name}@{'1' * 40}")
    assert logprobs(rt, f"{name}@{commit}") == logprobs(rt, paths["base"])


def test_the_built_in_checkpoints_are_pinned():
    conf = Path(__file__).parents[1] / "conf"
    named = "".join((conf / f).read_text() for f in ("detector/radar.yaml", "attack/dipper.yaml"))
    assert all(f"model: {name}@{commit}\n" in named for name, commit in hub.TRUSTED)
    assert "v1.01@5fdea974" in (conf / "detector" / "desklib.yaml").read_text()


# Memory


def test_weights_in_two_formats_count_once_and_in_the_dtype_that_is_wanted(copy, twin, monkeypatch):
    count = twin("base").model.num_parameters()
    pickle(copy)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for room, dtype, place in (
        (15, "float32", "cuda"),
        (4, "float32", "auto"),
        (4, "bfloat16", "cuda"),
    ):
        monkeypatch.setattr(hardware, "free_memory", lambda _, room=room: room * count)
        assert loading._placement(copy, "cuda", dtype) == place
    assert checkpoint.parameters(copy) == count
    (copy / "model.safetensors").unlink()
    assert checkpoint.parameters(copy) == pytest.approx(count, rel=0.05)


def test_a_model_on_disk_that_does_not_fit_is_refused(rt, paths, monkeypatch):
    monkeypatch.setattr(hardware, "total_memory", lambda _: 1000)
    assert "this machine has" in refusal(rt.models.check, paths["base"], Role.SCORES)
    rt.models.check(paths["base"], Role.TOKENISES)


def test_models_that_are_loaded_together_are_added_up(monkeypatch):
    sizes = {"a/writer": 7.6e9, "a/scorer": 1.6e9, "a/ranker": 2.7e9}
    monkeypatch.setattr(hub.Hub, "parameters", lambda _, ref: sizes[ModelRef.parse(ref).name])
    monkeypatch.setattr(hub.Hub, "commit", lambda *_: "0" * 40)
    monkeypatch.setattr(hardware, "pick_device", lambda device: device)
    monkeypatch.setattr(hardware, "total_memory", lambda _: 25e9)
    check, writer = Runtime("cuda").models.check_together, ("a/writer", Role.WRITES)
    free = [
        ("openai:big", Role.WRITES),
        ("a/ranker", Role.TOKENISES),
        ("a/writer@main", Role.WRITES),
    ]
    check([writer, ("a/scorer", Role.SCORES), *free])
    line = refusal(check, [writer, ("a/ranker", Role.SCORES)])
    assert "15.2 GB in bfloat16 and a/ranker needs 10.8 GB in float32, which is 26 GB" in line
    ranker = [("a/ranker", role) for role in (Role.SCORES, Role.WRITES)]  # One copy in each dtype.
    assert "22.6 GB at once" in refusal(check, [*ranker, ("a/scorer", Role.SCORES)])


@pytest.mark.parametrize("model", ["gpt2", "base"])
def test_only_the_output_layer_is_read_in_float32(paths, twin, model, monkeypatch):
    centre, held = loading._centre, set()

    def watched(loaded, folder):
        held.update(parameter.dtype for parameter in loaded.parameters())
        centre(loaded, folder)

    monkeypatch.setattr(loading, "_centre", watched)
    half = loading.load(Path(paths[model]), model, "language", "cpu", "bfloat16")
    assert held == {torch.bfloat16}
    expected = twin(model).model.state_dict()
    expected["lm_head.weight"] = expected["lm_head.weight"] - expected["lm_head.weight"].mean(0)
    assert all(torch.equal(t, expected[key].bfloat16()) for key, t in half.state_dict().items())
    assert all(map(torch.equal, half.buffers(), twin(model).model.buffers(), strict=True))


@pytest.mark.parametrize(("memory", "sizes"), [(40e9, [2]), (25e9, [1, 1])])
def test_detectors_run_together_only_if_their_models_fit(monkeypatch, memory, sizes):
    monkeypatch.setattr(hub.Hub, "parameters", lambda *_: 2.5e9)
    monkeypatch.setattr(hub.Hub, "commit", lambda *_: "0" * 40)
    monkeypatch.setattr(hardware, "total_memory", lambda _: memory)
    methods = [Method(name, Binoculars("a/shared", f"a/{name}")) for name in ("one", "two")]
    assert [*map(len, families(methods, Runtime("cpu")))] == sizes
