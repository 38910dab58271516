"""Swaps a loaded model's layers for faster kernels that compute the same thing."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

_TYPICAL_ROWS = 128
_PLAIN_RMS_NORMS = {"LlamaRMSNorm", "MistralRMSNorm", "Qwen2RMSNorm", "Qwen3RMSNorm"}


class PackedLinear(nn.Module):
    """A linear layer whose weight is stored once in oneDNN's blocked layout.

    A plain product repacks the weight on every call, which dominates at the few dozen rows of a
    decode step. These are the operators that `torch.compile` emits for frozen CPU models.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROWS)
        self.bias = bias

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return out


def _packs(weight: Tensor) -> bool:
    if weight.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    if weight.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return weight.dtype == torch.float32


def _faster(layer: Any) -> nn.Module | None:
    if type(layer) is NewGELUActivation:
        return nn.GELU(approximate="tanh")
    if type(layer).__name__ in _PLAIN_RMS_NORMS:
        norm = nn.RMSNorm(layer.weight.shape, layer.variance_epsilon, device="meta")
        norm.weight = layer.weight
        return norm
    if type(layer) in (nn.Linear, Conv1D) and _packs(layer.weight):
        weight = layer.weight.T if type(layer) is Conv1D else layer.weight
        return PackedLinear(weight.detach(), None if layer.bias is None else layer.bias.detach())
    return None


def fuse(module: nn.Module) -> None:
    """Replace layers in place. The model can then be run but not trained or moved."""
    for name, child in module.named_children():
        # A layer with an accelerate hook is what moves data between GPUs, so it stays.
        replacement = None if hasattr(child, "_hf_hook") else _faster(child)
        if replacement is None:
            fuse(child)
        else:
            setattr(module, name, replacement)
