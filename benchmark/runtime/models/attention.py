"""Causal attention on a CPU, where torch's own kernel also computes the half that is masked."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from .imports import transformers

_NAME = "sdpa_in_blocks"
_FAMILIES = {"gpt2", "llama", "mistral", "qwen2", "qwen3"}
_BLOCK = 64  # Tokens.
_LONGEST = 1024  # Beyond this, torch's kernel skips enough by itself.
_stock = transformers.AttentionInterface()["sdpa"]


def _in_blocks(q: Tensor, k: Tensor, v: Tensor, scale: float | None) -> Tensor:
    """Each block of queries gets only the keys up to its end. Heads that share keys go as one."""
    rows, heads, length, size = q.shape
    groups = k.shape[1]
    out = q.new_empty(rows, length, groups, heads // groups, size)
    later = q.new_full((length, length), -torch.inf).triu_(1)
    step = -(-length // round(length / _BLOCK))
    for start in range(0, length, step):
        stop = min(start + step, length)
        block = scaled_dot_product_attention(
            q[:, :, start:stop].reshape(rows, groups, -1, size),
            k[:, :, :stop],
            v[:, :, :stop],
            later[start:stop, :stop].repeat(heads // groups, 1),
            scale=scale,
        )
        out[:, start:stop] = block.unflatten(2, (-1, stop - start)).permute(0, 3, 1, 2, 4)
    return out.flatten(2, 3)


def _attend(
    module: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, **options: Any
) -> Any:
    causal = mask is None and module.is_causal and options.get("is_causal") is not False
    if causal and 2 * _BLOCK <= q.shape[2] == k.shape[2] <= _LONGEST:
        return _in_blocks(q, k, v, options.get("scaling")), None
    return _stock(module, q, k, v, mask, **options)


def use_blocks(model: Any) -> None:
    known = model.config.model_type in _FAMILIES and model.config._attn_implementation == "sdpa"
    if known and model.device.type == "cpu":
        masks = transformers.AttentionMaskInterface
        transformers.AttentionInterface.register(_NAME, _attend)
        masks.register(_NAME, masks()["sdpa"])
        model.config._attn_implementation = _NAME
