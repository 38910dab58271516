"""dtype=int8: a writer's linear layers on a CPU's integer instructions."""

import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import UserError
from .linear import has_fbgemm, matrix

_MIXED = 64  # Inputs that are rotated together.
_WEIGHT_STEPS, _INPUT_STEPS = 63, 127  # AVX2 adds two products in 16 bits, which must not overflow.


class Int8Linear(nn.Module):
    """A layer that rounds its weights and its inputs to 8 bits, for FBGEMM's integer products.

    A few inputs are far larger than the rest, and would leave those no steps. So both sides are
    first rotated by a Hadamard matrix, which keeps the product (QuaRot: Ashkboos et al., 2024).
    Each token has its own scale, so that no row of a batch depends on another.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight.to("meta", torch.float32), bias
        self._rotation = torch.ones(1, 1)
        while len(self._rotation) < math.gcd(weight.shape[1], _MIXED):
            self._rotation = torch.kron(self._rotation, torch.tensor([[1, 1], [1, -1]]) / 2**0.5)
        rotated, largest = self._rotated(weight.float())
        steps = rotated.mul_(_WEIGHT_STEPS / largest).round_().to(torch.int8)
        scales = largest[:, 0].double() / _WEIGHT_STEPS
        zeros = torch.zeros(len(scales), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(steps, scales, zeros, 0)
        self._packed = torch.ops.quantized.linear_prepack(quantised, None)

    def _rotated(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """With the largest size in each row."""
        x = (x.reshape(-1, len(self._rotation)) @ self._rotation).view(x.shape)
        return x, torch.maximum(x.amax(-1, True), -x.amin(-1, True)).clamp_min_(1e-30)

    def forward(self, x: Tensor) -> Tensor:
        rotated, largest = self._rotated(x)
        out: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rotated.div_(largest), 1 / _INPUT_STEPS, _INPUT_STEPS + 1, self._packed
        ).mul_(largest)
        return out if self.bias is None else out.add_(self.bias)


def quantise(model: Any) -> None:
    """Round all linear layers but the output layer to int8. The rest become float32."""
    if not has_fbgemm("linear_with_input_q_dq_qweight_dq_output_fp32"):
        raise UserError("dtype=int8 needs torch's FBGEMM, on an x86 CPU; use dtype=auto")
    head = model.get_output_embeddings()

    def convert(name: str) -> None:
        if found := matrix(model.get_submodule(name)):
            model.set_submodule(name, Int8Linear(*found))

    names = [name for name, layer in model.named_modules() if layer is not head]
    # torch warns that it will drop its quantised tensors.
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),
        ThreadPoolExecutor(2) as pool,
    ):
        list(pool.map(convert, names))
    model.float()
