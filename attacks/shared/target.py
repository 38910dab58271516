"""Queries to a detector, for the attacks that are guided by one."""

import math
from collections.abc import Sequence

from ...benchmark.errors import UserError
from ...benchmark.plugins import Detector, Unscorable, learns
from ...benchmark.runtime import Runtime


def require_ready(target: Detector) -> None:
    if learns(target):
        raise UserError("target must be a detector that needs no fitting")


def query(target: Detector, texts: Sequence[str], rt: Runtime) -> list[float]:
    """The target's scores. A text that it cannot score is never the attack's best choice."""
    visible = [text for text in dict.fromkeys(texts) if text.strip()]
    rt.begin_chunk()
    scores = dict(zip(visible, target.score(visible, rt) if visible else (), strict=True))
    values = (scores.get(text, math.inf) for text in texts)
    return [math.inf if isinstance(s, Unscorable) or math.isnan(s) else float(s) for s in values]
