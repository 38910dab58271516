"""Detectors. Each call runs its models again, and a rank comes from sorting the vocabulary."""

import math
from itertools import pairwise
from statistics import fmean, pstdev, stdev

import numpy as np
import torch


def predictions(lm, text):
    """ln p at each position, `[n, vocabulary]`, and the tokens that came, `[n, 1]`."""
    ids = lm.ids(text)
    return lm.model(ids, use_cache=False).logits[0, :-1].float().log_softmax(-1), ids[0, 1:, None]


def logprobs(lm, text):
    logp, tokens = predictions(lm, text)
    return logp.gather(1, tokens)[:, 0]


def ranks(lm, text):
    logp, tokens = predictions(lm, text)
    return (logp.argsort(1, descending=True) == tokens).nonzero()[:, 1].double() + 1


def likelihood(lm, text):
    return logprobs(lm, text).mean().item()


def rank(lm, text):
    return -ranks(lm, text).mean().item()


def logrank(lm, text):
    return -ranks(lm, text).log().mean().item()


def entropy(lm, text):
    logp, _ = predictions(lm, text)
    return (logp.exp() * logp).sum(1).mean().item()


def lrr(lm, text):
    return likelihood(lm, text) / logrank(lm, text)


def gltr(lm, text, top=10):
    return (ranks(lm, text) <= top).double().mean().item()


def fast_detectgpt(lm, text, sampler=None, witness=lambda logp: logp):
    logp, tokens = predictions(lm, text)
    q = (predictions(sampler, text)[0] if sampler else logp).exp()
    w = witness(logp)
    mean = (q * w).sum(1)
    variance = (q * w.square()).sum(1) - mean.square()
    return ((w.gather(1, tokens)[:, 0] - mean).sum() / variance.sum().sqrt()).item()


def _cross_entropy(observer, performer, text):
    o, logp = predictions(observer, text)[0].exp(), predictions(performer, text)[0]
    return -(o * logp).sum(1).mean().item()


def binoculars(observer, performer, text):
    return likelihood(performer, text) / _cross_entropy(observer, performer, text)


def dna_detectllm(observer, performer, text):
    ideal = predictions(performer, text)[0].amax(1).mean().item()
    return (likelihood(performer, text) + ideal) / (2 * _cross_entropy(observer, performer, text))


def _lastde(series, window, bins_per_token, scales):
    bins, entropies = bins_per_token * len(series), []
    for scale in range(1, scales + 1):
        smooth = np.convolve(series, np.ones(scale) / scale, "valid")
        orbits = [smooth[i : i + window] for i in range(len(smooth) - window + 1)]
        cosines = [a @ b / math.sqrt((a @ a) * (b @ b)) for a, b in pairwise(orbits)]
        counts = np.histogram(np.clip(cosines, -1, 1), bins, (-1, 1))[0]
        p = counts[counts > 0] / counts.sum()
        entropies.append(float(-(p * np.log(p)).sum() / math.log(bins)))
    return fmean(series) / stdev(entropies)


def lastde(lm, text):
    return _lastde(logprobs(lm, text).tolist(), 3, 10, 5)


def lastde_pp(lm, text, uniform):
    """`uniform` has a row per position and a column per sampled sequence."""
    logp = predictions(lm, text)[0].double().cpu().numpy()
    cumulative = np.exp(logp).cumsum(1)
    sampled = [
        _lastde(
            [lp[(c <= u * c[-1]).sum()] for lp, c, u in zip(logp, cumulative, us, strict=True)],
            4,
            8,
            15,
        )
        for us in uniform.T
    ]
    return (_lastde(logprobs(lm, text).tolist(), 4, 8, 15) - fmean(sampled)) / stdev(sampled)


def splines(logp):
    """Seven quadratic B-splines on even knots, by the Cox-de Boor recursion."""
    x = logp.double().clamp(min=-32)[..., None]
    start, end = -32.032, 0.032
    step = (end - start) / 5
    knots = start + step * torch.arange(-2, 8, dtype=x.dtype, device=x.device)
    b = ((knots[:-1] <= x) & (x < knots[1:])).double()
    for k in 1, 2:
        b = ((x - knots[: -k - 1]) * b[..., :-1] + (knots[k + 1 :] - x) * b[..., 1:]) / (k * step)
    return b


