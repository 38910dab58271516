"""The plausibility constraint of contrastive decoding (Li et al., 2023, arXiv:2210.15097)."""

__lazy_modules__ = ["torch"]

import math

from torch import Tensor


def plausible(logits: Tensor, expert: Tensor, alpha: float) -> Tensor:
    """`logits`, without the tokens that `expert` gives under `alpha` of its best one's chance."""
    if alpha == 0:
        return logits
    return logits.masked_fill_(expert < expert.amax(-1, keepdim=True) + math.log(alpha), -math.inf)
