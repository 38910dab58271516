"""One table, as terminal text, Markdown, LaTeX or CSV. Users' text stays text in each."""

import csv
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TextIO

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "–": "--",
    "†": r"\dag{}",
    "λ": r"$\lambda$",
    "±": r"$\pm$",
    "…": r"\ldots{}",
}


@dataclass(frozen=True)
class Best:
    """A value that is shown in bold."""

    text: str
    rest: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Best]]
    names: int = 1  # How many of the first columns hold names, and are set flush left.
    notes: Sequence[str] = field(default_factory=tuple)


def _printable(text: str) -> str:
    return "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in text)


def _escape(text: str, style: str) -> str:
    text = _printable(text)
    if style == "latex":
        return "".join(_LATEX.get(c, c) for c in text)
    if style == "markdown":
        # An underscore inside a word, and brackets that open no link, are text already.
        return re.sub(r"[\\`*|<>&~$]|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])", r"\\\g<0>", text)
    return text


def _cell(value: str | Best, style: str) -> str:
    if isinstance(value, str):
        return _escape(value, style)
    frame = {"latex": r"\textbf{{{}}}", "markdown": "**{}**", "table": "*{}"}[style]
    return frame.format(_escape(value.text, style)) + _escape(value.rest, style)


def _grid(table: Table, style: str) -> list[list[str]]:
    rows = [[_cell(value, style) for value in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [
            text.ljust(w) if i < table.names else text.rjust(w)
            for i, (text, w) in enumerate(zip(row, widths, strict=True))
        ]
        for row in rows
    ]


def render(table: Table, style: str) -> str:
    header, *rows = _grid(table, style)
    title, notes = _escape(table.title, style), [_escape(note, style) for note in table.notes]
    if style == "latex":
        columns = "l" * table.names + "r" * (len(header) - table.names)
        body = [" & ".join(row) + r" \\" for row in (header, *rows)]
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{' '.join([title + '.', *notes])}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", body[0], r"\hline", *body[1:]]
        return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}"])
    if style == "markdown":
        rule = [
            "-" * len(text) if i < table.names else "-" * (len(text) - 1) + ":"
            for i, text in enumerate(header)
        ]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([f"**{title}**", "", *lines, *(["", " ".join(notes)] if notes else [])])
    rule = ["─" * len(text) for text in header]
    return "\n".join([title, *("  ".join(row).rstrip() for row in (header, rule, *rows)), *notes])


def render_sentence(text: str, style: str) -> str:
    """In a terminal, it is wrapped between words."""
    text = _escape(text, style)
    return (
        textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
        if style == "table"
        else text
    )


def render_notes(notes: Sequence[str], style: str) -> str:
    bullet = "% " if style == "latex" else "- "
    return "\n".join(
        bullet + _escape(note, "table" if style == "latex" else style) for note in notes
    )


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A string that a spreadsheet would run as a formula gets a leading apostrophe."""

    def safe(value: Any) -> Any:
        if isinstance(value, bool):
            return str(value).lower()
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula else value

    writer = csv.writer(out)
    writer.writerow(header)
    writer.writerows(map(safe, row) for row in rows)
