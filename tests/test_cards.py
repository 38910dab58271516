"""A model that is spread over several GPUs gives what it gives on one device. No GPU is needed."""

from dataclasses import replace

import pytest
import torch
from test_runtime import assert_alike, variants

from detectbench import Pass, Request, Runtime, Sampling

import cards
from cards import FIRST, HOST, LAST, Cards
from tiny import TEXTS

SOME = [TEXTS[0][:90], TEXTS[1][:40]]


@pytest.fixture
def on_both(monkeypatch):
    """What `work(rt)` gives on the CPU, and on two cards."""

    def run(work, place=cards.spread):
        expected = work(Runtime("cpu", "float32"))
        cards.install(monkeypatch, place)
        with Cards():
            return expected, work(Runtime("cuda", "float32"))

    return run


def test_the_cards_refuse_what_real_ones_do():
    with Cards():
        host, first, last = torch.ones(2), torch.ones(2, device="cuda"), torch.ones(2).to(LAST)
        assert (first[host > 0] * torch.tensor(2) + last.to(first.device)).device == FIRST
        for wrong in lambda: first + last, lambda: last[first > 0], lambda: first * host:
            with pytest.raises(RuntimeError, match="got tensors on"):
                wrong()
        with pytest.raises(RuntimeError, match="got tensors on"):
            first.numpy()


@pytest.mark.parametrize("model", ["gpt2", "neo", "base"])
def test_token_statistics(on_both, paths, model):
    def work(rt):
        rt.models.batcher.overhead = 16  # So that a shared start is read once.
        return rt.token_stats(paths[model], variants(TEXTS[0] + " " + TEXTS[1]))

    for a, b in zip(*on_both(work), strict=True):
        assert_alike(a, b)


def test_a_pair_whose_models_start_on_different_cards(on_both, paths):
    wanted, places = Pass(paths["base"], paths["instruct"]), iter([LAST, FIRST])
    both = on_both(lambda rt: rt.token_stats(wanted, SOME), lambda model: model.to(next(places)))
    for a, b in zip(*both, strict=True):
        assert_alike(a, b)


VERBS = {
    "classify": lambda rt, paths: torch.cat(rt.classify(paths["roberta"], SOME)),
    "pooled": lambda rt, paths: torch.cat(rt.classify(paths["deberta"], SOME, mean_pool=True)),
    "layer": lambda rt, paths: torch.cat(rt.encode(paths["roberta"], SOME, layer=1)),
    "embed": lambda rt, paths: torch.cat(rt.embed(paths["bert"], SOME)),
    "fill": lambda rt, paths: [p for _, p in rt.fill_mask(paths["bert"], [SOME], 3)[0]],
    "loss": lambda rt, paths: rt.seq2seq_loss(paths["bart"], [(*SOME,), (*SOME[::-1],)]),
}


@pytest.mark.parametrize("verb", VERBS)
def test_encoders(on_both, paths, verb):
    torch.testing.assert_close(*on_both(lambda rt: VERBS[verb](rt, paths)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("model", ["gpt2", "base", "t5"])
def test_generation(on_both, paths, model):
    requests = [Request(text, max_new_tokens=n) for text, n in zip(SOME, (3, 10), strict=True)]
    sampling = Sampling(10, top_k=20, top_p=0.8, repetition_penalty=1.3, min_new_tokens=2)
    expected, spread = on_both(lambda rt: rt.generate(paths[model], requests, sampling))
    assert spread == expected


def test_one_fold_of_r_detect_is_on_the_card_at_a_time(on_both, method):
    detector, text = (
        replace(method("detector", "r_detect"), steps=0, rounds=2),
        " ".join(TEXTS[20:23]),
    )

    def work(rt):
        folds, scores = [detector.fit(TEXTS[i : i + 4], TEXTS[8:12], rt) for i in (0, 4)], []
        for fold, other in folds, folds[::-1]:
            scores += fold.score([text], rt)
            waiting = [*other.kernel.parameters(), *other.references[0], *other.references[1]]
            assert {tensor.device for tensor in waiting} == {HOST}
        return scores

    expected, scores = on_both(work)
    assert scores == pytest.approx(expected, abs=1e-3)
