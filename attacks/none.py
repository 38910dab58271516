"""No attack: the baseline that every attack is read against."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..benchmark.runtime import Runtime


@dataclass(frozen=True)
class NoAttack:
    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        return list(texts)
