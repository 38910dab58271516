"""A page that shows texts beside their rewrites, with the changes marked and the scores."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from typing import Any

lazy import jinja2

from ..errors import UserError
from ..metrics.measures import percent
from ..metrics.rates import threshold
from ..results.cell import Cell
from ..text import look_alikes
from .labels import Labelled, label, on_machine_texts

Piece = tuple[str, str]  # (same, changed or hidden, text)


def changes(original: str, rewrite: str) -> tuple[list[Piece], list[Piece]]:
    """Both texts in pieces, word by word. Changes that cannot be seen are made visible."""
    a, b = (re.findall(r"\s+|\S+", text) for text in (original, rewrite))
    sides: tuple[list[Piece], list[Piece]] = [], []
    for tag, *ends in SequenceMatcher(str.isspace, a, b, autojunk=False).get_opcodes():
        for side, text in zip(
            sides, ("".join(a[ends[0] : ends[1]]), "".join(b[ends[2] : ends[3]])), strict=True
        ):
            side.extend([("same", text)] if tag == "equal" else _reveal(text))
    return sides


def _reveal(text: str) -> list[Piece]:
    pieces: list[Piece] = []
    for c in text:
        invisible = unicodedata.category(c) == "Cf"
        kind = "hidden" if invisible or c in look_alikes() else "changed"
        shown = "·" if invisible else "↵\n" if c == "\n" else c
        if pieces and pieces[-1][0] == kind:
            pieces[-1] = kind, pieces[-1][1] + shown
        else:
            pieces.append((kind, shown))
    return pieces


def _examples(
    items: Sequence[Labelled], ids: Sequence[str], count: int, fpr: float
) -> list[dict[str, Any]]:
    first = items[0].cell
    tables = [item.cell.machine_scores() for item in items]
    cuts = [threshold(item.cell.samples.raw.human, fpr) for item in items]
    names = tables[0]["id"].to_pylist()
    originals, rewrites = first.texts("original"), first.texts("attacked")
    examples = []
    for at in (
        [i for i, name in enumerate(names) if name in ids] if ids else range(min(count, len(names)))
    ):
        rows = [table.slice(at, 1).to_pylist()[0] for table in tables]
        scores = [
            (item.detector, cut, row["original_score"], row["score"])
            for item, cut, row in zip(items, cuts, rows, strict=True)
        ]
        examples.append(
            {**rows[0], "sides": changes(originals[at], rewrites[at]), "scores": scores}
        )
    return examples


def examples_page(
    cells: Sequence[Cell], fpr: float, ids: Sequence[str] = (), count: int = 5
) -> str:
    groups: dict[tuple[str, str], list[Labelled]] = {}
    for item in label(on_machine_texts(cells)):
        if item.cell.summary.quality.unchanged < 1:
            groups.setdefault((item.dataset, item.attack), []).append(item)
    each = ((*key, _examples(items, ids, count, fpr)) for key, items in groups.items())
    sections = [section for section in each if section[-1]]
    if not sections:
        raise UserError(
            "the results have no rewrite"
            + (f" with the id {ids[0]}" if ids else "; run an attack first")
        )
    template = files(__package__).joinpath("examples.html").read_text(encoding="utf-8")
    page = jinja2.Environment(autoescape=True).from_string(template)
    return page.render(sections=sections, fpr=percent(fpr))
