"""Everything that can change a plugin's output, as plain data: its settings, source and models."""

from __future__ import annotations

import ast
import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin, get_type_hints

from ..plugins import split
from ..storage.cache import VOLATILE, digest
from ..storage.privacy import without_secret

if TYPE_CHECKING:
    from . import Runtime

# Raise this when a change in benchmark/ changes any score or rewrite.
CORE_VERSION = 1
_CORE = Path(__file__).parent
_SETTINGS = "_detectbench_settings"


def remember_settings(plugin: object, settings: Mapping[str, Any]) -> None:
    """Note what a plugin was built from, in case it is not a dataclass and keeps other state."""
    if not dataclasses.is_dataclass(plugin):
        setattr(plugin, _SETTINGS, dict(settings))


def settings(plugin: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(plugin):
        return {f.name: getattr(plugin, f.name) for f in dataclasses.fields(plugin) if f.init}
    return dict(getattr(plugin, _SETTINGS, {}))


def _hints(cls: type) -> dict[str, Any]:
    try:
        return get_type_hints(cls, include_extras=True)
    except NameError:  # A plugin may annotate with names that it imports only for type checkers.
        return {}


hints: Callable[[type], dict[str, Any]] = lru_cache(maxsize=256)(_hints)


def _role(hint: Any) -> str | None:
    if get_origin(hint) is Annotated:
        return str(get_args(hint)[1])
    return next(filter(None, map(_role, get_args(hint))), None)


def _is_object(value: object) -> bool:
    plain = isinstance(value, str | int | float | bool | Path | Mapping | list | tuple | None)
    return not plain and not inspect.isroutine(value)


def parts(plugin: object) -> Iterator[object]:
    """The plugin and everything that it wraps."""
    yield plugin
    for value in settings(plugin).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            if _is_object(item):
                yield from parts(item)


def models(plugin: object) -> list[tuple[str, str]]:
    """`(model, role)` for each model that the plugin, or one that it wraps, names."""
    found = [
        (value, role)
        for part in parts(plugin)
        for name, value in settings(part).items()
        if isinstance(value, str) and (role := _role(hints(type(part)).get(name)))
    ]
    return list(dict.fromkeys(found))


def identity(plugin: object, rt: Runtime) -> dict[str, Any]:
    """The key of a plugin's results. Batch size and device are not in it."""
    return {
        "core": CORE_VERSION,
        "seed": rt.seed,
        "max_tokens": rt.max_tokens,
        "plugin": describe(plugin, rt),
    }


def describe(value: Any, rt: Runtime) -> Any:
    if isinstance(value, Mapping):
        return {str(key): describe(item, rt) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, rt) for item in value]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)  # lam=0 and lam=0.0 are one setting.
    if isinstance(value, str | int | float | None):
        return value
    owner = value if inspect.isfunction(value) else type(value)
    if owner not in rt.sources:
        rt.sources[owner] = source(owner)
    described: dict[str, Any] = {"class": owner.__qualname__, "source": rt.sources[owner]}
    if not _recognisable(value, owner):
        described[VOLATILE] = f"{rt.token} {id(value)}"
    for name, item in settings(value).items():
        if isinstance(item, str) and (role := _role(hints(type(value)).get(name))):
            described[f".{name}"] = split(item)[0]
            described[f".{name}_commit"] = rt.revision(item)
            described[f".{name}_dtype"] = rt.precision(item, role.startswith("writes"))
        else:
            described[f".{name}"] = describe(item, rt)
    return described


def _recognisable(value: object, owner: Any) -> bool:
    """Whether a file's code and the known settings are all that there is to `value`.

    A closure, a notebook's function or an object with unknown state may differ from one run to
    the next without a trace, so its results are never reused.
    """
    module = sys.modules.get(owner.__module__)
    in_file = str(getattr(module, "__file__", "")).endswith(".py") and "<" not in owner.__qualname__
    known = value is owner or dataclasses.is_dataclass(value) or hasattr(value, _SETTINGS)
    return in_file and known and owner.__module__ != "__main__"


def flat(described: Any, prefix: str = "") -> dict[str, Any]:
    """`describe`'s result under dotted names, as results and reports show it."""
    if isinstance(described, list) and any(isinstance(item, dict) for item in described):
        described = {str(i): item for i, item in enumerate(described)}
    if not isinstance(described, dict):
        return {prefix: without_secret(prefix, described)}
    found: dict[str, Any] = {}
    for key, item in described.items():
        if key != VOLATILE:
            found |= flat(item, f"{prefix}.{key.lstrip('.')}".lstrip("."))
    return found


def source(thing: Any) -> str:
    """A hash of the code in the file that defines `thing`, and in the neighbours that it imports.

    Comments, docstrings and layout are left out. The core is covered by `CORE_VERSION`.
    """
    seen: dict[Path, str] = {}

    def visit(module: ModuleType, folder: Path | None) -> None:
        path = Path(getattr(module, "__file__", None) or "")
        if path.suffix != ".py" or path in seen or _CORE in path.parents:
            return
        if folder is None or folder in path.parents:
            seen[path] = _code(path.read_bytes())
            for value in list(vars(module).values()):
                owner = value if isinstance(value, ModuleType) else _module_of(value)
                if owner is not None and "site-packages" not in _below(
                    owner, folder or path.parent
                ):
                    visit(owner, folder or path.parent)

    if module := _module_of(thing):
        visit(module, None)
    return digest(sorted(seen.values()))[:16]


def _module_of(value: Any) -> ModuleType | None:
    named = inspect.isclass(value) or inspect.isfunction(value)
    return sys.modules.get(value.__module__) if named else None


def _below(module: ModuleType, folder: Path) -> tuple[str, ...]:
    path = Path(getattr(module, "__file__", None) or "")
    return path.relative_to(folder).parts if folder in path.parents else ()


@cache
def _code(text: bytes) -> str:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            node.body[0] = ast.Pass()  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))
