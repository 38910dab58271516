"""A defence: normalise Unicode and spacing before any detector reads the text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from ..benchmark.plugins import Detector, Score, Unscorable, fit, learns, needs, versioned
from ..benchmark.runtime import Pass, Runtime
from ..benchmark.text import normalise


@versioned("normalised", 1)
class Normalised:
    base: Detector

    @property
    def needs(self) -> tuple[Pass, ...]:
        return needs(self.base)

    @property
    def learns(self) -> bool:
        return learns(self.base)

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Self:
        return replace(
            self, base=fit(self.base, [*map(normalise, human)], [*map(normalise, machine)], rt)
        )

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        normal = [normalise(text) for text in texts]
        visible = [text for text in dict.fromkeys(normal) if text]
        with rt.in_place_of(texts, normal):
            scores = dict(
                zip(visible, self.base.score(visible, rt) if visible else (), strict=True)
            )
        return [
            scores.get(text, Unscorable("the text has no visible character")) for text in normal
        ]
