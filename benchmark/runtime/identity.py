"""Everything that can change a plugin's output, as plain data: its settings, code and models."""

import dataclasses
import hashlib
import inspect
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAliasType, get_args, get_type_hints

from ..storage.hashes import digest
from ..storage.keys import BASES, INPUTS, SOURCE, VERSIONS, VOLATILE, added
from . import source
from .models.names import ModelRef, Role
from .models.pool import ModelPool

_SETTINGS = "_detectbench_settings"
# A name that is imported only for type checkers stays unresolved, and does not hide the others.
_FORWARD: dict[str, Any] = {"format": 3} if sys.version_info >= (3, 14) else {}
_named_in: dict[int, tuple[object, str]] = {}


def remember_settings(plugin: object, settings: Mapping[str, Any]) -> None:
    """Note what a plugin was built from, in case it is not a dataclass and keeps other state."""
    if not dataclasses.is_dataclass(plugin):
        setattr(plugin, _SETTINGS, dict(settings))


def remember_file(plugin: object, code: str) -> None:
    """Note the hash of a file that named the plugin but does not define it, and may change it."""
    _named_in[id(plugin)] = plugin, code


def settings(plugin: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(plugin):
        pairs = ((f, getattr(plugin, f.name)) for f in dataclasses.fields(plugin) if f.init)
        return {
            f.name: value for f, value in pairs if not (added in f.metadata and value == f.default)
        }
    return dict(getattr(plugin, _SETTINGS, {}))


def _hints(annotated: Any) -> dict[str, Any]:
    with suppress(TypeError, SyntaxError):  # It is a built-in type, or its annotations are prose.
        return get_type_hints(annotated, include_extras=True, **_FORWARD)
    return {}


hints: Callable[[Any], dict[str, Any]] = lru_cache(maxsize=256)(_hints)


def _declared(cls: Any) -> dict[str, Any]:
    """The annotations of a class's fields, or else of its constructor's arguments too."""
    return hints(cls) if dataclasses.is_dataclass(cls) else hints(cls.__init__) | hints(cls)


def _inside(hint: Any, aliases: tuple[Any, ...] = ()) -> Iterator[Any]:
    """An annotation, and all that its unions, aliases and metadata hold."""
    yield hint
    if isinstance(hint, TypeAliasType) and hint not in aliases:
        with suppress(NameError):
            yield from _inside(hint.__value__, (*aliases, hint))
    for part in get_args(hint):
        yield from _inside(part, aliases)


def _roles(plugin: object) -> dict[str, tuple[str, Role]]:
    """The models that the plugin's own fields name, by field."""
    values = settings(plugin)
    return {
        name: (value, role)
        for name, hint in _declared(type(plugin)).items()
        for role in _inside(hint)
        if isinstance(role, Role)
        if isinstance(value := values.get(name, getattr(plugin, name, None)), str)
    }


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths(item)


def parts(plugin: object) -> Iterator[object]:
    """The plugin and everything that it wraps."""
    yield plugin
    for value in settings(plugin).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            plain = isinstance(item, str | int | float | Path | Mapping | list | tuple | None)
            if not plain and not inspect.isroutine(item):
                yield from parts(item)


def models(plugin: object) -> list[tuple[str, Role]]:
    """`(model, role)` for each model that the plugin, or one that it wraps, names."""
    return list(dict.fromkeys(each for part in parts(plugin) for each in _roles(part).values()))


class Identity:
    """Describes plugins, in the form of `storage.keys`. Each file is read once a run."""

    def __init__(self, pool: ModelPool) -> None:
        self._pool, self._run = pool, uuid.uuid4().hex
        self._sources: dict[str, str | None] = {}
        self._contents: dict[Path, str | None] = {}

    def describe(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(key): self.describe(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, Path):
            return str(value)
        if isinstance(value, float) and value.is_integer():
            return int(value)  # lam=0 and lam=0.0 are one setting.
        if isinstance(value, str | int | float | None):
            return value
        described = dict(VERSIONS.get(type(value)) or self._users_code(value))
        values, roles = settings(value), _roles(value)
        for name, item in values.items():
            model = name in roles and self._model(name, *roles[name])
            described |= model or {f".{name}": self.describe(item)}
        inputs = [self._model(name, *roles[name]) for name in roles if name not in values]
        # A model that writes may score too, and then in a precision that its field does not show.
        inputs += [
            [name, scoring]
            for name, (model, role) in roles.items()
            if role.writes
            and (scoring := self._pool.precision(model)) != self._pool.precision(model, True)
        ]
        inputs += _named_in.get(id(value), ())[1:]
        if inputs := [*inputs, *filter(None, map(self._content, self._files(value)))]:
            described[INPUTS] = digest(inputs)
        return described

    def _model(self, field: str, model: str, role: Role) -> Any:
        return {
            f".{field}": ModelRef.parse(model).name,
            f".{field}_commit": self._pool.revision(model),
            f".{field}_dtype": self._pool.precision(model, role.writes),
        }

    def _users_code(self, value: Any) -> dict[str, Any]:
        """A closure, a notebook's function or an object with unknown state may differ from one run
        to the next without a trace, so its results are never reused.
        """
        owner = value if inspect.isfunction(value) else type(value)
        if (module := owner.__module__) not in self._sources:
            path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
            in_file = path.suffix == ".py" and module != "__main__" and path.is_file()
            files = source.files(module, path) if in_file else {}
            self._sources[module] = (
                source.code(files) if files and not source.outdated(files) else None
            )
        bases = [VERSIONS[base] for base in type(value).__mro__ if base in VERSIONS]
        described = {"class": owner.__qualname__, SOURCE: self._sources[module], BASES: bases}
        known = value is owner or dataclasses.is_dataclass(value) or hasattr(value, _SETTINGS)
        if not (known and self._sources[module]) or "<" in owner.__qualname__:
            described[VOLATILE] = f"{self._run} {id(value)}"
        return described

    @staticmethod
    def _files(plugin: object) -> Iterator[Path]:
        """The paths in a plugin's settings, and in its fields of type `Path`."""
        yield from _paths(settings(plugin))
        for name, hint in _declared(type(plugin)).items():
            if Path in _inside(hint) and isinstance(
                value := getattr(plugin, name, None), str | Path
            ):
                yield Path(value)

    def _content(self, path: Path) -> str | None:
        """A hash of a file's bytes, or of the names, sizes and times of a folder's files."""
        if path not in self._contents:
            self._contents[path], real = None, path.expanduser()
            if real.is_file():
                with real.open("rb") as file:
                    self._contents[path] = hashlib.file_digest(file, "sha256").hexdigest()
            elif real.is_dir():
                stats = {str(f): f.stat() for f in real.rglob("*") if f.is_file()}
                self._contents[path] = digest(
                    {f: [s.st_size, s.st_mtime_ns] for f, s in stats.items()}
                )
        return self._contents[path]
