"""Scoring in the runtime: precision, batching, loading, and what a text may hold."""

import copy
import random
import shutil
import sys
from functools import partial
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
import torch
import transformers as hf
from transformers import modeling_utils
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from detectbench import Pass, Runtime, UserError
from detectbench.benchmark.plugins import calls
from detectbench.benchmark.runtime.models import (
    attention,
    batching,
    heap,
    kernels,
    linear,
    loading,
    prefixes,
)
from detectbench.benchmark.runtime.models.hub import Hub
from detectbench.benchmark.runtime.models.loading import Loaded
from detectbench.benchmark.runtime.scoring import stats

from plain import Plain, scoring
from tiny import SPECIAL, TEXTS, VOCABULARY

MIXED = [TEXTS[0], TEXTS[1][:40], TEXTS[2] + " " + TEXTS[3], TEXTS[4][:150], TEXTS[5]]


@pytest.mark.parametrize("model", ["gpt2", "base", "qwen", "neo", "falcon"])
def test_token_statistics_of_each_architecture(rt, paths, twin, model):
    for text, s in zip(MIXED, rt.token_stats(paths[model], MIXED), strict=True):
        assert s.logprob.tolist() == pytest.approx(
            scoring.logprobs(twin(model), text).tolist(), abs=1e-3
        )
        assert (s.rank - scoring.ranks(twin(model), text)).abs().max() <= 1
        assert -s.entropy.mean() == pytest.approx(scoring.entropy(twin(model), text), abs=1e-4)


def test_tiles_do_not_change_the_statistics(rt, paths, monkeypatch):
    wanted = Pass(paths["base"], paths["instruct"])
    whole = rt.token_stats(wanted, MIXED)
    monkeypatch.setattr(stats, "tile_rows", lambda *_: (17, 5))
    rt.release()
    for a, b in zip(whole, rt.token_stats(wanted, MIXED), strict=True):
        assert_alike(a, b)


def test_half_precision_is_reduced_in_float32(device, paths, rt):
    (half,) = Runtime(device, "bfloat16").token_stats(paths["gpt2"], TEXTS[:1])
    (full,) = rt.token_stats(paths["gpt2"], TEXTS[:1])
    assert half.logprob.mean().item() == pytest.approx(full.logprob.mean().item(), abs=0.05)
    assert not torch.equal(half.logprob, full.logprob)
    assert (half.entropy.bfloat16().double() != half.entropy).float().mean() > 0.9


def test_a_common_offset_in_the_logits_costs_half_precision_nothing(device, paths, folder):
    lm = Plain.load(paths["base"])
    lm.model.lm_head.weight += 30 * torch.randn(32, generator=torch.Generator().manual_seed(0))
    for part in lm.model, lm.tokenizer:
        part.save_pretrained(folder)
    shifted, plain = (
        Runtime(device, "bfloat16").token_stats(model, TEXTS[:1])[0].logprob
        for model in (str(folder), paths["base"])
    )
    assert (shifted - plain).abs().mean() < 0.01


@pytest.mark.parametrize("model", ["gpt2", "roberta", "t5"])
def test_special_tokens_in_a_text_stay_text(rt, paths, model):
    tokens, text = rt.tokens(paths[model]), "a <|endoftext|> b </s> <mask> c <extra_id_0>"
    (ids,) = tokens.plain([text])
    assert min(ids) >= len(SPECIAL)
    assert tokens.text(ids) == text


def test_a_long_text_is_cut_at_max_tokens_and_noted(device, paths):
    rt = Runtime(device, max_tokens=20)
    with rt.meter.truncation() as truncated:
        long, short = rt.token_stats(paths["gpt2"], [TEXTS[0], "We the people"])
    assert len(long) == 19
    assert len(short) < 19
    assert truncated == {TEXTS[0]}


def test_the_embedder_reads_the_whole_text(rt, paths):
    start = " ".join(TEXTS[:12])
    a, b = rt.embed(paths["bert"], [start + " " + TEXTS[20], start + " " + TEXTS[21]])
    assert len(rt.tokens(paths["bert"]).plain([start])[0]) > 600
    assert not torch.allclose(a, b, atol=1e-3)


