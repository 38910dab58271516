"""The options, as their YAML files describe them. It imports no model code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

import yaml

lazy from .compose import defaults, options

GROUPS = ("detector", "attack", "dataset", "experiment")
FIELDS = {
    "paper": "Paper",
    "training_data": "Training data",
    "departures": "Departures",
    "checked": "Checked",
}
_PRESETS = {"small": "Models"} | {
    name: f"With models={name}" for name in ("medium", "gpu", "paper")
}
_MODELS = ("model", "tokenizer")  # Settings that name a model even without its commit.
_WRAPPERS = ("base", "target", "attack", "attacks")  # Settings that take another option's name.


@dataclass(frozen=True)
class Entry:
    group: str
    name: str
    summary: str
    details: dict[str, str]


def load(*parts: str) -> Any:
    path = files("detectbench.conf").joinpath(*parts)
    return yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def _nodes(group: str) -> dict[str, Any]:
    paths = files("detectbench.conf").joinpath(group).iterdir()
    names = [path.name.removesuffix(".yaml") for path in paths if path.name.endswith(".yaml")]
    if group == "experiment":
        names.sort(key=lambda name: (not name.startswith("table"), name[0] != "f", len(name), name))
        nodes = {name: load(group, f"{name}.yaml")[group] for name in names}
        return {name: {"about": {"summary": node["title"]}} for name, node in nodes.items()}
    by_name = {name: load(group, f"{name}.yaml")[name] for name in names}
    spec = find_spec("hydra_plugins")
    plugins = (
        {plugin.name for plugin in iter_modules(spec.submodule_search_locations)} if spec else set()
    )
    if plugins - {"hydra_submitit_launcher"}:  # Hydra is slow to start, so only if it knows more.
        by_name |= {n: defaults(group, n) for n in options(group) if n not in by_name}
    return dict(sorted(by_name.items()))


def _models(
    value: Any, preset: dict[str, Any], nodes: dict[str, Any], key: str = ""
) -> Iterator[str]:
    """The models that an option names under a preset, with those of the options that it wraps."""
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, v) for v in value):
            yield from _models(item, preset, nodes, name) if name != "about" else ()
    elif role := re.fullmatch(r"\$\{(?:models)?\.(\w+)\}", str(value)):
        yield from _models(preset.get(role[1]), preset, nodes)
    elif re.fullmatch(r"\S+/\S+@\w+|openai:.+", str(value)) or (
        key in _MODELS and "/" in str(value)
    ):
        yield value.partition("@")[0]
    elif key in _WRAPPERS and value in nodes:
        yield from _models(nodes[value], preset, {k: v for k, v in nodes.items() if k != value})


def entries() -> list[Entry]:
    """Every detector, attack, dataset and experiment, with its description and default models."""
    small = load("models", "small.yaml")  # The others may inherit from it.
    presets = {name: small | load("models", f"{name}.yaml") for name in _PRESETS}
    groups = {group: _nodes(group) for group in GROUPS}
    methods, described = groups["detector"] | groups["attack"], []
    for group, nodes in groups.items():
        for name, node in nodes.items():
            about, models = node.get("about", {}), dict[str, str]()
            real = nodes.get(about.get("alias"), node)
            for preset, title in _PRESETS.items():
                named = ", ".join(dict.fromkeys(_models(real, presets[preset], methods)))
                models |= {title: named} if named and named != models.get("Models") else {}
            details = {title: about[key] for key, title in FIELDS.items() if about.get(key)}
            described.append(Entry(group, name, about.get("summary", ""), models | details))
    return described


def as_text(chosen: list[Entry], brief: bool) -> str:
    lines, width = [], max(len(entry.name) for entry in chosen)
    for group in dict.fromkeys(entry.group for entry in chosen):
        lines += ["", f"{group}="]
        for entry in (entry for entry in chosen if entry.group == group):
            lines.append(f"  {entry.name:{width}}  {entry.summary}")
            if not brief:
                lines += [*(f"      {title}: {text}" for title, text in entry.details.items()), ""]
    return "\n".join(lines).strip()


def as_markdown(chosen: list[Entry]) -> str:
    lines = [
        "# Methods",
        "",
        "This page describes each detector, attack, dataset and experiment. *Models* are those",
        "that a method runs by default, *Departures* are how it differs from its paper, and",
        "*Checked* says what it was tested against. `detectbench list --markdown` writes the page.",
    ]
    for group in dict.fromkeys(entry.group for entry in chosen):
        lines += ["", f"## {group.title()}s"]
        for entry in (entry for entry in chosen if entry.group == group):
            lines += ["", f"### `{entry.name}`", "", entry.summary, ""]
            lines += [f"- **{title}:** {text}" for title, text in entry.details.items()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
