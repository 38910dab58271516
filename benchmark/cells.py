"""Turns a trial and a detector's scores into a stored result."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa

from .cache import digest
from .errors import UserError
from .identity import describe, flat, models, parts
from .job import Job
from .measures import Samples, measure
from .memo import Scored
from .methods import Method
from .metrics import share
from .plugins import split
from .results import FORMAT, Cell, Store
from .surface import shortcuts
from .trial import Trial, fingerprint, rows_fingerprint

log = logging.getLogger(__name__)
_PACKAGES = ("detectbench", "torch", "transformers", "numpy", "scikit-learn")


@dataclass(frozen=True)
class Scores:
    human: Sequence[Scored]
    original: Sequence[Scored]
    attacked: Sequence[Scored]
    training: Sequence[Sequence[str]] = ()  # The keys of the folds, for a fitted detector.

    @classmethod
    def of(
        cls, trial: Trial, scored: Sequence[Scored], training: Sequence[Sequence[str]] = ()
    ) -> Scores:
        """From the scores of the human texts, the originals and the rewrites, in that order."""
        h, m = len(trial.shown.human), len(trial.shown.machine)
        return cls(scored[:h], scored[h : h + m], scored[h + m :], training)


def make_cell(job: Job, store: Store, trial: Trial, detector: Method, scores: Scores) -> Cell:
    shown = [*scores.human, *scores.attacked]
    _note_unscorable(trial, detector, shown)
    table = _score_table(trial, scores)
    samples = Samples.of(table)
    changed = not all(quality.unchanged for quality in trial.quality)
    run = {"seed": job.rt.seed, "max_tokens": job.rt.max_tokens}
    if changed:
        run |= flat(describe(job.gate, job.rt), "quality")
    shared = trial.summary or _summarise(job, store, trial, samples)
    summary: dict[str, Any] = {
        **shared,
        "detector": _method(job, detector),
        "protocol": trial.protocol,
        "run": run,
    }
    if scores.training:
        fitting = (
            {"train_dataset": list(job.train_datasets)}
            if job.train_datasets
            else {"folds": job.settings.folds}
        )
        for attack in job.train_attacks:
            fitting |= flat(describe(attack.plugin, job.rt), f"train_attack.{attack.name}")
        summary["detector"]["settings"] |= fitting
    named = {
        key: [summary[key]["name"], summary[key]["settings"]]
        for key in ("dataset", "attack", "detector")
    }
    replayed = (
        fingerprint(r.text for r in trial.rewrites)
        if getattr(trial.attack.plugin, "replays", False)
        else None
    )
    trained_on = scores.training if job.train_datasets else None
    target = getattr(trial.attack.plugin, "target", None)
    summary |= {
        "format": FORMAT,
        "id": digest([named, trial.protocol, run, replayed, trained_on])[:16],
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "queried": target is not None
        and any(
            describe(target, job.rt) == describe(part, job.rt) for part in parts(detector.plugin)
        ),
        "unscorable": dict(Counter(s.reason for s in shown if s.reason)),
        "cut": {
            "human": sum(s.cut for s in scores.human),
            "machine": sum(s.cut for s in scores.attacked),
        },
        "seconds_per_text": sum(s.seconds for s in shown) / len(shown),
        "metrics": measure(samples, job.settings.fpr),
    }
    return store.save(summary, table)


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def _note_unscorable(trial: Trial, detector: Method, shown: Sequence[Scored]) -> None:
    rows = [("human", row) for row in trial.shown.human] + [
        ("machine", row) for row in trial.shown.machine
    ]
    failed = [
        (label, row.id, s.reason) for (label, row), s in zip(rows, shown, strict=True) if s.reason
    ]
    if len(failed) == len(shown):
        raise UserError(f"it scored no text of {trial.name}: {failed[0][2]}")
    if failed:
        log.warning(
            "%s could not score %d of %d texts of %s under %s, such as %s text %s: %s",
            detector.name,
            len(failed),
            len(shown),
            trial.name,
            trial.attack.name,
            *failed[0],
        )


def _method(job: Job, method: Method) -> dict[str, Any]:
    return {
        "name": method.name,
        "settings": flat(describe(method.plugin, job.rt)),
        "models": {split(model)[0]: job.rt.revision(model) for model, _ in models(method.plugin)},
        "about": dict(method.about),
    }


def _summarise(job: Job, store: Store, trial: Trial, samples: Samples) -> dict[str, Any]:
    """What all of a trial's cells have in common. It is worked out, and its texts stored, once."""
    source, shown, quality = trial.source, trial.shown, trial.quality
    documents = samples.raw.machine_documents

    def rate(flags: Sequence[Any]) -> list[float]:
        return list(share(np.array(flags, dtype=bool), documents))

    def middle(name: str, average: Any = np.median) -> float | None:
        values = [value for q in quality if not math.isnan(value := getattr(q, name))]
        return float(average(values)) if values else None

    rewrites = [r.text for r in trial.rewrites]
    trial.summary.update(
        dataset={
            "name": trial.name,
            "settings": {
                "documents": samples.raw.documents,
                "texts": digest([rows_fingerprint(source.human), rows_fingerprint(source.machine)])[
                    :16
                ],
            },
            "n_human": len(shown.human),
            "n_machine": len(shown.machine),
            "shortcuts": shortcuts(shown),
        },
        attack=_method(job, trial.attack),
        quality={
            "similar": rate([q.similar for q in quality]),
            "valid": rate([not q.invalid for q in quality]),
            "invalid": dict(Counter(q.invalid for q in quality if q.invalid)),
            "unchanged": float(np.mean([q.unchanged for q in quality])),
            "cut_off": float(np.mean([r.cut_off for r in trial.rewrites])),
            "tries": float(np.mean([r.tries for r in trial.rewrites])),
            "queries": float(np.mean([r.queries for r in trial.rewrites])),
            "seconds_per_text": trial.seconds,
            **{
                name: middle(name)
                for name in ("similarity", "length_ratio", "perplexity", "original_perplexity")
            },
            **{name: middle(name, np.mean) for name in ("fluency", "consistency")},
        },
        texts={
            "human": store.save_texts([row.text for row in shown.human]),
            "original": store.save_texts([row.text for row in shown.machine]),
            "attacked": store.save_texts(trial.attacked),
            "rewrite": store.save_texts(rewrites),
        },
    )
    return trial.summary