def test_masked_guesses_match_the_plain_model(rt, paths, twin):
    bert, gaps = twin("bert", "AutoModelForMaskedLM"), [("We must", " now."), ("", TEXTS[0])]
    for (before, after), found in zip(gaps, rt.fill_mask(paths["bert"], gaps, 5), strict=True):
        ids = bert.ids(f"{before}<mask>{after}")
        best = bert.model(ids).logits[ids == bert.tokenizer.mask_token_id][0].softmax(0).topk(5)
        assert [word for word, _ in found] == [
            bert.tokenizer.decode(i).strip() for i in best.indices
        ]
        assert [p for _, p in found] == pytest.approx(best.values.tolist(), rel=1e-3)


def test_running_out_of_memory_halves_the_batch(rt, paths, monkeypatch):
    expected = [s.logprob.mean().item() for s in rt.token_stats(paths["gpt2"], TEXTS[:12])]
    hidden, sizes = Loaded.hidden, []

    def cramped(self, ids, *rest, **more):
        sizes.append(len(ids))
        if len(ids) > 2:
            raise torch.OutOfMemoryError
        return hidden(self, ids, *rest, **more)

    monkeypatch.setattr(Loaded, "hidden", cramped)
    rt.begin_chunk()
    found = [s.logprob.mean().item() for s in rt.token_stats(paths["gpt2"], TEXTS[:12])]
    assert found == pytest.approx(expected, abs=1e-4)
    assert sizes[0] > 2


def test_batches_keep_to_their_budget():
    lengths, batches = [5, 90, 7, 100, 95, 6, 300], []
    results = batching.Batcher(200, "cpu").run(lengths, lambda at: batches.append(at) or at)
    assert results == list(range(len(lengths)))
    assert batches == [[6], [3, 4], [1], [2, 5, 0]]


def test_a_batch_ends_where_its_padding_would_cost_more_than_another():
    batches = []
    batching.Batcher(4000, "cpu").run([200, 180, 180, 180, 179], lambda b: batches.append(b) or b)
    assert batches == [[0, 1, 2], [3, 4]]


def variants(text):
    """As an attack's queries: two places changed in several ways, and the text cut short."""
    swaps = [text[:at] + word + text[at:] for at in (250, 420) for word in (" a", " the", " some")]
    return [*swaps, text, text[:420], text[:421], TEXTS[9]]


def assert_alike(a, b):
    for name in "logprob", "entropy", "top_logprob", "mean", "variance":
        assert torch.allclose(getattr(a, name), getattr(b, name), atol=1e-3)
    assert (a.rank - b.rank).abs().max() <= 1


@pytest.mark.parametrize("kind", sorted(stats._RESUMABLE))
def test_a_shared_start_is_read_once_to_the_same_effect(rt, twin, kind, monkeypatch):
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2}
    sizes |= {"vocab_size": VOCABULARY, "initializer_range": 0.3, "intermediate_size": 64}
    windows = {"window_size": 16, "attention_types": [[["global", "local"], 1]]}
    own = {"gpt_neo": windows | {"num_layers": 2}, "mistral": {"sliding_window": 16}}
    config = hf.AutoConfig.for_model(kind, **sizes, num_key_value_heads=2, **own.get(kind, {}))
    torch.manual_seed(0)
    for name in "ab":
        model = hf.AutoModelForCausalLM.from_config(config).to(rt.device)
        rt.models.adopt(name, model, twin("gpt2").tokenizer)
    texts, wanted = variants(TEXTS[0] + " " + TEXTS[1]), Pass("a", "b")
    alone = [rt.token_stats(wanted, [text])[0] for text in texts]
    hidden, read = Loaded.hidden, []
    monkeypatch.setattr(Loaded, "hidden", lambda m, i, c: read.append(i.numel()) or hidden(m, i, c))
    rt.begin_chunk()
    rt.models.batcher.overhead = 16
    for a, b in zip(alone, rt.token_stats(wanted, texts), strict=True):
        assert_alike(a, b)
    assert sum(read) / 2 < 0.7 * sum(map(len, alone))


