"""Writes an experiment's tables and figures into the results folder."""

import io
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

lazy import matplotlib
lazy from matplotlib.figure import Figure

from ..benchmark.config.compose import Config
from ..benchmark.config.settings import Settings
from ..benchmark.pipeline.outcome import Outcome
from ..benchmark.report import ratings
from ..benchmark.report.examples import examples_page
from ..benchmark.report.labels import label
from ..benchmark.report.notes import model_notes, notes
from ..benchmark.report.render import render, render_notes
from ..benchmark.storage.files import write_atomic
from . import figures, tables
from .experiment import Experiment, short
from .points import Point, points


@dataclass(frozen=True)
class Report:
    """`text` has the tables for a terminal."""

    text: str
    files: list[Path]


def _texts(experiment: Experiment, placed: list[Point], missing: list[str]) -> dict[str, str]:
    """The tables and their notes, by style."""
    cells, paper = [point.cell for point in placed], experiment.paper
    views = (tables.VIEWS[view] for view in experiment.views if view in tables.VIEWS)
    first, *rest = (table for view in views for table in view(experiment, placed))
    models = list(model_notes(label(cells)))
    caption = [
        experiment.note,
        "†: the attack queried this detector." * any(cell.summary.queried for cell in cells),
        paper.claim and f"The paper (Fang et al., 2025) finds: {paper.claim}",
        paper.models and f"The paper's models: {paper.models}",
        f"Ours: {'; '.join(note.removeprefix('Model ').rstrip('.') for note in models) or 'none'}.",
    ]
    first = replace(
        first, title=f"{experiment.title}. {first.title}", notes=[*filter(None, caption)]
    )
    others = [note for note in notes(cells) if note not in models]
    shown = [table for table in (first, *rest) if table.rows]
    texts = {}
    for style in "table", "markdown", "latex":
        parts = [render(table, style) for table in shown]
        texts[style] = "\n\n".join([*parts, render_notes([*missing, *others], style)])
    return texts


def _figures(experiment: Experiment, shown: list[Point]) -> Iterator[tuple[str, bytes]]:
    views = [view for view in experiment.views if view in figures.VIEWS]
    for view in views:
        summaries = [point.cell.summary for point in shown]
        used = (method.models for s in summaries for method in (s.attack, s.detector))
        models = ", ".join(dict.fromkeys(short(model) for each in used for model in each))
        counts = ", ".join(sorted({str(s.dataset.n_machine) for s in summaries}))
        with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
            figures.VIEWS[view](figure := Figure(layout="constrained"), experiment, shown)
            about = textwrap.fill(f"{counts} texts; {models}", int(13 * figure.get_figwidth()))
            figure.suptitle(f"{experiment.title}\n{about}", fontsize=9)
            for suffix in "png", "pdf":
                figure.savefig(image := io.BytesIO(), format=suffix, dpi=130)
                yield f"{'' if view == views[0] else f'_{view}'}.{suffix}", image.getvalue()


def write_report(job: Config, done: Sequence[tuple[Config, Outcome]]) -> Report:
    experiment = Experiment.of(job)
    shown, outcomes = points(experiment, done), [outcome for _, outcome in done]
    missing = [f"Not run: {s.what}: {s.reason}." for o in outcomes for s in o.skipped]
    missing += [f"FAILED: {f.what}: {f.message}." for o in outcomes for f in o.failures]
    texts = _texts(experiment, shown, list(dict.fromkeys(missing)))
    files = {".md": f"{texts['markdown']}\n".encode(), ".tex": f"{texts['latex']}\n".encode()}
    files.update(_figures(experiment, shown))
    rewritten = [point.cell for point in shown if point.percentage("valid") is not None]
    if "examples" in experiment.views and rewritten:
        files[".html"] = examples_page(rewritten, experiment.fpr).encode()
    folder = Settings.of(job).results / "experiments"
    paths = [folder / f"{experiment.name}{suffix}" for suffix in files]
    for path, data in zip(paths, files.values(), strict=True):
        write_atomic(path, data)
    # Someone may be filling in the sheet that is there.
    if (
        "quality" in experiment.views
        and not (sheet := folder / f"{experiment.name}_sheet.csv").exists()
    ):
        ratings.write_sheet([point.cell for point in shown], sheet)
        paths.append(sheet)
    return Report(texts["table"], paths)
