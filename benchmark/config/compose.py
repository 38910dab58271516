"""Hydra's side of a run: options, overrides and sweeps, composed into plain dictionaries."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from ..errors import UserError, first_line
from . import adapters

MODULE = "detectbench.conf"
GROUPS = ("dataset", "attack", "detector")
TEMPLATES = ("classifier", "stored")  # Options for a user's own model or data, which `all` omits.
ALIASES = ("best",)  # Each stands for the option that its `about.alias` names.
type Config = dict[str, Any]


@contextmanager
def _hydra() -> Iterator[Any]:
    """Hydra's loader, for as long as the block lasts. A caller's own Hydra state is put back."""
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_module(MODULE, version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    finally:
        if outer is not None:
            GlobalHydra.instance().initialize(outer)


def options(group: str) -> list[str]:
    with _hydra() as loader:
        return list(loader.get_group_options(group))


def _unknown(what: str, name: str, known: Sequence[str]) -> UserError:
    close = difflib.get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
    return UserError(f"there is no {what} named {name}; {hint}")


def expand_all(overrides: Sequence[str]) -> list[str]:
    """`attack=all` as the list of attacks, marked so that those that cannot run are skipped.

    An alias has no settings of its own until they are given, so those are added.
    """
    expanded = []
    for override in overrides:
        group, _, value = override.partition("=")
        if group in ("attack", "detector") and value in ("all", "[all]"):
            names = [name for name in options(group) if name not in TEMPLATES + ALIASES]
            expanded += [f"{group}=[{','.join(names)}]", f"skip_unavailable.{group}=true"]
        elif re.match(rf"(attack|detector)\.({'|'.join(ALIASES)})\.", group):
            expanded.append(f"++{override}")
        else:
            expanded.append(override)
    return expanded


def quoted(value: Any) -> str:
    """A value as it is written in an override."""
    bare = r"(?!(?i:true|false|null|inf|nan)$)[A-Za-z/][\w/@.:-]*"
    if isinstance(value, str) and not re.fullmatch(bare, value, re.ASCII):
        return QuotedString(value, Quote.single).with_quotes()
    return "null" if value is None else str(value)


@contextmanager
def launcher(words: Sequence[str], task: Callable[[DictConfig], Any]) -> Iterator[Any]:
    """The launcher that these overrides choose, set up to call `task` with each job's config."""
    with _hydra() as loader:
        try:
            composed = compose("config", list(words), return_hydra_config=True)
        except HydraException as error:
            raise UserError(first_line(error)) from error
        with adapters.launcher(loader, composed, task) as chosen:
            yield chosen


def jobs(overrides: Sequence[str], multirun: bool = False) -> list[Config]:
    """One config per job. All are composed, and so checked, before any of them runs."""
    with _hydra() as loader:
        try:
            parsed = OverridesParser.create(loader).parse_overrides(list(overrides))
        except HydraException as error:
            raise UserError(
                f"cannot read the override {getattr(error, 'override', '')!r}; write KEY=VALUE, "
                "with quotes around a value that holds commas, brackets or equals signs"
            ) from error
    for override in parsed:
        if override.is_sweep_override() and not multirun:
            key, _, values = str(override.input_line).partition("=")
            raise UserError(
                f"{key}={values} is a sweep; add -m, or write {key}=[{values}] for a list"
            )
    sweep = adapters.sweep(parsed) if multirun else [list(overrides)]
    return [resolve(_compose(expand_all(job))) | {"overrides": list(job)} for job in sweep]


def _compose(overrides: list[str]) -> DictConfig:
    with _hydra() as loader:
        try:
            return compose("config", overrides)
        except HydraException as error:
            if missing := re.search(r"Could not (?:find|load) '([\w/]+)/(.*)'", str(error)):
                raise _unknown(
                    missing[1], missing[2], loader.get_group_options(missing[1])
                ) from None
            if key := re.search(r"Could not override '(.*?)'", str(error)):
                raise _unknown_key(key[1], overrides) from None
            raise UserError(first_line(error)) from error


def _unknown_key(key: str, overrides: list[str]) -> UserError:
    groups = [
        o for o in overrides if o.partition("=")[0] in (*GROUPS, "models", "quality", "experiment")
    ]
    node: Any = compose("config", groups)
    path = key.split(".")
    for depth, part in enumerate(path):
        if not isinstance(node, DictConfig):
            break
        if part not in node:
            if depth == 1 and path[0] in GROUPS:
                return UserError(f"{key} sets {part}, which this run lacks; add {path[0]}={part}")
            known = [
                ".".join([*path[:depth], str(k)]) for k in node if k not in ("_target_", "about")
            ]
            return _unknown("setting", ".".join(path[: depth + 1]), known)
        node = node[part]
    return UserError(f"there is no setting named {key}; `detectbench run --cfg job` lists them")


def resolve(config: DictConfig) -> Config:
    try:
        return cast(Config, OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} has no default; pass {error.full_key}=VALUE") from error
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key}: {first_line(error)}") from error


def selected(config: Config, group: str) -> list[str]:
    """The options that a job runs. A run of an experiment takes only some of those that it has."""
    return list(config.get("select", {}).get(group) or config.get(group, {}))


def option(config: Config, group: str, name: str) -> Config:
    """The settings of a named option: the run's own if it has them, else the defaults."""
    context = {key: config[key] for key in ("models", "quality", "limit")}

    def unchanged(name: str) -> Config:
        return resolve(OmegaConf.create({**context, "option": defaults(group, name)}).option)

    node = dict(config[group][name]) if name in config.get(group, {}) else unchanged(name)
    if name in ALIASES and "_target_" not in node:
        if "about" not in node:
            raise UserError(f"{group}.{name} is set, but this run lacks it; add {group}={name}")
        return dict(_merged(unchanged(node["about"]["alias"]), node))
    return node


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def defaults(group: str, name: str) -> Config:
    """An option as its YAML has it, with nothing resolved."""
    with _hydra() as loader:
        if name not in (known := loader.get_group_options(group)):
            raise _unknown(group, name, known)
        nodes = compose(f"{group}/{name}")[group]
    if list(nodes) != [name]:
        raise UserError(f"{group}/{name}.yaml must hold its settings under the one key `{name}:`")
    return cast(Config, OmegaConf.to_container(nodes[name]))
