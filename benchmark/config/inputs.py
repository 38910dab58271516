"""What a caller brings to a run, beside its config: data, detectors and attacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..data.dataset import Dataset
from ..data.files import InMemory
from ..errors import UserError
from .build import Method, adapt, instantiate
from .compose import Config, jobs
from .user_files import from_file

# `FILE.py:NAME` strings, functions, classes or instances; or the same by name.
type Plugins = Sequence[Any] | Mapping[str, Any]


def _methods(given: Plugins, group: str) -> list[Method]:
    if isinstance(given, str) or callable(given):
        given = [given]
    methods = []
    for name, thing in given.items() if isinstance(given, Mapping) else (("", t) for t in given):
        if isinstance(thing, str):
            method = from_file(thing, group)
        else:
            named = thing if hasattr(thing, "__name__") else type(thing)
            own = str(getattr(named, "__module__", ""))
            module = "" if own.startswith(("__main__", "detectbench.")) else own
            method = Method(named.__name__, adapt(thing, group), origin=module)
        methods.append(replace(method, name=name or method.name))
    return methods


class UserInputs:
    """The data and plugins that a caller brings. Each replaces its group's default."""

    def __init__(self, data: Any = None, detectors: Plugins = (), attacks: Plugins = ()) -> None:
        self._arguments, self._data = (data, detectors, attacks), data
        self.loaded: dict[str, Dataset] = {}  # A sweep's jobs share their datasets.
        self.methods = {
            "detector": _methods(detectors, "detector"),
            "attack": _methods(attacks, "attack"),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process reads the plugins' files for itself."""
        return UserInputs, self._arguments

    def overrides(self, others: Sequence[str]) -> list[str]:
        """Those that take the defaults out of the way."""
        chosen = {override.partition("=")[0] for override in others}
        added = [
            f"{group}=[]" for group, own in self.methods.items() if own and group not in chosen
        ]
        if self._data is not None and "dataset" in chosen and "dataset=file" not in others:
            raise UserError("--data replaces the dataset, so leave out dataset=")
        return added + ["dataset=file"] * (self._data is not None and "dataset" not in chosen)

    def configs(self, overrides: Sequence[str], multirun: bool = False) -> list[Config]:
        return jobs([*self.overrides(overrides), *overrides], multirun)

    def sources(self, config: Config) -> list[Method]:
        """What reads the caller's data: one file, a list of files, or what is in memory."""
        if (data := self._data) is None:
            return []
        # A path is set here, not as an override, so that no character in it means anything.
        file = instantiate(config, config["dataset"]["file"], "dataset.file")
        paths = data if isinstance(data, list | tuple) and data else [data]
        if all(isinstance(path, str | Path) for path in paths):
            return [Method("data", replace(file, path=str(path))) for path in paths]
        return [Method("data", InMemory(data, file))]
