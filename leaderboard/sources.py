"""Gathers the cells of a leaderboard from results folders, submissions and W&B projects."""

import logging
from collections.abc import Sequence
from pathlib import Path

from ..benchmark.errors import UserError
from ..benchmark.report import tracking
from ..benchmark.results import suite
from ..benchmark.results.cell import Cell
from ..benchmark.results.store import Store
from . import submission

WANDB = "wandb:"
MEASURED = "measured"  # Submissions in a folder of this name were run by the leaderboard's keepers.
ENTRIES = Path(__file__).with_name("entries")
_A_RESULT = "a result"
log = logging.getLogger(__name__)


def suites_in(paths: Sequence[Path]) -> dict[str, suite.Suite]:
    """By hash, the built-in suites and those among these files or anywhere in these folders."""
    files = [
        file
        for path in (suite.BUILT_IN, *paths)
        for file in (sorted(path.rglob(f"*{suite.SUFFIX}")) if path.is_dir() else [path])
        if file.name.endswith(suite.SUFFIX)
    ]
    return {each.hash: each for each in map(suite.read, reversed(files))}


def gather(
    sources: Sequence[str | Path],
    scratch: Path,
    texts: submission.Texts | None = None,
    parts: bool = False,
) -> list[Cell]:
    """`scratch` takes what is downloaded, and must last as long as the cells are in use.

    With `parts`, an entry also counts on each suite that is part of its own.
    """
    paths: list[Path] = []
    for source in map(str, sources):
        if source.startswith(WANDB):
            paths.append(scratch / str(len(paths)))
            tracking.download(source.removeprefix(WANDB), paths[-1])
        else:
            paths.append(Path(source).expanduser())
        if not paths[-1].exists():
            raise UserError(f"{source} holds no results or submissions; check its name")
    suites, files = suites_in(paths), []
    cells: dict[str, Cell] = {}
    for path in paths:
        if (path / "cells").is_dir():
            cells |= {cell.id: cell for cell in Store(path).load()}
        else:
            files += sorted(path.rglob("*.json")) if path.is_dir() else [path]
    gathered = list(cells.values())
    # A name is one entry's alone, so that no entry can stand in for another or add to it.
    owners = {
        (c.summary.suite and c.summary.suite.hash, c.name("detector").casefold()): _A_RESULT
        for c in gathered
    }
    entries = []
    for file in {f.resolve(): f for f in files if not f.name.endswith(suite.SUFFIX)}.values():
        data = submission.read_json(file)
        try:
            own = submission.to_cells(data, suites, file.parent.name == MEASURED, texts)
            key = data["suite"], own[0].name("detector").casefold()
            if owners.get(key) == _A_RESULT and file.is_relative_to(ENTRIES):
                log.warning("your results for %s are shown in place of its accepted entry", key[1])
                continue
            if key in owners:
                raise UserError(f"{owners[key]} has its name on this suite too; choose another")
        except UserError as error:
            raise UserError(f"{file}: {error}") from error
        owners[key] = str(file)
        gathered += own
        entries.append((data, file.parent.name == MEASURED))
    for data, measured in sorted(entries, key=lambda e: not e[1]) if parts else ():
        for part in (s for s in suites.values() if s.is_part_of(suites[data["suite"]])):
            key = part.hash, data["name"].strip().casefold()
            if key not in owners and (cut := submission.on_part(data, part)):
                owners[key] = ""
                gathered += submission.to_cells(cut, suites, measured, texts)
    if not gathered:
        raise UserError(f"{', '.join(map(str, sources))} holds no results or submissions")
    return gathered
