"""A control: the number of newlines. It shows how far formatting alone separates a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..benchmark.runtime import Runtime


@dataclass(frozen=True)
class Newlines:
    def score(self, texts: Sequence[str], rt: Runtime) -> list[float]:
        return [text.count("\n") for text in texts]
