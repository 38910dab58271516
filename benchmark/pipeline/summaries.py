"""What results say of a method and of a trial, as plain data."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..config.build import Method
from ..data.surface import shortcuts
from ..metrics.measures import codes
from ..metrics.rates import share
from ..plugins import split
from ..quality.gate import Gate
from ..results.trial import Trial, dataset_fingerprint
from ..runtime import Runtime
from ..runtime.identity import describe, flat, models, parts
from ..storage.cache import digest


def of_method(method: Method, rt: Runtime) -> dict[str, Any]:
    """`parts` and `targets` are hashes of what it wraps, and of the detectors that it queries."""
    wrapped = list(parts(method.plugin))
    return {
        "name": method.name,
        "settings": flat(describe(method.plugin, rt)),
        "models": {split(model)[0]: rt.revision(model) for model, _ in models(method.plugin)},
        "about": dict(method.about),
        "parts": [digest(describe(part, rt))[:16] for part in wrapped],
        "targets": [digest(describe(p.target, rt))[:16] for p in wrapped if hasattr(p, "target")],
    }


def of_trial(trial: Trial, gate: Gate, rt: Runtime) -> dict[str, Any]:
    """What all of a trial's cells have in common."""
    source, shown = trial.source, trial.shown
    changed = not all(quality.unchanged for quality in trial.quality)
    return {
        "dataset": {
            "name": trial.name,
            "settings": {
                "documents": len({row.document for row in (*shown.human, *shown.machine)}),
                "texts": dataset_fingerprint(source),
                **source.origin,
            },
            "n_human": len(shown.human),
            "n_machine": len(shown.machine),
            "public": source.public,
            "shortcuts": shortcuts(shown),
        },
        "attack": of_method(trial.attack, rt),
        "quality": _quality(trial),
        "protocol": trial.protocol,
        "run": flat(describe(gate, rt), "quality") if changed else {},
    }


def _quality(trial: Trial) -> dict[str, Any]:
    quality, rewrites = trial.quality, trial.rewrites
    documents = codes(trial.columns["document"][len(trial.shown.human) :])[1]

    def rate(flags: Sequence[bool]) -> list[float]:
        return list(share(np.array(flags, dtype=bool), documents))

    def middle(name: str, average: Any = np.median) -> float | None:
        values = [value for q in quality if not math.isnan(value := getattr(q, name))]
        return float(average(values)) if values else None

    medians = "similarity", "length_ratio", "perplexity", "original_perplexity"
    costs = "cut_off", "tries", "queries"
    return {
        "similar": rate([q.similar for q in quality]),
        "valid": rate([not q.invalid for q in quality]),
        "invalid": dict(Counter(q.invalid for q in quality if q.invalid)),
        "unchanged": middle("unchanged", np.mean),
        **{name: float(np.mean([getattr(r, name) for r in rewrites])) for name in costs},
        "seconds_per_text": trial.seconds,
        **{name: middle(name) for name in medians},
        **{name: middle(name, np.mean) for name in ("fluency", "consistency")},
    }