def test_many_texts_with_one_first_token(rt, paths, twin):
    texts = [f"The {word} {n}" for n, word in enumerate(TEXTS[0].split() * 6)]
    found = rt.token_stats(paths["gpt2"], texts)[-1].logprob.mean()
    assert found == pytest.approx(scoring.likelihood(twin("gpt2"), texts[-1]), abs=1e-4)


def test_groups_share_their_starts_and_beat_the_simple_choices(monkeypatch):
    monkeypatch.setattr(prefixes, "LEAST", 1)
    rng = random.Random(0)
    for _ in range(200):
        rows = [rng.choices((0, 1), (6, 1), k=rng.randint(1, 12)) for _ in range(rng.randint(0, 9))]
        cost, found = rng.randint(1, 8), []
        for shared, group in (groups := prefixes.groups(rows, cost)):
            assert all(rows[i][:-1][:shared] == rows[group[0]][:shared] for i in group)
            assert all(len(rows[i]) > shared for i in group)
            found += group
        assert len(found) == len(set(found))
        saved = sum((len(group) - 1) * shared - cost for shared, group in groups)
        links = [prefixes.common(a, b) for a, b in pairwise(sorted(rows))]
        assert saved >= max(0, len(links) * min(links, default=0) - cost, max([0, *links]) - cost)


@pytest.mark.parametrize("rows", [3, 600])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_kernels_compute_what_the_layers_do(rows, dtype, monkeypatch):
    monkeypatch.setattr(linear, "_BLOCK", 16)
    torch.manual_seed(0)
    layers = Conv1D(50, 16), NewGELUActivation(), torch.nn.Linear(50, 9)
    model, x = torch.nn.Sequential(*layers).to(dtype), (100 * torch.randn(1, rows, 16)).to(dtype)
    expected = copy.deepcopy(model).double()(x.double())
    for change in partial(kernels.fuse, head=layers[0]), linear.pack:
        change(model)
        assert model(x).dtype == dtype
        assert (model(x) - expected).abs().max() < 10 * torch.finfo(dtype).eps * expected.max()


@pytest.mark.parametrize("groups", [1, 2, 6])
@pytest.mark.parametrize("length", [128, 161, 515])
def test_attention_in_blocks_is_causal_attention(groups, length):
    torch.manual_seed(0)
    q, (k, v) = torch.randn(2, 6, length, 8), torch.randn(2, 2, groups, length, 8)
    expected = torch.nn.functional.scaled_dot_product_attention(
        q, k, v, is_causal=True, scale=0.7, enable_gqa=True
    )
    assert torch.allclose(attention._in_blocks(q, k, v, 0.7), expected.transpose(1, 2), atol=1e-5)


@pytest.mark.parametrize(("kind", "window"), [("llama", None), ("mistral", 50), ("qwen3", None)])
def test_a_long_text_is_read_as_transformers_reads_it(rt, twin, kind, window):
    sizes = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2, "head_dim": 8}
    sizes |= {"vocab_size": VOCABULARY, "initializer_range": 0.3, "intermediate_size": 64}
    config = hf.AutoConfig.for_model(kind, **sizes, num_key_value_heads=2, sliding_window=window)
    torch.manual_seed(0)
    lm = Plain(hf.AutoModelForCausalLM.from_config(config).to(rt.device), twin("gpt2").tokenizer)
    rt.models.adopt("own", copy.deepcopy(lm.model), lm.tokenizer)
    texts = [" ".join(TEXTS[:3]), " ".join(TEXTS[3:6])]
    for text, s in zip(texts, rt.token_stats("own", texts), strict=True):
        assert s.logprob.tolist() == pytest.approx(scoring.logprobs(lm, text).tolist(), abs=2e-3)


