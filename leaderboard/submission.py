"""A submission: one file of plain data. Nothing in it is imported, built, resolved or fetched."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from ..benchmark.errors import UserError, first_line
from ..benchmark.metrics.measures import APART
from ..benchmark.plugins.calls import Scored
from ..benchmark.results.cell import Cell
from ..benchmark.results.suite import Suite, text_id
from ..benchmark.results.summary import MethodSummary
from ..benchmark.results.trial import Trial
from ..benchmark.storage import migrate
from ..benchmark.storage.privacy import safe_command, without_paths, without_secrets
from .commands import command
from .links import LINKS

FORMAT = 1
FPRS = (0.05, 0.01)
MAX_BYTES = 64 << 20
_LONGEST = {"name": 80, "training_data": 1000, "description": 1000, "command": 4000, "suite": 16}
type Submission = dict[str, Any]
type Texts = Callable[[Suite], Mapping[str, str]]  # A suite's texts, by id.


def read_json(path: Path) -> Any:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over {MAX_BYTES >> 20} MB, which no submission needs")
        return json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{path} cannot be read as JSON ({first_line(error)})") from error


def dump(submission: Submission) -> bytes:
    """A score to a line, so that a review can read the head and skip the rest."""
    head = json.dumps({k: v for k, v in submission.items() if k != "scores"}, indent=1)
    rows = ",\n".join(json.dumps(row, separators=(",", ":")) for row in submission["scores"])
    return f'{head[:-2]},\n "scores": [\n{rows}\n]}}\n'.encode()


def is_entry(data: bytes) -> bool:
    """Whether `dump` wrote this."""
    entry = json.loads(data)
    return "suite" in entry and dump(entry).splitlines() == data.splitlines()


def from_cells(cells: Sequence[Cell]) -> Submission:
    """One detector's results on one suite."""
    scores: dict[str, float | None] = {}
    for cell in cells:
        texts = [t for kind in ("human", "attacked", APART, "original") for t in cell.texts(kind)]
        values = cell.scores()["score"].to_pylist()
        values += cell.machine_scores()["original_score"].to_pylist()
        scores = dict(zip(map(text_id, texts), values, strict=True)) | scores
    summary = without_paths(cells[0].summary)
    detector, about = summary.detector, summary.detector.about
    clean = [cell for cell in cells if cell.summary.attack.baseline] or cells
    return {
        "suite": summary.suite.hash,
        "name": detector.name,
        "description": about.get("summary", ""),
        "training_data": _training_data(detector),
        "command": safe_command(command(summary)),
        "control": bool(about.get("control")),
        "seconds_per_text": fmean(cell.summary.seconds_per_text for cell in clean),
        "settings": without_secrets(detector.settings),
        "parts": detector.parts,
        "attacks": sorted({cell.name("attack") for cell in cells}),
        "scores": [{"id": key, "score": scores[key]} for key in sorted(scores)],
    }


def _training_data(detector: MethodSummary) -> str:
    """What its YAML declares, after what this run fitted it on."""
    settings, declared = detector.settings, str(detector.about.get("training_data", ""))
    if "train_dataset" not in settings:
        return declared
    attacks = dict.fromkeys(
        key.split(".")[1] for key in settings if key.startswith("train_attack.")
    )
    rewrites = f", with rewrites by {', '.join(attacks)}" if attacks else ""
    return f"Fitted on {', '.join(settings['train_dataset'])}{rewrites}. {declared}".strip()


def _require(holds: Any, message: str) -> None:
    if not holds:
        raise UserError(message)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e308