def ada_detectgpt(lm, human, machine, text):
    delta, spread = 0, 0
    for sign, texts in (-1, human), (1, machine):
        for b in (splines(logprobs(lm, t)) for t in texts):
            delta = delta + sign * b.mean(0) / len(texts)
            spread = spread + torch.cov(b.T) / len(b) / len(texts)
    values, vectors = torch.linalg.eigh(spread)
    weights = torch.where(values > 1e-9 * values.max(), values.abs() ** -0.5, 0)
    beta = vectors @ (weights * (vectors.T @ delta))
    return fast_detectgpt(lm, text, witness=lambda logp: splines(logp) @ beta)


def classifier(lm, text, machine_index=0, doubled=False):
    ids = lm.ids(text, truncation=True, max_length=512)
    if doubled:  # As the CoPA authors' code has it: [BOS] + encode(text)[:510] + [EOS].
        ids = torch.cat([ids[:, :1], ids[:, :510], ids[:, -1:]], 1)
    logits = lm.model(ids).logits[0]
    return (logits[machine_index] - logits[1 - machine_index]).item()


def bart_loss(bart, source, target):
    return bart.model(bart.ids(source), labels=bart.ids(target)).loss.item()


def tocsin(lm, bart, text, copies):
    u, d = fmean(bart_loss(bart, copy, text) for copy in copies), fast_detectgpt(lm, text)
    return d * math.exp(u if d >= 0 else -u)


def detectgpt(lm, text, perturbations):
    others = [likelihood(lm, other) for other in perturbations]
    return (likelihood(lm, text) - fmean(others)) / pstdev(others)


def npr(lm, text, perturbations):
    return fmean(logrank(lm, other) for other in perturbations) / logrank(lm, text)


def dna_gpt_white_box(lm, prefix, remainder, continuations):
    def given_prefix(ending):
        spans = lm.tokenizer(prefix + ending, return_offsets_mapping=True).offset_mapping[1:]
        scored = zip(logprobs(lm, prefix + ending).tolist(), spans, strict=True)
        return fmean(value for value, (_, end) in scored if end > len(prefix))

    return given_prefix(remainder) - fmean(map(given_prefix, continuations))


def deep_kernel(phi, h, other_phi, other_h, epsilon, sigma0, sigma):
    deep = math.exp(-((phi - other_phi) ** 2).sum().item() / sigma0)
    return ((1 - epsilon) * deep + epsilon) * math.exp(-((h - other_h) ** 2).sum().item() / sigma)


def relative_test(kernel, x, y, z):
    """R-Detect's z-score for samples of equal size (Bounliphone et al., 2016)."""
    m = len(x)

    def between(a, b):
        return fmean(kernel(i, j) for i in a for j in b)

    def within(s):
        return fmean(kernel(s[i], s[j]) for i in range(m) for j in range(m) if i != j)

    def spread(s):
        a, b = [between([i], s) for i in x], [between(x, [j]) for j in s]
        c = [sum(kernel(s[i], s[j]) for i in range(m) if i != j) / m for j in range(m)]
        mixed = fmean(np.multiply(b, c)) - within(s) * between(x, s)
        return pstdev(a) ** 2 + pstdev(b) ** 2 + fmean(np.square(c)) - within(s) ** 2 - 2 * mixed

    t = within(y) - 2 * between(x, y) - within(z) + 2 * between(x, z)
    shared = fmean(between([i], y) * between([i], z) for i in x) - between(x, y) * between(x, z)
    zeta = max(1e-8, spread(y) + spread(z) - 2 * shared)
    return t / math.sqrt(4 * (m - 2) * zeta / (m * (m - 1)))


def probe(encoder, observer, performer, human, machine, texts):
    from sklearn.linear_model import LogisticRegression

    def crops(text):
        states = encoder.model(encoder.ids(text))[0][0].cpu().numpy()
        return [crop.mean(0) for crop in np.array_split(states, round(len(states) / 32))]

    def ratios(text):
        return [
            [-binoculars(observer, performer, text), -2 * dna_detectllm(observer, performer, text)]
        ]

    def z_scores(features, penalty):
        rows = [(row, text in machine) for text in human + machine for row in features(text)]
        x, y = map(np.array, zip(*rows, strict=True))
        model = LogisticRegression(
            alpha=penalty * len(y) if penalty else 1, class_weight="balanced"
        )
        weights = model.fit((x - x.mean(0)) / x.std(0), y).coef_[0] / x.std(0)
        own, theirs = ([np.mean(features(t), 0) @ weights for t in ts] for ts in (texts, human))
        return (own - np.mean(theirs)) / np.std(theirs)

    return 0.6 * z_scores(crops, 3) + 0.4 * z_scores(ratios, None)
