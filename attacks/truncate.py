"""A control: only shorten the text. What it takes from a detector, any short rewrite takes too."""

import re
from collections.abc import Sequence

from ..benchmark.errors import UserError
from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime


@versioned("truncate", 1)
class Truncate:
    """Keeps the first share `keep` of the words, and at least one."""

    keep: float = 0.7

    def __post_init__(self) -> None:
        if not 0 < self.keep <= 1:
            raise UserError(f"keep must be above 0 and at most 1, not {self.keep}")

    def cut(self, text: str) -> str:
        ends = [word.end() for word in re.finditer(r"\S+", text)]
        return text[: ends[max(int(self.keep * len(ends) + 1e-9), 1) - 1]] if ends else text

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        return [self.cut(text) for text in texts]