def _is_setting(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(isinstance(item, str | bool | None) or _is_number(item) for item in items)


def _strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _check_head(entry: Any) -> None:
    _require(isinstance(entry, dict) and "format" in entry, "it is not a submission")
    _require(entry["format"] == FORMAT, "this release cannot read its format; upgrade detectbench")
    for key, longest in _LONGEST.items():
        value = entry.get(key, "")
        _require(
            isinstance(value, str) and len(value) <= longest,
            f"`{key}` must be text of at most {longest} characters",
        )
    _require(entry.get("name", "").strip(), "it needs a name; pass --name")
    _require(
        entry.get("training_data", "").strip(),
        "it must declare its training data; pass --training-data, with `none` if there is none",
    )
    links = entry.get("links", {})
    _require(
        isinstance(links, dict) and set(links) <= set(LINKS), f"`links` may hold {', '.join(LINKS)}"
    )
    for key, link in links.items():
        _require(
            isinstance(link, str) and re.fullmatch(r"https?://\S{1,500}", link),
            f"the {key} link must start with https:// or http://",
        )
    seconds, settings = entry.get("seconds_per_text", 0), entry.get("settings", {})
    _require(_is_number(seconds) and seconds >= 0, "`seconds_per_text` must be a number, 0 or more")
    flat = isinstance(settings, dict) and all(map(_is_setting, settings.values()))
    _require(
        flat and len(json.dumps(settings)) < 20_000,
        "`settings` must be a short object of text, finite numbers and lists of them",
    )
    _require(
        all(_strings(entry.get(key, [])) for key in ("attacks", "parts")),
        "`attacks` and `parts` must be lists of text",
    )


def _check_scores(rows: Any, wanted: set[str]) -> dict[str, float | None]:
    _require(isinstance(rows, list), "its scores must be a list of objects with `id` and `score`")
    for number, row in enumerate(rows, 1):
        shaped = isinstance(row, dict) and isinstance(row.get("id"), str) and "score" in row
        _require(shaped, f"score {number} needs an `id` as text, and a `score`")
        _require(
            row["score"] is None or _is_number(row["score"]),
            f"the score of {row['id'][:40]!r} is {str(row['score'])[:40]!r}; give a finite number, "
            "or null if the text cannot be scored",
        )
    counts = Counter(row["id"] for row in rows)
    faults = {
        "missing": wanted - counts.keys(),
        "repeated": {key for key, count in counts.items() if count > 1},
        "unknown": counts.keys() - wanted,
    }
    problems = [
        f"{len(ids)} {kind}, such as {', '.join(repr(key[:40]) for key in sorted(ids)[:3])}"
        for kind, ids in faults.items()
        if ids
    ]
    _require(not problems, f"its ids are not the suite's: {'; '.join(problems)}")
    _require(any(row["score"] is not None for row in rows), "it scores no text")
    return {row["id"]: None if row["score"] is None else float(row["score"]) for row in rows}


def require_spread(entry: Submission) -> None:
    """Equal scores are a mistake, unless a control is there to show just that."""
    scores = {row["score"] for row in entry["scores"]} - {None}
    _require(
        len(scores) > 1 or entry.get("control"),
        f"all of its scores are {min(scores):g}, so no threshold tells any two texts apart",
    )


def on_part(entry: Submission, part: Suite) -> Submission | None:
    """A valid entry, cut down to a suite that is part of its own, if it met an attack of that."""
    scored = {row["id"] for row in entry["scores"]}
    names = dict.fromkeys(summary.attack.name for summary in part.summaries)
    if not (attacks := [name for name in names if part.ids([name]) <= scored]):
        return None
    ids = part.ids(attacks)
    scores = [row for row in entry["scores"] if row["id"] in ids]
    return entry | {"suite": part.hash, "attacks": attacks, "scores": scores}


def to_cells(
    entry: Any, suites: Mapping[str, Suite], measured: bool = False, texts: Texts | None = None
) -> list[Cell]:
    """Check a submission, and give its scores as cells. Stated metrics are ignored."""
    _check_head(entry)
    _require(
        entry.get("suite") in suites,
        f"its suite, {entry.get('suite')}, is not at hand; name the suite's file too",
    )
    suite, attacks = suites[entry["suite"]], entry.get("attacks", [])
    scores = _check_scores(entry.get("scores"), suite.ids(attacks))
    detector = {
        "name": entry["name"].strip(),
        "settings": entry.get("settings", {}),
        "models": {},
        "parts": entry.get("parts", []),
        "about": {
            "summary": entry.get("description", ""),
            "training_data": entry["training_data"],
            "links": entry.get("links", {}),
            "command": entry.get("command", ""),
            "control": entry.get("control") is True,
            "self_reported": not measured,
        },
    }
    seconds, cells = float(entry.get("seconds_per_text", 0)), []
    scored = {
        key: Scored(score, "no score was given" if score is None else None, False, seconds)
        for key, score in scores.items()
    }
    described = MethodSummary(**migrate.method(detector))
    for trial, shared in suite.by_id(attacks).items():
        own = [scored[key] for _, key in trial.documents()]
        cell = Cell.of(trial, shared, described, own, FPRS)
        cells.append(replace(cell, suite_texts=texts and partial(_texts, texts, suite, trial)))
    return cells


def _texts(texts: Texts, suite: Suite, trial: Trial, kind: str) -> list[str]:
    kinds = {"human": trial.shown.human, "original": trial.shown.machine, APART: trial.shown.apart}
    rows = kinds.get(kind, trial.rewrites)
    by_id = texts(suite)
    return [by_id[row.text] for row in rows]
