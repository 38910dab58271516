"""Fills in what results say of a job's methods, trials and cells."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from ..config.build import Method
from ..data.surface import shortcuts
from ..metrics.measures import codes
from ..metrics.rates import proportion
from ..plugins import Queries, learns, provides
from ..results.cell import Cell
from ..results.summary import (
    DatasetSummary,
    MethodSummary,
    QualitySummary,
    Rate,
    Summary,
    TrialSummary,
)
from ..results.trial import Trial, dataset_fingerprint
from ..runtime import Runtime
from ..runtime.identity import models, parts
from ..storage.keys import DEFINED_IN, ORIGIN, flat, mark
from ..storage.privacy import safe_override
from .job import Job

_PACKAGES = ("detectbench", "torch", "transformers", "numpy", "scikit-learn")
# The settings that shape every cell, beside those of its own dataset, attack and detector.
_SHAPING = {"experiment", "models", "quality", "limit", "seed", "dtype", "max_tokens", "folds"}
_SHAPING |= {"train_dataset", "train_attack", "train_protocol"}


def of_method(method: Method, rt: Runtime) -> MethodSummary:
    def settings(plugin: object) -> dict[str, Any]:
        return flat(rt.identity.describe(plugin))

    wrapped = list(parts(method.plugin))
    place = {DEFINED_IN: method.about.get("file"), ORIGIN: method.origin}
    return MethodSummary(
        method.name,
        settings(method.plugin) | {key: value for key, value in place.items() if value},
        {
            ref.name: str(ref.revision)
            for ref in (rt.models.resolve(m) for m, _ in models(method.plugin))
        },
        dict(method.about),
        [mark(settings(part)) for part in wrapped],
        [mark(settings(part.target)) for part in wrapped if provides(part, Queries)],
    )


def of_detector(job: Job, detector: Method) -> MethodSummary:
    """The settings of one that learns say what it was fitted on."""
    summary = of_method(detector, job.rt)
    if not learns(detector.plugin):
        return summary
    fitting: dict[str, Any] = {"folds": job.settings.folds}
    if datasets := job.train_datasets:
        fitting = {
            "train_dataset": [*datasets],
            "train_texts": [*map(dataset_fingerprint, datasets.values())],
        }
    if job.settings.train_protocol:
        fitting["train_protocol"] = job.settings.train_protocol
    for attack in job.train_attacks:
        fitting |= flat(job.rt.identity.describe(attack.plugin), f"train_attack.{attack.name}")
    return replace(summary, settings=summary.settings | fitting)


def of_trial(job: Job, trial: Trial, attack: Method, seconds: float | None) -> TrialSummary:
    source, shown = trial.source, trial.shown
    documents = len({row.document for row in (*shown.human, *shown.machine)})
    settings = {"documents": documents, "texts": dataset_fingerprint(source), **source.origin}
    counts = len(shown.human), len(shown.machine)
    changed = not all(quality.unchanged for quality in trial.quality)
    return TrialSummary(
        dataset=DatasetSummary(trial.name, settings, *counts, source.public, shortcuts(shown)),
        attack=of_method(attack, job.rt),
        quality=_quality(trial, seconds),
        protocol=trial.protocol,
        run=flat(job.rt.identity.describe(job.gate), "quality") if changed else {},
    )


def _quality(trial: Trial, seconds: float | None) -> QualitySummary:
    quality = trial.quality
    documents = codes(trial.columns["document"][len(trial.shown.human) :])[1]

    def rate(flags: Sequence[bool]) -> Rate:
        return Rate(*proportion(np.array(flags, dtype=bool), documents))

    def averages(average: Any, items: Sequence[Any], *names: str) -> dict[str, Any]:
        known = {n: [v for item in items if not math.isnan(v := getattr(item, n))] for n in names}
        return {name: float(average(values)) if values else None for name, values in known.items()}

    return QualitySummary(
        similar=rate([q.similar for q in quality]),
        valid=rate([not q.invalid for q in quality]),
        invalid=dict(Counter(q.invalid for q in quality if q.invalid)),
        seconds_per_text=seconds,
        **averages(np.mean, trial.rewrites, "cut_off", "tries", "queries"),
        **averages(np.mean, quality, "unchanged", "fluency", "consistency"),
        **averages(
            np.median, quality, "similarity", "length_ratio", "perplexity", "original_perplexity"
        ),
    )


def completed(job: Job, cell: Cell, texts: dict[str, str]) -> Summary:
    """The cell's summary as it is stored: with its metrics, and what it takes to run it again."""
    own = f"attack.{cell.name('attack')}.", f"detector.{cell.name('detector')}.", "dataset."
    pairs = (safe_override(word).partition("=")[::2] for word in job.config["overrides"])
    return replace(
        cell.summary,
        metrics=cell.metrics,
        texts=texts,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        built_in=cell.name("dataset") in job.config.get("dataset", {}),
        overrides={
            key: value
            for key, value in pairs
            if key.lstrip("+").startswith(own) or key.lstrip("+").partition(".")[0] in _SHAPING
        },
    )


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}
