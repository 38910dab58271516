"""Linear layers on an x86 CPU, where nearly all of a model's time goes."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from .imports import transformers

_DECODE_ROWS = 128
_MANY_ROWS = 512
_BLOCK = 4096  # Rows of a weight.


def _blocks(weight: Tensor) -> list[slice]:
    """The weight's rows, in parts that are small enough to be copied at no cost in memory."""
    return [slice(at, at + _BLOCK) for at in range(0, len(weight), _BLOCK)]


def _fits_half(weight: Tensor) -> bool:
    """Whether 16 bits hold a float32 weight to float32's own precision.

    They do for a checkpoint that was saved in float16 or bfloat16.
    """
    parts = (weight[rows] for rows in (slice(16), *_blocks(weight)))  # Most fail at once.
    return all((part.half() - part).norm() <= 2**-24 * part.norm() for part in parts)


class CpuLinear(nn.Module):
    """A linear layer on whichever of torch's CPU libraries is quickest for its rows and weights.

    All of them multiply and sum a float32 layer in float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias
        self._half: Any = None
        # GPT-2 stores its weights transposed. Turning them pays only if more than a text follows.
        self._rows_as_stored = 0 if weight.is_contiguous() else _MANY_ROWS
        # With AVX2, MKL is a sixth faster than oneDNN on many rows, and slower on few.
        avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
        self._mkl_for_many = avx2 and weight.dtype == torch.float32

    def pack(self, only_half: bool) -> None:
        """Lay the weight out for few rows at a time, where reading it takes most of the time."""
        weight = self.weight
        if weight.is_mkldnn or weight.is_meta:
            return
        fbgemm = torch.backends.quantized.engine in ("x86", "fbgemm")
        fbgemm &= hasattr(torch.ops.quantized, "linear_prepack_fp16")  # torch means to drop it.
        if fbgemm and weight.dtype == torch.float32 and _fits_half(weight):
            self._half = torch.ops.quantized.linear_prepack_fp16(weight.contiguous(), self.bias)
            self.weight, self._rows_as_stored = weight.to("meta"), 0
        elif not only_half:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _DECODE_ROWS)
            self._mkl_for_many, self._rows_as_stored = False, 0

    def forward(self, x: Tensor) -> Tensor:
        out: Tensor
        if self._rows_as_stored > 0:
            self._rows_as_stored -= x.numel() // x.shape[-1]
            if self._rows_as_stored > 0:
                return linear(x, self.weight, self.bias)
            self.weight = self.weight.contiguous()
        if self._half is not None:
            out = torch.ops.quantized.linear_dynamic_fp16(x, self._half)
        elif self._mkl_for_many and x.numel() >= _MANY_ROWS * x.shape[-1]:
            out = linear(x, self.weight, self.bias)
        else:
            out = torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return out


class WidenedLinear(nn.Module):
    """A half-precision layer on a CPU that lacks the instructions, where torch's is very slow.

    Like those instructions, it sums in float32 and rounds once.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: Tensor) -> Tensor:
        wide, out = x.float(), x.new_empty(*x.shape[:-1], len(self.weight))
        for part in _blocks(self.weight):
            bias = None if self.bias is None else self.bias[part].float()
            out[..., part] = linear(wide, self.weight[part].float(), bias)
        return out


class OutputLayer(nn.Module):
    """A CPU's output layer, in blocks of the vocabulary.

    glibc cannot put an aligned tensor in the hole that one of the same size left, so fresh logits
    for every tile would take many times their memory. With `reuse`, one float32 buffer holds them.
    """

    def __init__(self, kind: type[nn.Module], weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self._buffer = weight.to("meta"), torch.empty(0)
        self._blocks = _blocks(weight)
        self.parts = nn.ModuleList(
            kind(weight[rows], None if bias is None else bias[rows]) for rows in self._blocks
        )

    def forward(self, x: Tensor, reuse: bool = False) -> Tensor:
        shape = (*x.shape[:-1], len(self.weight))
        if reuse and len(self._buffer) < math.prod(shape):
            self._buffer = torch.empty(math.prod(shape))
        out = self._buffer[: math.prod(shape)].view(shape) if reuse else x.new_empty(shape)
        for columns, part in zip(self._blocks, self.parts, strict=True):
            out[..., columns] = part(x)
        return out


@cache
def _has_onednn() -> bool:
    """Whether torch's private oneDNN operators are here, and still compute a linear layer."""
    x, weight = torch.ones(1, 2), torch.ones(3, 2)
    try:
        torch.ops.mkldnn._is_mkldnn_bf16_supported()
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, _DECODE_ROWS)
        out = torch.ops.mkldnn._linear_pointwise(x, packed, None, "none", [], "")
    except (AttributeError, RuntimeError, TypeError):
        return False
    return torch.equal(out, linear(x, weight))


def kind_for(weight: Tensor) -> type[CpuLinear | WidenedLinear] | None:
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if weight.device.type != "cpu" or not x86 or not _has_onednn():
        return None
    native = weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return CpuLinear if native else WidenedLinear


def pack(model: nn.Module, only_half: bool = False) -> None:
    """Ready fused layers for few rows at a time, as in a decode step. `only_half` spares memory."""
    layers = [layer for layer in model.modules() if isinstance(layer, CpuLinear)]
    with ThreadPoolExecutor(2) as pool:  # Each layer in hand has a second copy.
        list(pool.map(lambda layer: layer.pack(only_half), layers))


def matrix(layer: Any) -> tuple[Tensor, Tensor | None] | None:
    """The weight, with a row for each output, and the bias, if this is a plain linear layer."""
    if type(layer) not in (nn.Linear, transformers.Conv1D):
        return None
    weight = layer.weight if type(layer) is nn.Linear else layer.weight.T
    return weight.detach(), None if layer.bias is None else layer.bias.detach()
