"""A file's rows as dictionaries, whatever its format. Texts come through exactly as written."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import charset_normalizer

from ..errors import UserError, first_line

# (where it is, as in "line 7", the row by lower-case column name)
Record = tuple[str, Mapping[str, Any]]
IsHeader = Callable[[list[str]], bool]

MAX_CHARACTERS = 1_000_000
MAX_ROWS = 50_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_WITHIN = 20  # Lines of title that may stand above the header.


def decode(path: Path) -> str:
    # No text is too messy to keep: attacks write look-alike letters and zero-width spaces.
    matches = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    if not matches:
        raise UserError("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    order = ["utf_8", "cp1252", "utf_16"]
    return str(
        min(matches, key=lambda m: (not m.bom, min(map(order.index, m.could_be_from_charset))))
    )


def key(name: object) -> str:
    return str(name).strip().lower()


def _record(where: str, row: Any) -> Record:
    if not isinstance(row, Mapping):
        raise UserError(f"{where} is not an object with `text` and `label`")
    return where, {key(name): value for name, value in row.items()}


def from_objects(rows: Any, unit: str = "row") -> Iterator[Record]:
    return (_record(f"{unit} {number}", row) for number, row in enumerate(rows, 1))


def from_columns(columns: Mapping[str, Any]) -> Iterator[Record]:
    """Parallel lists."""
    lists = {name: value for name, value in columns.items() if isinstance(value, list | tuple)}
    if len(lengths := {len(value) for value in lists.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(value)}" for name, value in lists.items())
        raise UserError(f"its lists differ in length ({sizes}); they must be parallel")
    return from_objects(
        ({n: v[i] for n, v in lists.items()} for i in range(max(lengths, default=0))), "item"
    )


def _parse(text: str, line: int | None = None) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"line {line or error.lineno} is not valid JSON ({error.msg})") from None
    except RecursionError:
        raise UserError(f"line {line or 1} is nested too deeply") from None


def _json(path: Path, _: IsHeader) -> Iterator[Record]:
    """A JSON document or JSON Lines, under either extension."""
    text = decode(path)
    # Only these end a line. `splitlines` would also split a text at U+2028.
    lines = [(n, line) for n, line in enumerate(re.split(r"\r\n|\n|\r", text), 1) if line.strip()]
    if (
        len(lines) > 1
        and lines[0][1].strip().startswith("{")
        and lines[1][1].strip().startswith("{")
    ):
        return (_record(f"line {n}", _parse(line, n)) for n, line in lines)
    document = _parse(text) if lines else []
    if isinstance(document, Mapping):
        lists = {key(name) for name, value in document.items() if isinstance(value, list)}
        parallel = len(lists) > 1 and "human_answers" not in lists  # HC3's rows hold lists.
        return from_columns(document) if parallel else from_objects([document])
    return from_objects(document if isinstance(document, list) else [document], "item")


def _table(rows: Iterator[tuple[str, list[Any]]], header: list[str]) -> Iterator[Record]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UserError(f"it has two columns named {twice[0]}; rename one")
    width = max(i for i, name in enumerate(header) if name) + 1
    for where, cells in rows:
        filled = [i for i, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if filled and filled[-1] >= width:
            raise UserError(
                f"{where} has more cells than the header; put quotes around a text that holds the "
                "separator"
            )
        if filled:
            yield where, dict(zip(header, cells, strict=False))


def _delimited(path: Path, is_header: IsHeader) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))
    stream = io.StringIO(decode(path), newline="")
    for skipped, line in enumerate(islice(stream, _HEADER_WITHIN), 1):
        for delimiter in ",;\t|":
            header = [
                key(cell)
                for cell in next(
                    csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
                )
            ]
            if is_header(header):
                padded = f"{delimiter} " in line
                reader = csv.reader(
                    stream, delimiter=delimiter, strict=True, skipinitialspace=padded
                )
                return _table(_numbered(reader, skipped), header)
    stream.seek(0)
    first = next((line for line in stream if line.strip()), "")
    return iter(
        [("line 1", dict.fromkeys(map(key, re.split(r"[,;\t|]", first[:200]))))] if first else []
    )


def _numbered(reader: Any, skipped: int) -> Iterator[tuple[str, list[Any]]]:
    line = skipped + 1
    try:
        for cells in reader:
            yield f"line {line}", cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"line {line} has a text of over {MAX_CHARACTERS:,} characters, or an unclosed "
                "quote"
            ) from None
        raise UserError(
            f"line {line} has a stray or unclosed quote; double each quote inside a quoted text"
        ) from None


def _parquet(path: Path, _: IsHeader) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        yield from from_objects(
            row for batch in pq.ParquetFile(path).iter_batches() for row in batch.to_pylist()
        )
    except pa.ArrowException as error:
        raise UserError(f"it is not a Parquet file ({first_line(error)})") from error


def _workbook(path: Path, is_header: IsHeader) -> Iterator[Record]:
    """The first sheet that has a header. A cell that holds a number is read as its digits."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    def cells(row: tuple[Any, ...]) -> list[str]:
        return ["" if value is None else unescape(str(value)) for value in row]

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"it is not an xlsx workbook ({first_line(error)})") from error
    with closing(book):
        first: list[str] = []
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs state a wrong size, which would drop rows.
            rows = ((f"row {n}", cells(row)) for n, row in enumerate(sheet.values, 1))
            for _, row in islice(rows, _HEADER_WITHIN):
                if is_header(header := [*map(key, row)]):
                    yield from _table(
                        ((w, r + [""] * (len(header) - len(r))) for w, r in rows), header
                    )
                    return
                first = first or [name for name in header if name]
        yield from [("row 1", dict.fromkeys(first))] if first else []


def _folder(path: Path) -> Iterator[Record]:
    """Text files under human/ and machine/. Two with the same name share a document."""
    classes = [
        part for part in sorted(path.iterdir()) if part.is_dir() and part.name[0] not in "._"
    ]
    if not classes:
        raise UserError("a folder needs human/ and machine/ in it, with a text to a file")
    for part in classes:
        for file in sorted(part.rglob("*")):
            name = file.relative_to(part)
            if file.is_dir() or any(step.startswith(".") for step in name.parts):
                continue
            where = str(file.relative_to(path))
            if file.suffix.lower() in (".txt", ".md", ""):
                try:
                    text = decode(file)
                except UserError as error:
                    raise UserError(f"{where}: {error}") from error
                yield (
                    where,
                    {"text": text, "label": part.name, "id": name.with_suffix("").as_posix()},
                )
            elif key(file.name) not in ("thumbs.db", "desktop.ini"):
                raise UserError(f"{where} is not a .txt or .md file; convert it, or move it out")


_READERS = {
    ".csv": _delimited,
    ".tsv": _delimited,
    ".txt": _delimited,
    ".json": _json,
    ".jsonl": _json,
    ".ndjson": _json,
    ".parquet": _parquet,
    ".xlsx": _workbook,
}


def read(path: Path, is_header: IsHeader) -> Iterator[Record]:
    if path.is_dir():
        return _folder(path)
    if not path.is_file():
        raise UserError("there is no such file; check the path")
    if path.suffix.lower() not in _READERS:
        raise UserError(f"its extension is not one of {', '.join(_READERS)}")
    return _READERS[path.suffix.lower()](path, is_header)
