"""Stored results, and the reports on them."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

lazy import pandas as pd

from ..benchmark.pipeline.outcome import Failure, Skip
from ..benchmark.report import compare, lead, ratings, rows, tables
from ..benchmark.report.examples import examples_page
from ..benchmark.report.notes import brief_notes, notes
from ..benchmark.report.plot import plot_roc
from ..benchmark.report.render import Table, render, render_notes, render_sentence, write_csv
from ..benchmark.results.cell import Cell
from ..benchmark.results.store import Store
from ..benchmark.storage.files import output, write_atomic
from ..experiments.report import Report
from ..leaderboard.ranking import Standing, rank

_ROWS = {"cells": rows.cell_rows, "scores": rows.score_rows, "texts": rows.text_rows}
# What tells our own plots, as PNG, PDF and SVG, and our page of examples.
_PLOT = re.compile(rb"tEXtComment\0[0-9a-f]{32}|/Creator \(detectbench\)|<dc:title>detectbench<")
_EXAMPLES = re.compile(rb"<title>Texts and their rewrites</title>")


@dataclass(frozen=True, repr=False)
class Results:
    """The cells of a run or of a results folder. `style` is table, markdown or latex."""

    cells: list[Cell]
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    experiments: list[Report] = field(default_factory=list)

    def __repr__(self) -> str:
        failed = [f"FAILED {failure.what}: {failure.message}" for failure in self.failures]
        return "\n".join([self.table(), *failed] if self.cells else failed)

    def summary(self, style: str = "table") -> str:
        """What ends a run: one table, what paired tests show in it, and any warnings."""
        shown = [render(t, style) for t in tables.leading(self.cells, self.fprs[0]) if t.rows]
        said = render_sentence(lead.sentence(self.cells, self.fprs[0]), style)
        return "\n\n".join(
            filter(None, [*shown, said, render_notes(brief_notes(self.cells), style)])
        )

    def table(self, style: str = "table") -> str:
        """The whole report: every table, with its notes."""
        return self._render(tables.tables(self.cells), style)

    def details(self, style: str = "table") -> str:
        """A row per cell and, where there are domains, a row per domain."""
        makers = tables.detail_table, tables.domain_table
        return self._render([make(self.cells, fpr) for fpr in self.fprs for make in makers], style)

    def held_out(self, share: float = 0.5, style: str = "table") -> str:
        """TPR and achieved FPR with thresholds set on a held-out share of the documents."""
        return self._render(
            [tables.held_out_table(self.cells, fpr, share) for fpr in self.fprs], style
        )

    def compare(
        self, group: str, *names: str, fpr: float | None = None, gated: bool = True
    ) -> list[compare.Comparison]:
        """Paired differences between detectors, or between attacks, with Holm's correction."""
        return compare.compare(self.cells, group, names, fpr or self.fprs[0], gated)

    def ranking(self, fpr: float | None = None) -> list[Standing]:
        """Per dataset, the detectors by gated TPR under their worst attack."""
        return rank(self.cells, fpr or self.fprs[0])

    def rows(self, kind: str = "cells") -> Iterator[dict[str, Any]]:
        """A dictionary per item of `kind`: cells, scores or texts."""
        return _ROWS[kind](self.cells)

    def listing(self, kind: str, style: str = "table") -> str:
        """`rows(kind)` as a table."""
        items = list(self.rows(kind))
        body = [[*map(_shown, row.values())] for row in items]
        return render(Table(kind.title(), list(items[0]), body, len(items[0])), style)

    def to_pandas(self, kind: str = "cells") -> Any:
        return pd.DataFrame(self.rows(kind))

    def write_csv(self, out: TextIO, kind: str = "cells") -> None:
        items = self.rows(kind)
        # Cells may differ in their columns. Scores and texts do not, and may be too many to hold.
        head = list(items) if kind == "cells" else [next(items)]
        header = list(dict.fromkeys(name for row in head for name in row))
        write_csv(out, header, ([row.get(name) for name in header] for row in chain(head, items)))

    def csv(self, kind: str = "cells") -> str:
        self.write_csv(out := io.StringIO(), kind)
        return out.getvalue()

    def plot(self, path: str | Path) -> None:
        """Save the ROC curves as PNG, SVG or PDF."""
        plot_roc(self.cells, output(path, _PLOT.search))

    def examples(self, path: str | Path, ids: Sequence[str] = (), count: int = 5) -> None:
        """Save a page of texts beside their rewrites: those in `ids`, or the first `count`."""
        page = examples_page(self.cells, self.fprs[0], ids, count)
        write_atomic(output(path, _EXAMPLES.search), page.encode())

    def rating_sheet(self, path: str | Path, count: int = 100) -> None:
        """Save a blind CSV sheet, on which people rate the texts of `count` documents a dataset."""
        ratings.write_sheet(self.cells, Path(path).expanduser(), count)

    def ratings(self, *sheets: str | Path, style: str = "table") -> str:
        """The mean ratings in the filled sheets, one sheet to a rater."""
        return render(ratings.table(self.cells, [*map(Path, sheets)]), style)

    @property
    def fprs(self) -> list[float]:
        return rows.fprs(self.cells)

    def _render(self, shown: Sequence[Table], style: str) -> str:
        parts = [render(table, style) for table in shown if table.rows]
        return "\n\n".join([*parts, render_notes(notes(self.cells), style)])


def _shown(value: Any) -> str:
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def load(*folders: str | Path) -> Results:
    """Every result in the folders."""
    stores = (Store(Path(folder).expanduser().absolute()) for folder in folders)
    cells = {cell.id: cell for store in stores for cell in store.load()}
    return Results(list(cells.values()))
