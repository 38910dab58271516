"""The decode loop's rows when a second model reads the contrast prompts."""

import torch
from torch import Tensor

from .separate import Separate
from .slots import Prefilled, Slots


class Paired:
    """Has the methods of `Slots`. The even rows are one model's, and the odd rows the other's."""

    def __init__(self, first: Slots | Separate, second: Slots | Separate) -> None:
        self._sides = first, second

    def put(self, row: int, prompt: Prefilled) -> None:
        self._sides[row % 2].put(row // 2, prompt)

    def free(self, row: int) -> None:
        self._sides[row % 2].free(row // 2)

    def move(self, row: int, to: int) -> None:
        self._sides[row % 2].move(row // 2, to // 2)

    def begin(self, steps: int) -> None:
        for side in self._sides:
            side.begin(steps)

    def step(self, tokens: Tensor) -> Tensor:
        first, second = (side.step(tokens[at::2]) for at, side in enumerate(self._sides))
        # Models of one family may pad their vocabularies to different sizes. Neither may write a
        # token that the other lacks.
        width = min(first.shape[1], second.shape[1])
        both = first.new_zeros(len(first), 2, first.shape[1])
        both[:, 0], both[:, 1, :width] = first, second[:, :width]
        both[:, 0, width:] = -1e30
        return torch.flatten(both, 0, 1)
