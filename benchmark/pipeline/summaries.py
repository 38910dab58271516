"""Fills in what results say of a job's methods, trials and cells."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.build import Method
from ..config.compose import GROUPS
from ..data.dataset import Dataset, per_dataset
from ..data.surface import shortcuts
from ..metrics.measures import codes
from ..metrics.rates import proportion
from ..plugins import Mixes, Queries, Replays, RewritesHumans, learns, provides
from ..results.cell import Cell
from ..results.summary import (
    DatasetSummary,
    MethodSummary,
    QualitySummary,
    Rate,
    Summary,
    TrialSummary,
)
from ..results.trial import Trial, dataset_fingerprint, tag_names
from ..runtime import Runtime
from ..runtime.identity import models, parts
from ..storage.keys import DEFINED_IN, ORIGIN, flat, mark
from ..storage.privacy import safe_override
from .job import Job

_PACKAGES = ("detectbench", "torch", "transformers", "numpy", "scikit-learn")
# The settings that shape every cell, beside those of its own dataset, attack and detector.
_SHAPING = {"experiment", "models", "quality", "limit", "seed", "dtype", "max_tokens", "folds"}
_SHAPING |= {"train_dataset", "train_attack", "train_protocol", "fpr", "suite_attacks", "endpoint"}
_SHAPING |= {"allow_pickle", "attack_limit"}
_KINDS: dict[str, Any] = {"mixes": Mixes, "rewrites_humans": RewritesHumans}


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
        dict(method.about)
        | {name: True for name, kind in _KINDS.items() if provides(method.plugin, kind)},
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


@per_dataset
def _notes(dataset: Dataset) -> list[str]:
    human, machine = (
        [r.text for r in rows if r.text.strip()] for rows in (dataset.human, dataset.machine)
    )
    distinct, notes = set(human), list(dataset.notes)
    if repeats := len(human) - len(distinct):
        notes.append(f"{repeats} human texts are repeats, which do not count towards a threshold.")
    if repeats := len(machine) - len(set(machine)):
        notes.append(f"{repeats} machine texts are repeats.")
    if both := len(distinct.intersection(machine)):
        notes.append(f"{both} {'text is' if both == 1 else 'texts are'} under both labels.")
    return notes


@per_dataset
def _script(dataset: Dataset) -> str:
    """The script of most letters in a sample of the texts, unless it is Latin."""
    rows = (r for rows in (dataset.human, dataset.machine) for r in rows[:: len(rows) // 200 + 1])
    scripts = Counter[str]()
    for letter, count in Counter("".join(row.text[:200] for row in rows)).items():
        scripts[unicodedata.name(letter, "?").split()[0]] += count * letter.isalpha()
    if scripts.pop("LATIN", 0) >= scripts.total():
        return ""
    name = scripts.most_common(1)[0][0]
    return "Chinese or Japanese" if name == "CJK" else name.title()


def of_trial(job: Job, trial: Trial, attack: Method, seconds: float | None) -> TrialSummary:
    source, whole, shown = trial.source, trial.whole, trial.shown
    documents = len({row.document for row in (*whole.human, *whole.machine)})
    settings = {"documents": documents, "texts": dataset_fingerprint(source), **source.origin}
    counts = len(shown.human), len(shown.machine)
    changed = not all(quality.unchanged for quality in trial.judged()[2])
    described, uncovered = of_method(attack, job.rt), len(whole.machine) - len(shown.machine)
    some = uncovered or 0 < len(trial.of_apart) < len(shown.human)
    if some and not provides(attack.plugin, Replays):
        limit = {"attack_limit": job.settings.attack_limit}
        described = replace(described, settings=described.settings | limit)
    return TrialSummary(
        dataset=DatasetSummary(
            trial.name,
            settings,
            *counts,
            source.public,
            shortcuts(whole),
            [*_notes(whole), *shown.notes[len(whole.notes) :]],
            _script(source),
            len(shown.apart),
            uncovered,
            tag_names(whole),
        ),
        attack=described,
        quality=_quality(trial, seconds),
        protocol=trial.protocol,
        run=flat(job.rt.identity.describe(job.gate), "quality") if changed else {},
    )


def _quality(trial: Trial, seconds: float | None) -> QualitySummary:
    rows, rewrites, quality = trial.judged()
    documents = codes(pa.array([row.document for row in rows]))[1]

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
        **averages(np.mean, rewrites, "cut_off", "tries", "queries"),
        **averages(np.mean, quality, "unchanged", "fluency", "consistency"),
        **averages(
            np.median, quality, "similarity", "length_ratio", "perplexity", "original_perplexity"
        ),
    )


def _options(job: Job, cell: Cell) -> dict[str, list[str]]:
    """By group, the config's options that a cell depends on, with those that they wrap."""
    sources = dict(zip(job.datasets, job.sources, strict=True))
    source = sources[cell.name("dataset")].name if sources else ""
    queue = [cell.name("attack"), cell.name("detector"), "file" if source == "data" else source]
    if (
        "folds" in cell.summary.detector.settings
        or "train_dataset" in cell.summary.detector.settings
    ):
        queue += [*job.settings.train_attack, *job.settings.train_dataset]
        queue += ["file"] * any(Path(name).suffix for name in job.settings.train_dataset)
    options: dict[str, list[str]] = {group: [] for group in GROUPS}
    for name in queue:
        for group in GROUPS:
            if name in job.config.get(group, ()) and name not in options[group]:
                options[group].append(name)
                node = {key: v for key, v in job.config[group][name].items() if key != "about"}
                values = (v if isinstance(v, list) else [v] for v in flat(node).values())
                queue += [value for each in values for value in each if isinstance(value, str)]
    return options


def _overrides(job: Job, cell: Cell) -> dict[str, str]:
    """The overrides that give this cell again. A group is among them only if it has to be."""
    options = _options(job, cell)
    own = tuple(f"{group}.{name}." for group, names in options.items() for name in names)
    pairs = (safe_override(word).partition("=")[::2] for word in job.config["overrides"])
    overrides = {
        key: value
        for key, value in pairs
        if key.lstrip("+~").startswith(own)
        or key.lstrip("+").partition(".")[0] in _SHAPING
        or key == "hydra.searchpath"
    }
    for group, names in options.items():
        changed = [
            n for n in names if any(k.lstrip("+~").startswith(f"{group}.{n}.") for k in overrides)
        ]
        by_flag = group == "dataset" and job.sources and job.sources[0].name == "data"
        if set(changed) - {cell.name(group)} and not by_flag:
            chosen = dict.fromkeys([*(n for n in names if n == cell.name(group)), *changed])
            overrides[group] = f"[{','.join(chosen)}]"
    return overrides


def completed(job: Job, cell: Cell, texts: dict[str, str]) -> Summary:
    """The cell's summary as it is stored: with its metrics, and what it takes to run it again."""
    named = [(group, cell.name(group)) for group in ("attack", "detector")]
    return replace(
        cell.summary,
        runnable=all(
            name in job.config.get(group, ())
            or "file" in cell.method(group).about
            or (job.suite and group == "attack")
            for group, name in named
        ),
        metrics=cell.metrics,
        texts=texts,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        built_in=cell.name("dataset") in job.config.get("dataset", {}),
        overrides=_overrides(job, cell),
    )


@cache
def _versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}
