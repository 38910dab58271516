"""A toy detector."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Compression:
    level: int = 6

    def score(self, texts: Sequence[str], rt: object) -> list[float]:
        encoded = [text.encode() for text in texts]
        return [len(data) / len(zlib.compress(data, self.level)) for data in encoded]
