"""Scoring in the runtime: precision, batching, loading, and what a text may hold."""

import shutil
from pathlib import Path

import pytest
import torch

from detectbench import Pass, Runtime, UserError
from detectbench.benchmark.runtime import batching, stats
from detectbench.benchmark.runtime.hub import Hub
from detectbench.benchmark.runtime.models import Loaded

from plain import scoring
from tiny import SPECIAL, TEXTS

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
        for name in "logprob", "entropy", "top_logprob", "mean", "variance":
            assert torch.allclose(getattr(a, name), getattr(b, name), atol=1e-3)


def test_half_precision_is_reduced_in_float32(device, paths, rt):
    (half,) = Runtime(device, "bfloat16").token_stats(paths["gpt2"], TEXTS[:1])
    (full,) = rt.token_stats(paths["gpt2"], TEXTS[:1])
    assert half.logprob.mean().item() == pytest.approx(full.logprob.mean().item(), abs=0.05)
    assert not torch.equal(half.logprob, full.logprob)
    assert (half.entropy.bfloat16().double() != half.entropy).float().mean() > 0.9


@pytest.mark.parametrize("model", ["gpt2", "roberta", "t5"])
def test_special_tokens_in_a_text_stay_text(rt, paths, model):
    tokens, text = rt.tokens(paths[model]), "a <|endoftext|> b </s> <mask> c <extra_id_0>"
    (ids,) = tokens.plain([text])
    assert min(ids) >= len(SPECIAL)
    assert tokens.text(ids) == text


def test_a_long_text_is_cut_at_max_tokens_and_noted(device, paths):
    rt = Runtime(device, max_tokens=20)
    long, short = rt.token_stats(paths["gpt2"], [TEXTS[0], "We the people"])
    assert len(long) == 19
    assert len(short) < 19
    assert rt.cut == {TEXTS[0]}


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
    rt.begin_chunk((), ())
    found = [s.logprob.mean().item() for s in rt.token_stats(paths["gpt2"], TEXTS[:12])]
    assert found == pytest.approx(expected, abs=1e-4)
    assert sizes[0] > 2


def test_batches_keep_to_their_budget():
    lengths, batches = [5, 90, 7, 100, 95, 6, 300], []
    results = batching.Batcher(200, "cpu").run(lengths, lambda at: batches.append(at) or at)
    assert results == list(range(len(lengths)))
    assert batches == [[6], [3, 4], [1], [2, 5, 0]]


def test_a_pair_with_different_tokenizers_is_refused(rt, paths):
    with pytest.raises(UserError, match=r"base and .*foreign have different tokenizers"):
        rt.token_stats(Pass(paths["base"], paths["foreign"]), TEXTS[:1])


def test_a_checkpoint_without_the_head_is_not_filled_at_random(rt, paths):
    with pytest.raises(UserError, match="not a trained classifier"):
        rt.classify(paths["bert"], TEXTS[:1])


def test_pickled_weights_need_consent(device, paths, twin, folder):
    copy = Path(shutil.copytree(paths["gpt2"], folder / "pickled"))
    (copy / "model.safetensors").unlink()
    torch.save(twin("gpt2").model.state_dict(), copy / "pytorch_model.bin")
    with pytest.raises(UserError, match="allow_pickle=true"):
        Runtime(device).token_stats(str(copy), TEXTS[:1])
    (s,) = Runtime(device, hub=Hub(allow_pickle=True)).token_stats(str(copy), TEXTS[:1])
    assert s.logprob.mean() == pytest.approx(scoring.likelihood(twin("gpt2"), TEXTS[0]), abs=1e-4)
