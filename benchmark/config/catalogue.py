"""The options, as their YAML files describe them. It imports no model code."""

from __future__ import annotations

import re
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

import yaml

GROUPS = ("detector", "attack", "dataset", "experiment")
FIELDS = {
    "paper": "Paper",
    "models": "Models",
    "training_data": "Training data",
    "departures": "Departures",
    "checked": "Checked",
}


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
    found = {name: load(group, f"{name}.yaml")[name] for name in names}
    spec = find_spec("hydra_plugins")
    plugins = (
        {plugin.name for plugin in iter_modules(spec.submodule_search_locations)} if spec else set()
    )
    if plugins - {"hydra_submitit_launcher"}:  # Hydra is slow to start, so only if it knows more.
        from . import compose as config

        found |= {n: config.defaults(group, n) for n in config.options(group) if n not in found}
    return dict(sorted(found.items()))


def _models(node: Any, presets: dict[str, Any]) -> str:
    """The models that an option names: its own checkpoint, and each role under each preset."""
    found = [node["about"]["checkpoint"]] if "checkpoint" in node.get("about", {}) else []
    for role in dict.fromkeys(re.findall(r"\$\{models\.(\w+)\}", str(node))):
        named = {
            p: v
            for p in presets
            if (isinstance(v := presets[p][role], str) and "/" in v) or str(v).startswith("openai:")
        }
        if named:
            each = ", ".join(
                f"{model.partition('@')[0]} ({preset})" for preset, model in named.items()
            )
            found.append(f"{role}: {each}")
    return "; ".join(found)


def entries() -> list[Entry]:
    presets = {name: load("models", f"{name}.yaml") for name in ("small", "gpu", "paper")}
    found = []
    for group in GROUPS:
        for name, node in _nodes(group).items():
            about = {"summary": "", **node.get("about", {}), "models": _models(node, presets)}
            details = {title: about[key] for key, title in FIELDS.items() if about.get(key)}
            found.append(Entry(group, name, about["summary"], details))
    return found


def as_text(chosen: list[Entry], brief: bool) -> str:
    lines, width = [], max(len(entry.name) for entry in chosen)
    for group in dict.fromkeys(entry.group for entry in chosen):
        lines += ["", f"{group}="]
        for entry in (entry for entry in chosen if entry.group == group):
            lines.append(f"  {entry.name:{width}}  {entry.summary}")
            lines += (
                []
                if brief
                else [*(f"      {title}: {text}" for title, text in entry.details.items()), ""]
            )
    return "\n".join(lines).strip()


def as_markdown(chosen: list[Entry]) -> str:
    lines = [
        "# Methods",
        "",
        "This page is the output of `detectbench list --markdown`, which reads conf/.",
    ]
    for group in dict.fromkeys(entry.group for entry in chosen):
        lines += ["", f"## {group.title()}s"]
        for entry in (entry for entry in chosen if entry.group == group):
            lines += ["", f"### `{entry.name}`", "", entry.summary, ""]
            lines += [f"- **{title}:** {text}" for title, text in entry.details.items()]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
