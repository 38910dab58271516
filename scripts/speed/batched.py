"""Detectors as a careful user would write them on stock transformers.

Texts are sorted by length into batches. One pass gives all the statistics that are wanted, and a
rank is counted, not sorted for.
"""

import torch
from torch.nn.functional import cross_entropy


def _in_batches(lm, texts, work, **options):
    """`work(inputs)` gives a result for each row. The sizes are the best that we found."""
    size = 4 if lm.model.device.type == "cpu" else 32
    lengths = [*map(len, lm.tokenizer(texts).input_ids)]
    order, results = sorted(range(len(texts)), key=lengths.__getitem__), {}
    for start in range(0, len(order), size):
        batch = order[start : start + size]
        results.update(
            zip(batch, work(_padded(lm, [texts[i] for i in batch], **options)), strict=True)
        )
    return [results[i] for i in range(len(texts))]


def _padded(lm, texts, **options):
    lm.tokenizer.pad_token = lm.tokenizer.pad_token or lm.tokenizer.eos_token
    options |= {"padding": True, "padding_side": "right", "return_token_type_ids": False}
    return lm.tokenizer(texts, return_tensors="pt", **options).to(lm.model.device)


def likelihood(logp, tokens):
    return logp.gather(1, tokens).mean()


def entropy(logp, tokens):
    return (logp.exp() * logp).sum(1).mean()


def logrank(logp, tokens):
    return -((logp > logp.gather(1, tokens)).sum(1) + 1).log().mean()


def fast_detectgpt(logp, tokens):
    weighted = logp.exp() * logp
    mean = weighted.sum(1)
    variance = (weighted * logp).sum(1) - mean.square()
    return (logp.gather(1, tokens)[:, 0] - mean).sum() / variance.sum().sqrt()


def binoculars(logp, tokens, observed):
    return likelihood(logp, tokens) / -(observed.exp() * logp).sum(1).mean()


def statistics(lm, texts, formulas, observer=None):
    def work(inputs):
        logits = [m.model(**inputs, use_cache=False).logits for m in (lm, observer) if m]
        scores = []
        for row, length in enumerate(inputs.attention_mask.sum(1).tolist()):
            logp, *other = (z[row, : length - 1].float().log_softmax(-1) for z in logits)
            tokens = inputs.input_ids[row, 1:length, None]
            scores.append(torch.stack([formula(logp, tokens, *other) for formula in formulas]))
        return torch.stack(scores).tolist()

    return _in_batches(lm, texts, work)


def dna_gpt_white_box(lm, prefix, remainder, continuations):
    def work(inputs):
        ends = inputs.pop("offset_mapping")[:, 1:, 1]  # Those of padding are 0.
        logits = lm.model(**inputs, use_cache=False).logits[:, :-1]
        rows = zip(logits, inputs.input_ids[:, 1:], ends > len(prefix), strict=True)
        return [-cross_entropy(z[own].float(), ids[own]).item() for z, ids, own in rows]

    wholes = [prefix + ending for ending in (remainder, *continuations)]
    own, *others = _in_batches(lm, wholes, work, return_offsets_mapping=True)
    return own - sum(others) / len(others)


def classifier(lm, texts):
    def work(inputs):
        logits = lm.model(**inputs).logits.float()
        return (logits[:, 0] - logits[:, 1]).tolist()

    return _in_batches(lm, texts, work, truncation=True, max_length=512)


def tocsin(bart, base, text, copies):
    """A text's distinct copies are one batch. `base` is its Fast-DetectGPT score."""
    distinct = list(dict.fromkeys(copies))
    labels = bart.ids(text).repeat(len(distinct), 1)
    start = torch.full_like(labels[:, :1], bart.model.config.decoder_start_token_id)
    inputs = {"decoder_input_ids": torch.cat([start, labels[:, :-1]], 1), "use_cache": False}
    logits = bart.model(**_padded(bart, distinct), **inputs).logits
    losses = torch.stack([cross_entropy(z.float(), labels[0]) for z in logits])
    u = losses[[distinct.index(copy) for copy in copies]].mean()
    return base * (u if base >= 0 else -u).exp().item()
