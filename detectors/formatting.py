"""A control: what a text's layout and length give away, with nothing of its style."""

import math
import re
from collections.abc import Sequence

from ..benchmark.plugins import versioned
from ..benchmark.runtime import Runtime
from ..benchmark.text import PREAMBLE
from .shared.linear import Fitted, fit_features

_COUNTED = {
    "words": r"\S+",
    "newlines": r"\n",
    "double spaces": "  ",
    "glued sentences": r"[a-z\d][.!?][A-Z]",
    "spaces before punctuation": r" [.,;:!?]",
    "curly quotes": "[“”‘’]",
    "markdown": "[*#`]",
    "a finished end": r"[.!?\"”]\s*\Z",
}


@versioned("layout_features", 1)
class Layout:
    def __call__(self, texts: Sequence[str], rt: Runtime) -> list[list[float]]:
        return [
            [math.log1p(len(re.findall(pattern, text))) for pattern in _COUNTED.values()]
            + [float(bool(PREAMBLE.match(text)))]
            for text in texts
        ]


@versioned("formatting", 1)
class Formatting:
    """Logistic regression on nine features. On clean data it does no better than chance."""

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Fitted:
        return fit_features(Layout(), human, machine, rt)