@pytest.mark.parametrize("saved", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("scale", [1e-6, 0.02, 1e4])
def test_packing_loses_nothing_of_a_weight(saved, scale):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(300, 200, bias=False))
    model[0].weight.data = weight = (scale * torch.randn(200, 300)).to(saved).float()
    kernels.fuse(model)
    linear.pack(model)
    assert (model(torch.eye(300)).T - weight).norm() <= 2**-24 * weight.norm()


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the memory maps")
def test_no_checkpoint_stays_mapped_beside_its_converted_weights(rt, paths, folder):
    model = str(shutil.copytree(paths["gpt2"], folder / "own"))
    rt.token_stats(model, TEXTS[:1])
    assert not [m for m in psutil.Process().memory_maps() if m.path.startswith(model)]


def test_chunks_are_bounded_in_characters_while_a_model_is_loaded(rt, paths):
    texts = [f"{i:0100000}" for i in range(40)]
    assert max(map(len, calls.chunks(texts, rt, calls.silent("", 0)))) > 4
    rt.token_stats(paths["gpt2"], TEXTS[:1])
    assert max(map(len, chunks := [*calls.chunks(texts, rt, calls.silent("", 0))])) == 4
    assert [text for chunk in chunks for text in chunk] == texts


def test_a_pair_with_different_tokenizers_is_refused(rt, paths):
    with pytest.raises(UserError, match=r"base and .*foreign have different tokenizers"):
        rt.token_stats(Pass(paths["base"], paths["foreign"]), TEXTS[:1])


def test_a_checkpoint_without_the_head_is_not_filled_at_random(rt, paths):
    with pytest.raises(UserError, match="not a trained classifier"):
        rt.classify(paths["bert"], TEXTS[:1])


def test_no_compiled_code_is_fetched_from_the_hub(rt, paths):
    assert not rt.models.load(paths["base"], "language").hf.use_kernels


def test_pickled_weights_need_consent(device, paths, twin, folder):
    pickled = Path(shutil.copytree(paths["gpt2"], folder / "pickled"))
    (pickled / "model.safetensors").unlink()
    torch.save(twin("gpt2").model.state_dict(), pickled / "pytorch_model.bin")
    with pytest.raises(UserError, match="allow_pickle=true"):
        Runtime(device).token_stats(str(pickled), TEXTS[:1])
    (s,) = Runtime(device, hub=Hub(allow_pickle=True)).token_stats(str(pickled), TEXTS[:1])
    assert s.logprob.mean() == pytest.approx(scoring.likelihood(twin("gpt2"), TEXTS[0]), abs=1e-4)


def test_a_checkpoint_is_read_unmapped_and_transformers_is_left_as_it_was(rt, paths, monkeypatch):
    backends, real = [], loading.safe_open

    def watched(file, **options):
        backends.append(options["backend"])
        return real(file, **options)

    before = modeling_utils.safe_open
    monkeypatch.setattr(loading, "safe_open", watched)
    rt.models.load(paths["gpt2"], "language")
    assert set(backends) == {"pread"}
    assert modeling_utils.safe_open is before


def test_without_torchs_private_operators_a_model_keeps_its_own_layers(paths, monkeypatch):
    def logprobs():
        rt = Runtime("cpu")
        layers = {type(layer) for layer in rt.models.load(paths["base"], "language").hf.modules()}
        return rt.token_stats(paths["base"], TEXTS[:1])[0].logprob.tolist(), layers

    expected, _ = logprobs()
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None)
    monkeypatch.setattr(linear, "_has_onednn", linear._has_onednn.__wrapped__)
    values, layers = logprobs()
    assert linear.CpuLinear not in layers
    assert values == pytest.approx(expected, abs=1e-4)


def test_the_allocator_is_tuned_only_while_a_command_runs(rt, paths, bench, monkeypatch):
    monkeypatch.setattr(heap, "keep", lambda *sizes: settings.append(sizes))
    settings = []
    rt.models.load(paths["gpt2"], "language")
    assert settings == []
    bench()
    assert settings[-2:] == [heap.WORKING, heap.IDLE]
