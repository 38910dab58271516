"""The mean vectors of a text's consecutive crops, at one layer of an encoder."""

import base64
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...benchmark.plugins import Model, versioned
from ...benchmark.runtime import Runtime


@versioned("encoder_crops", 1)
class Crops:
    """Each vector is packed as float16, which takes a tenth of the room of its digits."""

    model: Model
    layer: int
    tokens: int

    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[str]]:
        packed = []
        for states in rt.encode(self.model, texts, layer=self.layer):
            crops = states.tensor_split(max(1, round(len(states) / self.tokens)))
            means = (crop.mean(0).numpy().astype("<f2") for crop in crops)
            packed.append([base64.b64encode(mean.tobytes()).decode() for mean in means])
        return packed


def unpack(crops: Sequence[str]) -> NDArray[np.float64]:
    return np.array([np.frombuffer(base64.b64decode(crop), "<f2") for crop in crops], np.float64)
