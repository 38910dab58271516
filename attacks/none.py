"""No attack: the baseline that every attack is read against."""

from collections.abc import Sequence

from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime


@versioned("none", 1)
class NoAttack:
    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        return list(texts)
