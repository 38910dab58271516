"""What every built-in detector and attack must do, whatever its method."""

import math

import pytest

from detectbench import Runtime, Unscorable, list_methods
from detectbench.benchmark.data.dataset import Dataset
from detectbench.benchmark.pipeline import contract
from detectbench.benchmark.plugins import calls, fit, learns
from detectbench.benchmark.storage.cache import CacheTable

from tiny import TEXTS

DETECTORS = [entry.name for entry in list_methods() if entry.group == "detector"]
REPLAYS = "copa_published", "stored", "dipper_published", "back_translation_published"
REPLAYS += (
    "humanizer",
    "human_edit",
    "mixing",
    "best",
)  # The last two need a twin, and are an alias.
ATTACKS = [e.name for e in list_methods() if e.group == "attack" and e.name not in REPLAYS]
NORMAL = [TEXTS[0], TEXTS[1] + " " + TEXTS[2], TEXTS[3] + " Then came a short one, in 1984."]
SPECIAL = f"{TEXTS[4]} <|endoftext|> </s> <mask> <extra_id_0> {TEXTS[5]}"
ODD = ["", "   ", "word", "🙂🙂🙂", "\u200b", " a", "a b", "x" * 300, "你好，世界。", "a " * 40]


def scores(detector, texts, rt):
    """As the harness scores them."""
    rt.begin_chunk()
    return [calls.Scored(*row) for row in calls.score(detector, CacheTable(None), texts, rt)]


@pytest.fixture(params=DETECTORS)
def detector(request, method, rt):
    found = method("detector", request.param)
    return fit(found, TEXTS[10:16], TEXTS[110:116], rt) if learns(found) else found


def test_a_score_is_finite_and_the_same_whatever_the_order_and_batch(detector, rt, device, request):
    texts = [*NORMAL, SPECIAL, NORMAL[0]]
    together = list(detector.score(texts, rt))
    assert len(together) == len(texts)
    assert all(not isinstance(s, Unscorable) and math.isfinite(s) for s in together)
    fresh = Runtime(device, "float32", batch_tokens=1, batch_rows=2)
    alone = [detector.score([text], fresh)[0] for text in reversed(texts)][::-1]
    # Rounding can tip one of Lastde++'s sampled tokens, or the bin that a cosine falls in.
    tolerance = 0.01 if request.node.callspec.id == "lastde_pp" else 2e-3
    assert alone == pytest.approx(together, rel=tolerance, abs=2e-4)


@pytest.mark.parametrize("name", DETECTORS)
def test_it_passes_the_check_that_plugins_get(method, rt, name):
    dataset = Dataset.parallel(TEXTS[:6], TEXTS[100:106])
    verdict = contract.check(name, method("detector", name), "detector", dataset, rt)
    assert verdict.passed, verdict


def test_an_odd_text_is_scored_or_has_a_reason(detector, rt):
    for found in scores(detector, ODD, rt), [scores(detector, [text], rt)[0] for text in ODD[2:5]]:
        for s in found:
            assert math.isfinite(s.score) if s.reason is None else s.score is None
            assert "nan" not in (s.reason or "")


def test_a_text_longer_than_the_context_is_cut_and_counted(detector, rt, request):
    (long,) = scores(detector, [" ".join(TEXTS[:60])], rt)
    assert math.isfinite(long.score)
    reads_all = request.node.callspec.id in ("newlines", "shortcut", "formatting", "r_detect")
    assert long.truncated != reads_all


@pytest.mark.parametrize("name", ATTACKS)
def test_a_rewrite_is_the_same_whatever_the_order_and_batch(method, rt, device, name):
    attack, texts = method("attack", name), [*NORMAL[::2], SPECIAL, *ODD[:5]]
    together = calls.rewrite(attack, texts, rt)
    fresh = Runtime(device, "float32", batch_tokens=1, batch_rows=2)
    assert [calls.rewrite(attack, [text], fresh)[0] for text in reversed(texts)][::-1] == together
