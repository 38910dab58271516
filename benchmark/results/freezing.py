"""Writes trials down as a suite."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..config.compose import Config, options
from ..data.dataset import Row
from ..runtime import Runtime
from ..storage.hashes import digest
from ..storage.privacy import without_paths
from .rebuilding import fixed, patch, rebuilt
from .suite import QUALITY, REWRITE, ROW, Suite, Trials, text_id
from .summary import FORMAT, plain


def _row(record: object, names: Sequence[str]) -> list[Any]:
    values = (getattr(record, name) for name in names)
    return [
        (None if math.isnan(v) else float(f"{v:.4g}")) if isinstance(v, float) else v
        for v in values
    ]


def _content(trials: Trials) -> dict[str, Any]:
    """All that the suite's hash covers."""
    lists: dict[str, Any] = {}

    def listed(items: list[Any]) -> str:
        lists[key := digest(items)[:16]] = items
        return key

    def rows(some: Iterable[Row]) -> str:
        def tags(row: Row) -> list[str]:
            return [listed(sorted(row.tags.items()))] if row.tags else []

        return listed([[text_id(row.text), *_row(row, ROW), *tags(row)] for row in some])

    frozen = [
        {
            "summary": without_paths(plain(summary)),
            "human": rows(trial.shown.human),
            "machine": rows(trial.shown.machine),
            **({"apart": rows(trial.shown.apart)} if trial.shown.apart else {}),
            **({"whole": rows(trial.whole.machine)} if summary.dataset.n_uncovered else {}),
            "rewrites": [
                [text_id(text), *_row(rewrite, REWRITE)]
                for rewrite, text in zip(trial.rewrites, trial.attacked, strict=True)
            ],
            "quality": [_row(quality, QUALITY) for quality in trial.quality],
        }
        for trial, summary in trials.items()
    ]
    return {"lists": lists, "trials": frozen}


def freeze(
    name: str, trials: Trials, config: Config, data_dir: Path, rt: Runtime, lean: bool
) -> Suite:
    """The trials, as detectors are shown them. `lean` leaves out the texts that can be rebuilt."""
    recipe: dict[str, Any] = {"seed": rt.seed, "datasets": [], "attacks": []}
    if lean:
        datasets = {trial.name for trial in trials} & set(config["dataset"])
        attacks = {trial.attack for trial in trials} & set(options("attack"))
        recipe["datasets"] = fixed("dataset", sorted(datasets))
        recipe["attacks"] = fixed("attack", sorted(attacks))
    again = set(rebuilt(recipe, config, data_dir, rt))
    stored = {text for trial in trials for _, text in trial.documents()}
    stored = stored.union(row.text for trial in trials for row in trial.whole.machine) - again
    patches = {}
    for trial in trials:
        for row, text in zip(trial.shown.machine, trial.attacked, strict=True):
            if text in stored and row.text in again and (changes := patch(row.text, text)):
                patches[text_id(row.text), text_id(text)] = changes
                stored.remove(text)
    data = {"format": FORMAT, "name": name, "rebuilt": recipe, **_content(trials)}
    data["patches"] = [[original, changes] for (original, _), changes in sorted(patches.items())]
    return Suite(json.loads(json.dumps({**data, "texts": sorted(stored, key=text_id)})))
