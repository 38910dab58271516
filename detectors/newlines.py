"""A control: the number of newlines. It shows how far formatting alone separates a dataset."""

from collections.abc import Sequence

from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime


@versioned("newlines", 1)
class Newlines:
    def score(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        return [text.count("\n") for text in texts]
