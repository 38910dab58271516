"""Building plugins: from a config, or from a Python object."""

import dataclasses
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from hydra.utils import get_object

from ..data.dataset import Source
from ..errors import UserError, first_line
from ..plugins import Attack, Detector, Validity, versioned
from ..quality.gate import Gate
from ..runtime import Runtime
from ..runtime.identity import hints, remember_settings
from .compose import Config, option

_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "a string"}
_DEEPEST = 16


@dataclass(frozen=True)
class Method:
    """A dataset, attack or detector under its name. `about` is its YAML's description."""

    name: str
    plugin: Any
    about: Mapping[str, Any] = frozendict()
    origin: str = ""  # The folder or module of a user's code, which tells namesakes apart.
    folder: Path | None = None  # Where the neighbours of a user's file are.

    @property
    def baseline(self) -> bool:
        """Whether it is the attack that changes nothing."""
        return bool(self.about.get("identity"))


def build(config: Config, group: str, name: str) -> Method:
    """The named option of a group, with the run's settings."""
    node = option(config, group, name)
    plugin = instantiate(config, node, f"{group}.{name}")
    return Method(
        name, plugin if group == "dataset" else adapt(plugin, group), node.get("about", {})
    )


def instantiate(config: Config, node: Config, path: str, target: Any = None) -> Any:
    """Call the node's `_target_` with its other keys, each checked against its annotation."""
    if path.count(".") > _DEEPEST:
        raise UserError(f"{'.'.join(path.split('.')[:2])} wraps itself")
    try:
        target = get_object(node["_target_"]) if "_target_" in node else target
    except ImportError as error:
        raise UserError(f"{path}: {first_line(error)}") from error
    if not inspect.isclass(target):
        return target
    annotations = hints(target)
    given = {key: value for key, value in node.items() if key not in ("_target_", "about")}
    values = {
        k: _convert(config, v, annotations.get(k, Any), f"{path}.{k}") for k, v in given.items()
    }
    try:
        inspect.signature(target, annotation_format=Format.FORWARDREF).bind(**values)
    except TypeError as error:
        raise UserError(f"{path}: {error}") from error
    try:
        plugin = target(**values)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    remember_settings(plugin, values)
    return plugin


def _convert(config: Config, value: Any, hint: Any, path: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, TypeAliasType):
        return _convert(config, value, hint.__value__, path)
    if origin is Annotated:
        return _convert(config, value, arguments[0], path)
    if origin is Union:
        if value is None and type(None) in arguments:
            return None
        return _convert(config, value, arguments[0], path)
    if origin is Literal and value not in arguments:
        raise UserError(f"{path}={value} is unknown; choose from {', '.join(map(str, arguments))}")
    if origin in (Sequence, list, tuple):
        items = value if isinstance(value, list) else [value]
        return tuple(_convert(config, item, arguments[0], path) for item in items)
    if origin is Mapping and isinstance(value, dict):
        return {k: _convert(config, v, arguments[1], f"{path}.{k}") for k, v in value.items()}
    if hint in (Detector, Attack):
        return _wrapped(config, value, "detector" if hint is Detector else "attack", path)
    if hint is Validity and isinstance(value, dict):  # A judge's ratings bear on no verdict.
        return instantiate(config, value | {"judge": None}, "quality", Gate)
    if hint is Source:
        return build(config, "dataset", str(value)).plugin
    if isinstance(value, dict) and ("_target_" in value or dataclasses.is_dataclass(hint)):
        return instantiate(config, value, path, hint)
    if hint is str and isinstance(value, int | float):
        return str(value).lower()
    if hint is Path and isinstance(value, str):
        return Path(value)
    if hint in _NAMES and type(value) not in ((int, float) if hint is float else (hint,)):
        raise UserError(f"{path} must be {_NAMES[hint]}, not {value!r}")
    return value


def _wrapped(config: Config, value: Any, group: str, path: str) -> Any:
    """A wrapped method: an option's name, or `{name: NAME, SETTING: VALUE}`."""
    changes = dict(value) if isinstance(value, dict) else {"name": value}
    base = {} if "_target_" in changes else option(config, group, str(changes.pop("name", None)))
    return adapt(instantiate(config, base | changes, path), group)


@versioned("function", 1)
class _Function:
    """A plain function of a list of texts, as a plugin."""

    function: Callable[[list[str]], Any]

    def score(self, texts: Sequence[str], rt: Runtime) -> Any:
        return self.function(list(texts))

    rewrite = score


def adapt(thing: Any, group: str) -> Any:
    """A class, an instance or a plain function as a detector or an attack."""
    if inspect.isclass(thing):
        thing = instantiate({}, {}, thing.__name__, thing)
    verbs = ("score", "fit") if group == "detector" else ("rewrite", "mix")
    if any(hasattr(thing, verb) for verb in verbs):
        return thing
    if callable(thing):
        return _Function(thing)
    raise UserError(
        f"{thing!r} is no {group}: it needs to be a function, or have {verbs[0]}(texts, rt)"
    )
