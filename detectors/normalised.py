"""A defence: fold Unicode and spacing before any detector reads the text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..benchmark.plugins import Detector, Score, Unscorable, fit, learns
from ..benchmark.runtime import Pass, Runtime
from ..benchmark.text import fold


@dataclass(frozen=True)
class Normalised:
    base: Detector

    @property
    def needs(self) -> tuple[Pass, ...]:
        return tuple(getattr(self.base, "needs", ()))

    @property
    def learns(self) -> bool:
        return learns(self.base)

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Normalised:
        return replace(self, base=fit(self.base, [*map(fold, human)], [*map(fold, machine)], rt))

    def score(self, texts: Sequence[str], rt: Runtime) -> list[Score]:
        folded = [fold(text) for text in texts]
        visible = [text for text in dict.fromkeys(folded) if text]
        scores = dict(zip(visible, self.base.score(visible, rt) if visible else (), strict=True))
        rt.cut.update([text for text, f in zip(texts, folded, strict=True) if f in rt.cut])
        return [
            scores.get(text, Unscorable("the text has no visible character")) for text in folded
        ]
