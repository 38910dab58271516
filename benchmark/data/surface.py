"""Surface features of a text, and the check of a dataset for shortcuts that they offer."""

import math
from dataclasses import dataclass

import numpy as np

from ..metrics.rates import Sample, auroc, rates
from .dataset import Dataset, per_dataset

_MARKS = {
    "full stops": ".",
    "commas": ",",
    "colons and semicolons": ":;",
    "question and exclamation marks": "?!",
    "straight quotes": "\"'",
    "curly quotes": "“”‘’",
    "dashes": "-–—",
    "brackets": "()[]",
    "markup characters": "*#_`",
}
NAMES = (
    "words",
    "mean word length",
    "newlines",
    "double spaces",
    "spaces before punctuation",
    "space at either end",
    "final punctuation",
    *_MARKS,
)
_CHECKED_DOCUMENTS = 2000
_SEPARATES = 0.7  # The AUROC that a feature must surely reach to be called a shortcut.


@dataclass(frozen=True)
class Shortcut:
    """A surface feature that separates a dataset's classes by itself."""

    feature: str
    machine_has: str  # more or less
    auroc: float
    tpr_at_5: float


def surface_features(text: str) -> list[float]:
    """The features in `NAMES`. None of them looks at which words the text uses."""
    words = text.split()
    count = max(len(words), 1)
    return [
        math.log(count),
        sum(map(len, words)) / count,
        math.log1p(text.count("\n")),
        math.log1p(text.count("  ")),
        math.log1p(text.count(" .") + text.count(" ,")),
        float(text != text.strip()),
        float(text.rstrip().endswith((".", "!", "?", '"', "”"))),
        *(sum(map(text.count, marks)) / count for marks in _MARKS.values()),
    ]


@per_dataset
def shortcuts(dataset: Dataset) -> list[Shortcut]:
    """The single features that separate the classes, strongest first."""
    checked = dataset.sample(
        _CHECKED_DOCUMENTS if len(dataset.human) > _CHECKED_DOCUMENTS else None, 0
    )
    human, machine = (
        np.array([surface_features(row.text) for row in rows])
        for rows in (checked.human, checked.machine)
    )
    separating: list[Shortcut] = []
    for column, name in enumerate(NAMES):
        for sign, direction in (1, "more"), (-1, "less"):
            sample = Sample.of(sign * human[:, column], sign * machine[:, column])
            area, low, _ = auroc(sample)
            if low >= _SEPARATES:
                separating.append(Shortcut(name, direction, area, rates(sample, 0.05)[0]))
    return sorted(separating, key=lambda shortcut: -shortcut.auroc)
