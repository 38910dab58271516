"""Each verb of the runtime and each built-in method gives on a device what it gives on the CPU."""

import math
from dataclasses import astuple, replace
from functools import partial
from importlib.metadata import version
from unittest import SkipTest, mock

import torch
from packaging.version import Version

from detectbench.attacks.copa import contrast
from detectbench.benchmark.plugins import Mixes, Replays, calls, fit, learns, provides
from detectbench.benchmark.runtime import Pass, Request, Runtime, Sampling, Training

from speed import methods
from tiny import TEXTS

_SOME = [f"{TEXTS[0]} In 1984, the color of a center cost 25. It was so.", *TEXTS[1:8]]
_REQUESTS = [Request(text[: 9 * n], max_new_tokens=20 * n) for n, text in enumerate(_SOME, 1)]
_CAUSAL = "gpt2", "base", "qwen", "neo", "falcon"


def tolerance(name):
    """Rounding can tip one of Lastde++'s sampled tokens."""
    return 0.05 if name == "detector=lastde_pp" else 2e-3


def gap(found, expected):
    """The largest relative error of the floats in nested lists. All else must be equal."""
    found, expected = (x.tolist() if hasattr(x, "tolist") else x for x in (found, expected))
    if isinstance(expected, list | tuple):
        assert len(found) == len(expected), f"{len(found)} items for {len(expected)}"
        return max(map(gap, found, expected), default=0.0)
    if isinstance(expected, float):
        assert math.isfinite(found - expected), f"{found} for {expected}"
        return abs(found - expected) / max(abs(expected), 1)
    assert found == expected, f"{found!r} for {expected!r}"
    return 0.0


def without_dropout():
    """Each device draws dropout from a generator of its own, so training would differ."""
    never = property(lambda _: False, lambda module, _: vars(module).update(training=False))
    return mock.patch.object(torch.nn.Module, "training", never, create=True)


def _stats(rt, wanted, texts=_SOME):
    """Rounding can swap two ranks, so those are averaged."""
    return [
        (s.logprob, s.rank.log().mean(), s.entropy, s.top_logprob, s.mean, s.variance)
        for s in rt.token_stats(wanted, texts)
    ]


def _with_states(rt, model):
    rt.begin_chunk(_SOME)
    rt.expect([Pass(model)], _SOME)
    return rt.encode(model, _SOME, layer=1), _stats(rt, model)


def _generate(rt, model):
    return [reply.tokens for reply in rt.generate(model, _REQUESTS, Sampling(160))]


def _stream(rt, model, requests=_REQUESTS, **options):
    found = dict(rt.stream(model, requests, Sampling(30, 0.9, 20, 0.8, 1.05), **options))
    return [[reply.tokens for reply in found[i]] for i in range(len(requests))]


def _fine_tune(rt, model):
    folder = rt.fine_tune(model, TEXTS[:12], [0, 1] * 6, Training(2, 3e-3, 4, 32, None))
    return rt.classify(str(folder), _SOME)


def verbs(paths):
    """By name, a function of a runtime. The verbs that run no model are left out."""
    base, bert, roberta = paths["base"], paths["bert"], paths["roberta"]
    alike = [" ".join([*TEXTS[:3], text]) for text in TEXTS[3:40]]
    pairs = [(text[9:], text) for text in _SOME]
    contrasted = [replace(request, contrast=TEXTS[9]) for request in _REQUESTS]
    return {
        **{f"token_stats, {m}": partial(_stats, wanted=paths[m]) for m in _CAUSAL},
        "token_stats, a pair": partial(_stats, wanted=Pass(base, paths["instruct"])),
        "token_stats, a shared start": partial(_stats, wanted=base, texts=alike),
        "token_stats, with hidden states": partial(_with_states, model=base),
        "classify": lambda rt: rt.classify(roberta, _SOME),
        "classify, mean_pool": lambda rt: rt.classify(paths["deberta"], _SOME, mean_pool=True),
        "classify_pairs": lambda rt: [
            [*labels.values()] for labels in rt.classify_pairs(paths["nli"], pairs)
        ],
        "encode": lambda rt: rt.encode(roberta, _SOME),
        "encode, a layer": lambda rt: rt.encode(roberta, _SOME, layer=1),
        "embed": lambda rt: rt.embed(bert, _SOME, 32),
        "fill_mask": lambda rt: rt.fill_mask(bert, [(t[:40], t[40:]) for t in _SOME], 3),
        "seq2seq_loss": lambda rt: rt.seq2seq_loss(paths["bart"], pairs),
        "fine_tune": partial(_fine_tune, model=roberta),
        **{f"generate, {m}": partial(_generate, model=paths[m]) for m in (*_CAUSAL, "t5")},
        "stream, steer": lambda rt: _stream(
            rt, base, contrasted, steer=lambda a, b, _: contrast(a, b, 0.5, 1e-5)
        ),
        "stream, contrast_model": lambda rt: _stream(
            rt, base, contrasted, steer=lambda a, b, _: a - b / 2, contrast_model=paths["qwen"]
        ),
        "stream, until": lambda rt: _stream(rt, base, until=lambda i, text: len(text) > 9 * i),
        "stream, retry": lambda rt: _stream(
            rt, base, retry=lambda done: [len(tries) <= i % 3 for i, tries in done]
        ),
        "stream, guide": lambda rt: _stream(
            rt, base, guide=lambda live: [texts.index(min(texts)) for _, texts in live]
        ),
    }


def _score(detector, rt):
    if type(detector).__name__ == "Probe" and Version(version("scikit-learn")) < Version("1.10"):
        raise SkipTest("it needs scikit-learn 1.10")
    fitted = fit(detector, TEXTS[10:16], TEXTS[110:116], rt) if learns(detector) else detector
    return [float(score) for score in fitted.score([f"{t} {TEXTS[9]}" for t in _SOME[:4]], rt)]


def _rewrite(attack, rt):
    if provides(attack, Replays) or provides(attack, Mixes):
        raise SkipTest("it takes its text from the dataset")
    return [*map(astuple, calls.rewrite(attack, _SOME[:2], rt))]


def _timed(work, rt):
    """The seconds, without loading, and the results. A method may drop a reply, so all are kept."""
    replies, generate = [], rt.generate

    def noted(*arguments, **options):
        replies.extend(new := generate(*arguments, **options))
        return new

    rt.generate = noted
    with without_dropout():
        began, results = rt.meter.clock(), work(rt)
    return rt.meter.clock() - began, [results, sorted(reply.tokens for reply in replies)]


def compare(device, name, work):
    """The CPU is compared with itself, in other batches. A GPU's first run loads its kernels."""
    if device == "cpu":
        runtimes = [Runtime("cpu", "float32", batch_tokens=200, batch_rows=6)]
    else:
        runtimes = [Runtime(device, "float32", cuda_graphs=True) for _ in range(2)]
    seconds, found = zip(*(_timed(work, rt) for rt in runtimes), strict=True)
    slow, expected = _timed(work, Runtime("cpu", "float32"))
    error = max(gap(each, expected) for each in found)
    assert error < tolerance(name), f"an error of {error:.0e}"
    print(f"| {name} | {slow:.3f} | {seconds[-1]:.3f} | {error:.0e} |", flush=True)


def rows(device, paths):
    def method(group, name, work):
        compare(device, f"{group}={name}", partial(work, methods.build(paths, group, name)))

    for name, work in verbs(paths).items():
        yield name, partial(compare, device, name, work)
    for group, work in ("detector", _score), ("attack", _rewrite):
        for name in methods.names(group):
            yield f"{group}={name}", partial(method, group, name, work)
