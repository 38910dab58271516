"""Writes the static site. Its data are scripts, since a page opened from a file cannot fetch."""

import io
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from importlib.metadata import distribution
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from ..benchmark.config import catalogue
from ..benchmark.errors import UserError
from ..benchmark.metrics.measures import percent
from ..benchmark.metrics.rates import Sample, humans_needed, tpr_curve
from ..benchmark.report.examples import examples_page
from ..benchmark.report.render import Table, render, write_csv
from ..benchmark.report.rows import fprs
from ..benchmark.results.cell import Cell
from ..benchmark.results.summary import Summary
from ..benchmark.storage.privacy import without_paths
from .commands import command
from .ranking import Board, Standing, by_suite, tpr

KINDS = ("gated", "raw")
_PAGES = Path(__file__).with_name("pages")
_MARKER = "data/index.js"
_CURVE = np.unique(np.concatenate([np.geomspace(1e-4, 1, 41).round(6), [0.02, 0.05]]))
_NEEDED = [*map(humans_needed, _CURVE)]
_SOURCES = {"longqa": "eli5"}  # Where a dataset's human texts are better known by another name.


def _script(key: str, value: Any) -> bytes:
    data = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return f"receive({json.dumps(key)},JSON.parse({json.dumps(data)}))\n".encode()


def _overlaps(cell: Cell, datasets: set[str]) -> bool:
    """Whether it was fitted on these datasets, or names one among its training data."""
    detector = cell.summary.detector
    declared = f"{detector.about.get('training_data')} {detector.settings.get('train_dataset')}"
    names = datasets | {_SOURCES[name] for name in datasets & _SOURCES.keys()}
    named = any(
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", declared, re.IGNORECASE) for name in names
    )
    return named or "folds" in detector.settings


def _curve(samples: Sequence[Sample]) -> list[float | None]:
    """The mean TPR at each FPR of `_CURVE` that the human texts resolve."""
    curve = np.mean([tpr_curve(sample, _CURVE) for sample in samples], 0).round(3).tolist()
    fewest = min(len(sample.human) for sample in samples)
    return [y if fewest >= needed else None for needed, y in zip(_NEEDED, curve, strict=True)]


def _detector(row: dict[str, list[Cell]], datasets: set[str]) -> dict[str, Any]:
    """What the ranking shows of a detector, beside its figures."""
    cell = next(iter(row.values()))[0]
    return {
        "selfReported": bool(cell.summary.detector.about.get("self_reported")),
        "overlap": _overlaps(cell, datasets),
        "queried": [attack for attack, cells in row.items() if cells[0].summary.queried],
    }


def _page(row: dict[str, list[Cell]]) -> dict[str, Any]:
    """A detector's own page and curves."""
    detector = next(iter(row.values()))[0].summary.detector
    about = detector.about
    if "command" in about:
        commands = [about["command"]]
    else:
        commands = [command(c.summary) for cells in row.values() for c in cells]
    return {
        **{key: about.get(key, "") for key in ("summary", "paper", "training_data", "departures")},
        "links": about.get("links", {}),
        "settings": detector.settings,
        "commands": list(dict.fromkeys(commands)),
        "unscorable": max(
            sum(sum(c.summary.unscorable.values()) for c in cells) for cells in row.values()
        ),
        "curves": {
            kind: [
                [attack, _curve([getattr(c.samples, kind) for c in cells])]
                for attack, cells in row.items()
            ]
            for kind in KINDS
        },
    }


def _attack(board: Board, attack: str) -> dict[str, Any]:
    cells = list({i.dataset: i.cell for i in board.items if i.attack == attack}.values())
    quality = [cell.summary.quality for cell in cells]

    def mean(values: Sequence[float | None]) -> float | None:
        return None if None in values else fmean(v or 0 for v in values)

    return {
        "name": attack,
        "summary": cells[0].summary.attack.about.get("summary", ""),
        "control": cells[0].summary.attack.control,
        **{key: fmean(getattr(q, key).value for q in quality) for key in ("valid", "similar")},
        **{
            key: mean([getattr(q, key) for q in quality])
            for key in ("length_ratio", "perplexity", "seconds_per_text")
        },
    }


def _downloads(
    board: Board, standings: Sequence[Standing], fpr: float, kind: str, marks: dict[str, Any]
) -> Iterator[tuple[str, bytes]]:
    rows = [asdict(s) for s in standings]
    for row in rows:
        mark = marks[row["detector"]]
        row |= {"self_reported": mark["selfReported"], "overlap": mark["overlap"]}
    write_csv(
        out := io.StringIO(), list(rows[0]) if rows else [], (list(row.values()) for row in rows)
    )
    yield "csv", out.getvalue().encode()
    body = []
    for s in standings:
        rank = "control" if s.control else "incomplete" if not s.complete else str(s.rank or "-")
        figures = (
            f"{100 * s.tpr:.1f} [{100 * s.low:.0f}–{100 * s.high:.0f}]",
            f"{100 * s.tpr_clean:.1f}",
        )
        body.append(
            [rank, s.detector, s.worst_attack, *(["unresolved"] * 2 if s.unresolved else figures)]
        )
    title = f"{kind.title()} TPR at {percent(fpr)}% FPR on {board.name}, in %, with 95% intervals"
    header = ["Rank", "Detector", "Worst attack", "TPR", "Unattacked"]
    yield "tex", render(Table(title, header, body, 3), "latex").encode() + b"\n"


