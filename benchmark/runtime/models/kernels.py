"""Swaps a loaded model's layers for faster kernels that compute the same thing."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from . import linear
from .imports import transformers

_LIKE_LLAMA = "Llama", "Mistral", "Qwen2", "Qwen3"


class CpuRMSNorm(nn.Module):
    """torch has no fused kernel for this on a CPU. Its own goes over the states twice as often."""

    def __init__(self, weight: Tensor, epsilon: float) -> None:
        super().__init__()
        self.weight, self.epsilon = weight, epsilon

    def forward(self, x: Tensor) -> Tensor:
        wide = x.float()
        norm: Tensor = torch.linalg.vector_norm(wide, dim=-1, keepdim=True)
        scale = norm.square_().div_(x.shape[-1]).add_(self.epsilon).rsqrt_()
        return (wide * scale).to(x.dtype).mul_(self.weight)


class GatedMLP(nn.Module):
    """Llama's feed-forward block, which here reuses its widest tensor."""

    def __init__(self, mlp: Any) -> None:
        super().__init__()
        self.gate_proj, self.up_proj, self.down_proj = mlp.gate_proj, mlp.up_proj, mlp.down_proj

    def forward(self, x: Tensor) -> Any:
        gate = nn.functional.silu(self.gate_proj(x), inplace=True)
        return self.down_proj(gate.mul_(self.up_proj(x)))


class TanhGELU(nn.Module):
    """GPT-2's activation. A CPU's tanh is slow, so there (1 + tanh u) / 2 is taken as σ(2u)."""

    def forward(self, x: Tensor) -> Tensor:
        if x.device.type != "cpu" or x.dtype != torch.float32:
            return nn.functional.gelu(x, approximate="tanh")
        scale, u = math.sqrt(8 / math.pi), x * x
        torch.add(x.new_tensor(scale), u, alpha=0.044715 * scale, out=u)
        return u.mul_(x).sigmoid_().mul_(x)


def _near_distances(attention: Any, args: Any, kwargs: dict[str, Any]) -> None:
    """DeBERTa weighs every token against 512 distances. It is given only those that occur."""
    if (table := kwargs.get("rel_embeddings")) is not None:
        middle = len(table) // 2
        attention.pos_ebd_size = span = min(args[0].shape[1], middle)
        kwargs["rel_embeddings"] = table[middle - span : middle + span]


def _llamas(layer: Any, part: str) -> bool:
    return type(layer).__name__ in (family + part for family in _LIKE_LLAMA)


def _faster(layer: Any, head: Any) -> nn.Module | None:
    if type(layer) is transformers.activations.NewGELUActivation:
        return TanhGELU()
    if _llamas(layer, "RMSNorm"):
        if layer.weight.device.type == "cpu":
            return CpuRMSNorm(layer.weight, layer.variance_epsilon)
        norm = nn.RMSNorm(layer.weight.shape, layer.variance_epsilon, device="meta")
        norm.weight = layer.weight
        return norm
    if _llamas(layer, "MLP") and layer.config.hidden_act == "silu":
        fuse(layer)
        return GatedMLP(layer)
    if (found := linear.matrix(layer)) and (kind := linear.kind_for(found[0])):
        return linear.OutputLayer(kind, *found) if layer is head else kind(*found)
    return None


def fuse(module: nn.Module, head: Any = None) -> None:
    """Replace layers in place. The model can then be run, but not trained or moved."""
    for name, child in module.named_children():
        # A layer with an accelerate hook is what moves data between GPUs, so it stays.
        replacement = None if hasattr(child, "_hf_hook") else _faster(child, head)
        if type(child).__name__ == "DisentangledSelfAttention" and hasattr(child, "pos_ebd_size"):
            child.register_forward_pre_hook(_near_distances, with_kwargs=True)
        if replacement is None:
            fuse(child, head)
        else:
            setattr(module, name, replacement)
