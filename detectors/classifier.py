"""Any Hugging Face sequence classifier as a detector."""

__lazy_modules__ = ["torch"]

from collections.abc import Sequence
from typing import Literal

from torch import Tensor

from ..benchmark.errors import UserError
from ..benchmark.plugins import Model, versioned
from ..benchmark.runtime import Runtime


@versioned("classifier", 1)
class Classifier:
    """The log-odds of the machine class. Probabilities would saturate and tie.

    `head=mean_pool` is for checkpoints, such as Desklib's, that put one linear layer on the mean
    of an encoder's token vectors.
    """

    model: Model
    machine_index: int
    max_tokens: int = 512
    double_special_tokens: bool = False
    head: Literal["standard", "mean_pool"] = "standard"

    def log_odds(self, logits: Tensor) -> float:
        if not 0 <= self.machine_index < len(logits):
            raise UserError(
                f"machine_index={self.machine_index}, but {self.model} has {len(logits)} outputs"
            )
        others = [i for i in range(len(logits)) if i != self.machine_index]
        rest = logits[others].double().logsumexp(0).item() if others else 0.0
        return logits[self.machine_index].item() - rest

    def score(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        wraps = 2 if self.double_special_tokens else 1
        pooled = self.head == "mean_pool"
        logits = rt.classify(self.model, texts, self.max_tokens, wraps=wraps, mean_pool=pooled)
        return [self.log_odds(row) for row in logits]
