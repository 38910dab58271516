"""What a caller brings to a run, beside its config: data, detectors and attacks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.dataset import Dataset
from ..data.files import InMemory
from ..errors import UserError
from ..pipeline.job import Job
from . import build as methods
from . import compose as config
from .build import Method

# `FILE.py:NAME` strings, functions, classes or instances; or the same by name.
Plugins = Sequence[Any] | Mapping[str, Any]


def _plugins(given: Plugins, group: str) -> list[Method]:
    if isinstance(given, str) or callable(given):
        given = [given]
    found = []
    for name, thing in (
        given.items() if isinstance(given, Mapping) else ((None, item) for item in given)
    ):
        if isinstance(thing, str):
            method = methods.from_file(thing, group)
        else:
            method = Method(
                getattr(thing, "__name__", type(thing).__name__), methods.adapt(thing, group)
            )
        found.append(replace(method, name=name or method.name))
    return found


class Given:
    """The data and plugins that a caller brings. Each replaces its group's default."""

    def __init__(self, data: Any, detectors: Plugins, attacks: Plugins) -> None:
        self._arguments, self._data = (data, detectors, attacks), data
        self._loaded: dict[str, Dataset] = {}  # A sweep's jobs share their datasets.
        self._plugins = {
            "detector": _plugins(detectors, "detector"),
            "attack": _plugins(attacks, "attack"),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the plugins' files for itself."""
        return Given, self._arguments

    def attacks(self) -> list[str]:
        return [method.name for method in self._plugins["attack"]]

    @classmethod
    def one(cls, method: Any, group: str, overrides: Sequence[str], data: Any = None) -> Job:
        """A job for one method: an option's name, or a plugin. The other group needs no model."""
        named = isinstance(method, str) and method.isidentifier()
        own = {"detector": [], "attack": [], group: [] if named else [method]}
        chosen = {"attack": "none", "detector": "newlines", group: method if named else "[]"}
        given = cls(data, own["detector"], own["attack"])
        words = [*(f"{key}={value}" for key, value in chosen.items()), *overrides]
        return given.job(config.jobs([*given.overrides(words), *words])[0])

    def overrides(self, others: Sequence[str]) -> list[str]:
        chosen = {override.partition("=")[0] for override in others}
        added = [
            f"{group}=[]" for group, found in self._plugins.items() if found and group not in chosen
        ]
        if self._data is not None and "dataset" in chosen and "dataset=file" not in others:
            raise UserError("--data replaces the dataset, so leave out dataset=")
        return (
            [*added, "dataset=file"]
            if self._data is not None and "dataset" not in chosen
            else added
        )

    def job(self, job_config: config.Config) -> Job:
        if self._data is None:
            return Job.of(job_config, self._plugins, None, self._loaded)
        # A path is set here, not as an override, so that no character in it means anything.
        file = methods.instantiate(job_config, job_config["dataset"]["file"], "dataset.file")
        on_disk = isinstance(self._data, str | Path)
        source = replace(file, path=str(self._data)) if on_disk else InMemory(self._data, file)
        return Job.of(job_config, self._plugins, Method("data", source), self._loaded)
