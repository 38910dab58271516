"""Names for cells, with just enough settings to tell otherwise equal ones apart."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..results.cell import Cell
from ..storage.hashes import digest

Settings = Mapping[str, Any]
_HASHES = ("texts", "suite", "_commit")
_LONGEST = 40


def _shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 10]}…{digest(text)[:6]}"


def _apart(settings: Sequence[Settings]) -> list[str]:
    """For each, the settings in which they differ. A hash is shown only if nothing else will do."""
    keys = list(dict.fromkeys(key for each in settings for key in each))
    differing = [key for key in keys if len({json.dumps(s[key]) for s in settings if key in s}) > 1]
    partial = [key for key in keys if key not in differing and not all(key in s for s in settings)]
    readable = [key for key in differing if not key.endswith(_HASHES)]
    distinct = len({digest(each) for each in settings})
    outermost = [key for key in partial if "." not in key]
    for chosen in readable, readable + outermost, differing, differing + partial:
        labels = [
            " ".join(f"{key}={_shown(s[key])}" for key in chosen if key in s) for s in settings
        ]
        if len(set(labels)) == distinct:
            break
    return labels


def by_name(names: Sequence[Any], settings: Sequence[Settings]) -> list[str]:
    """Each one's label among those of its name."""
    keys = [*map(repr, settings)]
    groups: dict[Any, dict[str, Settings]] = defaultdict(dict)
    for name, key, each in zip(names, keys, settings, strict=True):
        groups[name][key] = each
    labels = {
        name: dict(zip(group, _apart([*group.values()]) if len(group) > 1 else [""], strict=True))
        for name, group in groups.items()
    }
    return [labels[name][key] for name, key in zip(names, keys, strict=True)]


@dataclass(frozen=True)
class Labelled:
    """A cell and its place in a table. No two cells have the same three labels."""

    cell: Cell
    dataset: str
    attack: str
    detector: str
    variant: str

    @property
    def baseline(self) -> bool:
        return self.cell.summary.attack.baseline


def _settings(cell: Cell, group: str) -> dict[str, Any]:
    """Of a run's own settings, the gate goes with the attack and the rest with the data.

    A suite fixes the data, so there the rest can change only the detector.
    """
    summary = cell.summary
    gate = {key: value for key, value in summary.run.items() if key.startswith("quality")}
    rest = {key: value for key, value in summary.run.items() if key not in gate}
    own = {"attack": gate, "detector" if summary.suite else "dataset": rest}
    return dict(getattr(summary, group).settings) | own.get(group, {})


def on_machine_texts(cells: Sequence[Cell]) -> list[Cell]:
    """Without the cells of an attack on human texts, whose TPRs are only those of no attack."""
    return [cell for cell in cells if not cell.summary.attack.rewrites_humans]


def label(cells: Sequence[Cell]) -> list[Labelled]:
    groups = ("dataset", "attack", "detector")
    apart = [
        by_name([c.name(group) for c in cells], [_settings(c, group) for c in cells])
        for group in groups
    ]
    variants = by_name(
        [(*map(cell.name, groups), cell.summary.protocol) for cell in cells],
        [{f"{g}.{k}": v for g in groups for k, v in _settings(cell, g).items()} for cell in cells],
    )
    labelled = []
    for cell, variant, *details in zip(cells, variants, *apart, strict=True):
        names, stand_ins = [], []
        for group, detail in zip(groups, details, strict=True):
            notes = [detail] if detail else []
            if stand_in := group != "dataset" and cell.method(group).about.get("stand_in"):
                stand_ins.append(f"{group}.model={stand_in}")
                notes += [] if "model=" in detail else [f"model={stand_in}"]
            if alias := group != "dataset" and cell.method(group).about.get("alias"):
                stand_ins.append(f"{group}={alias}")
                notes.insert(0, alias)
            if group == "dataset" and cell.summary.protocol != "as_is":
                notes.insert(0, cell.summary.protocol)
            names.append(f"{cell.name(group)} ({', '.join(notes)})" if notes else cell.name(group))
        parts = [variant, *(s for s in stand_ins if s.partition("=")[0] not in variant)]
        labelled.append(Labelled(cell, names[0], names[1], names[2], " ".join(filter(None, parts))))
    return _one_row_for_each_set_of_texts(labelled)


def _one_row_for_each_set_of_texts(items: list[Labelled]) -> list[Labelled]:
    """A user's attack that was edited, or is a closure, gives other rewrites under one name."""
    rewrites = [item.cell.summary.texts.get("attacked", "")[:6] for item in items]
    sets: dict[tuple[str, str], set[str]] = defaultdict(set)
    for item, own in zip(items, rewrites, strict=True):
        sets[item.dataset, item.attack] |= {own} - {""}
    return [
        replace(
            item,
            attack=f"{item.attack} (rewrites {own})",
            variant=f"{item.variant} rewrites={own}".strip(),
        )
        if own and len(sets[item.dataset, item.attack]) > 1
        else item
        for item, own in zip(items, rewrites, strict=True)
    ]
