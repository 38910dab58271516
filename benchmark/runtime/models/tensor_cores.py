"""Float32 linear layers on a GPU's bfloat16 units, which in some cards are 16 times as quick."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from .linear import matrix

_CARDS = {(8, 0), (9, 0), (10, 0)}  # A100, H100 and B200. In others, float32 is too near.
_NARROWEST = 512
# They never read a linear layer's weight themselves.
_FAMILIES = {"bart", "bert", "gpt2", "gpt_neo", "llama", "mistral", "qwen2", "qwen3", "roberta"}


def _split(x: Tensor, small_first: bool) -> tuple[Tensor, Tensor, Tensor]:
    """A matrix's rounding to bfloat16, that of what is left, and both side by side."""
    both = x.new_empty(len(x), 2 * x.shape[1], dtype=torch.bfloat16)
    large, small = both.chunk(2, 1)[:: -1 if small_first else 1]
    torch.sub(x, large.copy_(x), out=small)
    return large, small, both


class SplitLinear(nn.Module):
    """Each number is the sum of a large and a small bfloat16, which hold 16 of its 24 bits.

    Of the four products, small times small is left out, and the rest are summed in float32.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight, self.bias = weight.to("meta"), bias
        self._large, small, self._both = _split(weight, small_first=False)
        if not small.any():  # The checkpoint was saved in bfloat16.
            self._large = self._both = self._large.contiguous()

    def forward(self, x: Tensor) -> Tensor:
        large, _, both = _split(x.reshape(-1, x.shape[-1]), small_first=True)
        crossed = both[:, : self._both.shape[1]], self._both.T
        if self.bias is None:
            out = torch.mm(*crossed, torch.float32)
        else:
            out = torch.addmm(self.bias.expand(len(both), -1), *crossed, torch.float32)
        torch.addmm(out, large, self._large.T, torch.float32, out=out)
        return out.view(*x.shape[:-1], -1)


def split_layers(model: Any) -> None:
    """Replace the wide float32 layers of a model on such a card. They take no more memory."""
    if model.config.model_type not in _FAMILIES:
        return
    for name in [name for name, _ in model.named_modules()]:
        layer = model.get_submodule(name)
        if (found := matrix(layer)) and not hasattr(layer, "_hf_hook") and _gains(found[0]):
            model.set_submodule(name, SplitLinear(*found))


def _gains(weight: Tensor) -> bool:
    wide = weight.dtype == torch.float32 and min(weight.shape) >= _NARROWEST
    return wide and weight.is_cuda and _suits(weight.device)


@cache
def _suits(device: torch.device) -> bool:
    """Whether this is such a card, and torch still sums these products in float32."""
    if torch.version.hip or torch.cuda.get_device_capability(device) not in _CARDS:
        return False
    x = torch.arange(_NARROWEST**2, device=device).view(_NARROWEST, -1).sin()
    try:
        found = SplitLinear(x, x[0])(x)
    except RuntimeError:
        return False
    expected = x.double() @ x.double().T + x[0]
    return bool((found - expected).norm() < 2e-5 * expected.norm())
