"""Turns a trial and a detector's scores into a stored result."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

import pyarrow as pa

from ..config.build import Method
from ..config.compose import GROUPS
from ..errors import UserError
from ..metrics.measures import Samples, measure
from ..pipeline.job import Job
from ..pipeline.summaries import of_method
from ..plugins import learns
from ..plugins.calls import Scored
from ..runtime.identity import describe, flat
from ..storage.cache import digest
from .store import FORMAT, Cell, Store
from .trial import Trial, dataset_fingerprint

log = logging.getLogger(__name__)
_PACKAGES = ("detectbench", "torch", "transformers", "numpy", "scikit-learn")


@dataclass(frozen=True)
class Scores:
    human: Sequence[Scored]
    original: Sequence[Scored]
    attacked: Sequence[Scored]

    @classmethod
    def of(cls, trial: Trial, scored: Sequence[Scored]) -> Scores:
        """From the scores of the human texts, the originals and the rewrites, in that order."""
        h, m = len(trial.shown.human), len(trial.shown.machine)
        return cls(scored[:h], scored[h : h + m], scored[h + m :])


def make_cell(job: Job, store: Store, trial: Trial, method: Method, scores: Scores) -> Cell:
    _note_unscorable(trial, method, [*scores.human, *scores.attacked])
    detector = of_method(method, job.rt)
    if learns(method.plugin):
        texts = [*map(dataset_fingerprint, job.train_datasets.values())]
        others = {"train_dataset": list(job.train_datasets), "train_texts": texts}
        detector["settings"] |= others if job.train_datasets else {"folds": job.settings.folds}
        if job.settings.train_protocol:
            detector["settings"]["train_protocol"] = job.settings.train_protocol
        for attack in job.train_attacks:
            name = f"train_attack.{attack.name}"
            detector["settings"] |= flat(describe(attack.plugin, job.rt), name)
    if "texts" not in trial.summary:  # They are stored once, for all of the trial's cells.
        trial.summary["texts"] = {
            "human": store.save_texts([row.text for row in trial.shown.human]),
            "original": store.save_texts([row.text for row in trial.shown.machine]),
            "attacked": store.save_texts(trial.attacked),
            "rewrite": store.save_texts([rewrite.text for rewrite in trial.rewrites]),
        }
    run = {"seed": job.rt.seed, "max_tokens": job.rt.max_tokens}
    summary, table = result(trial, detector, scores, run)
    summary |= {
        "metrics": measure(Samples.of(table), job.settings.fpr),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "built_in": trial.name in job.config.get("dataset", {}),
        "overrides": job.overrides(trial.attack.name, method.name),
    }
    return store.save(summary, table)


def result(
    trial: Trial, detector: dict[str, Any], scores: Scores, run: dict[str, Any]
) -> tuple[dict[str, Any], Any]:
    """A cell's summary, less its metrics, and its table of scores, whoever computed the scores."""
    shown, table = [*scores.human, *scores.attacked], _score_table(trial, scores)
    summary = {**trial.summary, "detector": detector, "run": run | trial.summary["run"]}
    named = [[summary[key]["name"], summary[key]["settings"]] for key in GROUPS]
    return summary | {
        "format": FORMAT,
        "id": digest([named, summary["protocol"], summary["run"]])[:16],
        "queried": not set(detector["parts"]).isdisjoint(summary["attack"]["targets"]),
        "unscorable": dict(Counter(s.reason for s in shown if s.reason)),
        "cut": {
            "human": sum(s.cut for s in scores.human),
            "machine": sum(s.cut for s in scores.attacked),
        },
        "seconds_per_text": sum(s.seconds for s in shown) / len(shown),
    }, table


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def _note_unscorable(trial: Trial, detector: Method, shown: Sequence[Scored]) -> None:
    failed = [position for position, s in enumerate(shown) if s.reason]
    if len(failed) == len(shown):
        raise UserError(f"it scored no text of {trial.name}: {shown[0].reason}")
    if failed:
        log.warning(
            "%s could not score %d of %d texts of %s under %s, such as %s text %s: %s",
            detector.name,
            len(failed),
            len(shown),
            trial.name,
            trial.attack.name,
            *(trial.columns[name][failed[0]] for name in ("label", "id")),
            shown[failed[0]].reason,
        )


def _score_table(trial: Trial, scores: Scores) -> Any:
    """One row per text: the human ones, then the machine ones with their quality."""
    shown, blank = [*scores.human, *scores.attacked], [None] * len(scores.human)
    own = {
        "score": pa.array([s.score for s in shown], pa.float64()),
        "reason": pa.array([s.reason for s in shown], pa.string()),
        "cut": pa.array([s.cut for s in shown], pa.bool_()),
        "original_score": pa.array(blank + [s.score for s in scores.original], pa.float64()),
    }
    place = {name: trial.columns[name] for name in ("id", "document", "domain", "label")}
    return pa.table(place | own | trial.columns)
