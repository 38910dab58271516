"""Writes the static site. Its data are scripts, since a page opened from a file cannot fetch."""

import hashlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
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
from ..benchmark.results.summary import MethodSummary, Summary
from ..benchmark.storage import migrate
from ..benchmark.storage.files import output, write_atomic
from ..benchmark.storage.privacy import safe_command, without_paths, without_secrets
from .commands import command
from .ranking import Board, Standing, by_suite, tpr

KINDS = ("gated", "raw")
_PAGES = Path(__file__).with_name("pages")
_LIST = "detectbench.sha256"  # The files that a build wrote, as `sha256sum` lists them.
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
        "commands": [*map(safe_command, dict.fromkeys(commands))],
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
            "machine": s.n_machine + s.n_uncovered,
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


def _public(part: Any) -> Any:
    """A part of a summary, less paths and secrets. An entry's author meant its words to be read."""
    clean = without_paths(part)
    if not isinstance(part, MethodSummary):
        return clean
    if "self_reported" in part.about:
        words = {key: part.about[key] for key in ("summary", "training_data", "links")}
        clean = replace(clean, name=part.name, about=clean.about | words)
    return replace(clean, settings=without_secrets(clean.settings))


def _files(cells: Sequence[Cell], show_texts: bool) -> Iterator[tuple[str, bytes]]:
    # Labels and pages are made from these summaries, so no local path reaches the site.
    # The cells of one entry, and of one trial, share their parts, and each is cleaned once.
    parts = {id(part): part for cell in cells for part in vars(cell.summary).values()}
    clean = {key: _public(part) for key, part in parts.items()}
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
    yield "data/index.js", _script("index", index)
    yield from ((path.name, path.read_bytes()) for path in _PAGES.iterdir())
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    yield "plotly.min.js", Path(str(plotly)).read_bytes()


def _line(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}\n"


def _is_list(data: bytes) -> bool:
    return bool(re.fullmatch(rb"([0-9a-f]{64}  ((data|downloads)/)?\w[\w.-]*\n)+", data))


def _earlier(out: Path) -> dict[str, str]:
    """By name, the line of each file that an earlier build wrote and nobody has changed."""
    if not output(out / _LIST, _is_list).exists():
        return {name: _line(name, (out / name).read_bytes()) for name in migrate.site_files(out)}
    named = ((line.split()[1], line) for line in (out / _LIST).read_text().splitlines(True))
    return {
        name: line
        for name, line in named
        if (out / name).is_file() and line == _line(name, (out / name).read_bytes())
    }


def build(cells: Sequence[Cell], out: Path, show_texts: bool = False) -> None:
    """Write the site. An earlier build's files are replaced, and no other file is touched."""

    def record(lines: Iterable[str]) -> None:
        write_atomic(out / _LIST, "".join(sorted(set(lines))).encode())

    try:
        earlier, files = _earlier(out), dict(_files(cells, show_texts))
        for name in sorted(files.keys() - earlier.keys()):
            output(out / name, files[name].__eq__)
        lines = {name: _line(name, data) for name, data in files.items()}
        record([*earlier.values(), *lines.values()])  # A build that is cut short can be run again.
        for name, data in files.items():
            if earlier.get(name) != lines[name]:
                write_atomic(out / name, data)
        for name in earlier.keys() - files.keys():
            (out / name).unlink()
        record(lines.values())
    except OSError as error:
        raise UserError(f"cannot write the site in {out} ({error.strerror})") from error
