"""One batch through a classifier, an encoder, a masked model or a sequence-to-sequence scorer."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from ..models.batching import mask, pad, tile_rows
from ..models.loading import Loaded, layers

Rows = Sequence[Sequence[int]]


def classify(model: Loaded, rows: Rows) -> list[Tensor]:
    if head := getattr(model.hf, "pooled_head", None):
        return list(head(torch.stack([states.mean(0) for states in encode(model, rows)])).cpu())
    if getattr(model.config, "pad_token_id", None) is None and len(rows) > 1:
        # A decoder finds its last token by the padding id, so without one nothing is padded.
        return [classify(model, [row])[0] for row in rows]
    return list(model.hf(**model.inputs(rows)).logits.float().cpu())


def classify_pairs(model: Loaded, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Tensor]:
    inputs = model.inputs([first + second for first, second in pairs])
    if getattr(model.config, "type_vocab_size", 0) > 1:  # As BERT, it is told the segments.
        segments = [[0] * len(first) + [1] * len(second) for first, second in pairs]
        inputs["token_type_ids"] = pad(segments, model.device)
    return list(model.hf(**inputs).logits.float().cpu())


class _DeepEnoughError(Exception):
    """Leaves the model after a layer, so that those above are not run."""


def _after(model: Loaded, rows: Rows, layer: int) -> Any:
    def stop(*_: object) -> None:
        raise _DeepEnoughError

    with (
        model.recording([layer]) as seen,
        layers(model.hf)[layer - 1].register_forward_hook(stop),
        suppress(_DeepEnoughError),
    ):
        model.body(**model.inputs(rows))
    return seen[layer]


def encode(model: Loaded, rows: Rows, layer: int | None = None) -> list[Tensor]:
    """The hidden state of every token, on the model's device."""
    states = model.body(**model.inputs(rows))[0] if layer is None else _after(model, rows, layer)
    states = states.to(model.device)
    return [state[: len(row)].float() for state, row in zip(states, rows, strict=True)]


def fill(model: Loaded, rows: Rows, token: int, top: int) -> list[tuple[list[int], list[float]]]:
    """The `top` fillers of each row's one mask token, and their probabilities."""
    batch = model.inputs(rows)
    at = batch["input_ids"] == token
    # Only the masked positions go on to the output layer.
    head = model.hf.get_output_embeddings()
    hook = head.register_forward_pre_hook(lambda _, x: x[0][at.to(x[0].device)])
    try:
        best = model.hf(**batch).logits.float().softmax(-1).topk(top)
    finally:
        hook.remove()
    return list(zip(best.indices.tolist(), best.values.tolist(), strict=True))


def seq2seq_loss(model: Loaded, sources: Rows, targets: Rows) -> list[float]:
    """The mean negative log-likelihood of each target's tokens, given its source."""
    start = model.config.decoder_start_token_id
    real = mask(targets, model.device)
    labels = pad(targets, model.device)[real]
    decoder_ids = pad([[start, *target[:-1]] for target in targets], model.device)
    # The output layer's input is taken, and its work done below, in tiles and without padding.
    taken: list[Tensor] = []

    def take(_: object, x: tuple[Tensor, ...]) -> Tensor:
        taken.append(x[0][real.to(x[0].device)])
        return x[0][:1, :1]

    hook = model.hf.get_output_embeddings().register_forward_pre_hook(take)
    try:
        model.hf(**model.inputs(sources), decoder_input_ids=decoder_ids, use_cache=False)
    finally:
        hook.remove()
    bias = getattr(model.hf, "final_logits_bias", None)
    bias = bias if bias is not None and bias.any() else None
    rows, inner = tile_rows(model.vocabulary, model.device)
    losses = []
    for hidden, wanted in zip(taken[0].split(rows), labels.split(rows), strict=True):
        losses += [
            cross_entropy(z if bias is None else z.add_(bias.to(z.device)), y, reduction="none")
            for z, y in zip(model.logits(hidden).split(inner), wanted.split(inner), strict=True)
        ]
    per_target = torch.cat(losses).cpu().double().split([len(target) for target in targets])
    return [loss.mean().item() for loss in per_target]
