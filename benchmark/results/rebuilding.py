"""How a suite makes again the texts that its file leaves out, which may be other people's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..config.build import build
from ..config.compose import Config, defaults
from ..runtime import Runtime
from ..storage import migrate

type Patch = list[tuple[int, str]]  # New words, by position.


def fixed(group: str, names: Iterable[str]) -> list[str]:
    """Those options whose YAML says that they give the same texts anywhere, and need no model."""
    return [name for name in names if defaults(group, name).get("about", {}).get("fixed")]


def rebuilt(
    recipe: Mapping[str, Any], config: Config, data_dir: Path, rt: Runtime
) -> Iterator[str]:
    """The texts of built-in datasets, and their edits. A recipe holds names, and never settings."""
    bare: Config = config | {"dataset": {}, "attack": {}}
    seeded = Runtime("cpu", seed=int(recipe["seed"]))
    named = {
        name: build(bare, "attack", name).plugin for name in fixed("attack", recipe["attacks"])
    }
    # A text is known by its hash, so an edit's former defaults can be tried beside today's.
    former = (replace(named[name], **old) for name, old in migrate.FORMER.items() if name in named)
    edits = [*named.values(), *former]
    for name in fixed("dataset", recipe["datasets"]):
        dataset = build(bare, "dataset", name).plugin.load(data_dir, rt)
        yield from (row.text for row in (*dataset.human, *dataset.machine, *dataset.apart))
        yield from (text for row in dataset.machine for text in row.rewrites.values())
        for edit in edits:
            yield from edit.rewrite([row.text for row in dataset.machine], seeded)


def patch(original: str, rewrite: str) -> Patch | None:
    """The rewrite's own words, if it has only put new ones in the place of under half."""
    old, new = original.split(" "), rewrite.split(" ")
    changes = [(at, b) for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b]
    return changes if len(old) == len(new) > 2 * len(changes) else None


def patched(original: str, changes: Patch) -> str:
    new = dict(changes)
    return " ".join(new.get(at, word) for at, word in enumerate(original.split(" ")))