def _score_table(trial: Trial, scores: Scores) -> Any:
    """One row per text: the human ones, then the machine ones with their quality."""
    rows, shown = [*trial.shown.human, *trial.shown.machine], [*scores.human, *scores.attacked]
    blank: list[Any] = [None] * len(trial.shown.human)

    def machine(items: Sequence[Any], name: str, kind: Any) -> Any:
        return pa.array(blank + [getattr(item, name) for item in items], kind)

    measured = ("similarity", "length_ratio", "perplexity", "fluency", "consistency")
    return pa.table(
        {
            **{name: [getattr(row, name) for row in rows] for name in ("id", "document", "domain")},
            "label": ["human"] * len(blank) + ["machine"] * len(trial.shown.machine),
            "score": pa.array([s.score for s in shown], pa.float64()),
            "reason": pa.array([s.reason for s in shown], pa.string()),
            "cut": [s.cut for s in shown],
            "original_score": machine(scores.original, "score", pa.float64()),
            "invalid": machine(trial.quality, "invalid", pa.string()),
            **{name: machine(trial.quality, name, pa.float64()) for name in measured},
            "unchanged": machine(trial.quality, "unchanged", pa.bool_()),
            "cut_off": machine(trial.rewrites, "cut_off", pa.bool_()),
            **{name: machine(trial.rewrites, name, pa.int64()) for name in ("tries", "queries")},
        }
    )