def _board(
    board: Board, key: str, targets: Sequence[float], show_texts: bool
) -> Iterator[tuple[str, bytes]]:
    first = {item.dataset: item.cell.summary.dataset for item in board.items}
    datasets = {summary.name for summary in first.values()}
    marks = {name: _detector(row, datasets) for name, row in board.grid.items()}
    views = {}
    for fpr in targets:
        for kind in KINDS:
            standings, view = board.standings(fpr, kind), f"{percent(fpr)}-{kind}"
            heat = [
                [round(tpr(row[a], fpr, kind), 4) if a in row else None for a in board.attacks]
                for row in board.grid.values()
            ]
            views[view] = {
                "standings": [*map(asdict, standings)],
                "heat": heat,
                "resolved": board.resolves(fpr),
            }
            for suffix, data in _downloads(board, standings, fpr, kind, marks):
                yield f"downloads/{key}-{view}.{suffix}", data
    for number, row in enumerate(board.grid.values()):
        yield f"data/{key}-{number}.js", _script(f"{key}-{number}", _page(row))
    cells = [item.cell for item in board.items]
    shown = [c for c in cells if (show_texts or c.summary.dataset.public) and c.has_texts()]
    if examples := any(cell.summary.quality.unchanged < 1 for cell in shown):
        yield f"data/{key}-examples.html", examples_page(shown, targets[0], count=3).encode()
    sizes = [
        {
            "name": s.name,
            "human": s.n_human,
            "machine": s.n_machine,
            "shortcuts": [*map(asdict, s.shortcuts[:1])],
        }
        for s in first.values()
    ]
    detectors = [{"name": name, **mark} for name, mark in marks.items()]
    attacks = [_attack(board, attack) for attack in board.attacks]
    content = {"datasets": sizes, "detectors": detectors, "attacks": attacks, "views": views}
    yield f"data/{key}.js", _script(key, content | {"examples": examples})


def _paper() -> list[dict[str, str]]:
    """Tables 1 and 4 of the CoPA paper, as their experiments hold them."""
    rows = []
    for number in "1", "4":
        node = catalogue.load("experiment", f"table_{number}.yaml")["experiment"]
        header = [*node["rows"], *node["paper"]["columns"]]
        for row in node["paper"]["values"]:
            shown = ("" if v is None else v if isinstance(v, str) else f"{v:.2f}" for v in row)
            rows.append(
                {"table": number, "fpr": str(node["fpr"]), **dict(zip(header, shown, strict=True))}
            )
    return rows


def _files(cells: Sequence[Cell], show_texts: bool) -> Iterator[tuple[str, bytes]]:
    # Labels and pages are made from these summaries, so no local path reaches the site.
    # The cells of one entry, and of one trial, share their parts, and each is cleaned once.
    parts = {id(part): part for cell in cells for part in vars(cell.summary).values()}
    clean = {key: without_paths(part) for key, part in parts.items()}
    cells = [
        replace(c, summary=Summary(**{k: clean[id(v)] for k, v in vars(c.summary).items()}))
        for c in cells
    ]
    suites, targets = [], fprs(cells)
    for number, (suite, boards) in enumerate(by_suite(cells)):
        keys = [f"{number}-{i}" for i in range(len(boards))]
        for board, key in zip(boards, keys, strict=True):
            yield from _board(board, key, targets, show_texts)
        which, name = (suite.hash, suite.name) if suite else ("other", "Results outside a suite")
        listed = [{"name": board.name, "key": key} for board, key in zip(boards, keys, strict=True)]
        suites.append({"id": which, "name": name, "boards": listed})
    axes = {"fprs": [*map(percent, targets)], "curve": _CURVE.tolist()}
    index = {"suites": suites, **axes, "paper": _paper()}
    yield _MARKER, _script("index", index)
    yield from ((path.name, path.read_bytes()) for path in _PAGES.iterdir())
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    yield "plotly.min.js", Path(str(plotly)).read_bytes()


def build(cells: Sequence[Cell], out: Path, show_texts: bool = False) -> None:
    """Write the site. An earlier site in `out` is replaced, and any other file there stays."""
    if (out / "index.html").exists() and not (out / _MARKER).exists():
        raise UserError(f"{out} holds another site; choose an empty folder")
    if not (out / _MARKER).exists() and any(
        (out / name).exists() for name in ("data", "downloads")
    ):
        raise UserError(f"{out} has a data or downloads folder of its own; choose an empty folder")
    files = dict(_files(cells, show_texts))
    try:
        for name in "data", "downloads":
            shutil.rmtree(out / name, ignore_errors=True)
            (out / name).mkdir(parents=True)
        for name in sorted(files, key=lambda name: name != _MARKER):
            (out / name).write_bytes(files[name])
    except OSError as error:
        raise UserError(f"cannot write the site in {out} ({error.strerror})") from error
