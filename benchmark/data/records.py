"""A file's rows as dictionaries, whatever its format. Texts come through exactly as written."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import BadZipFile, ZipFile

lazy import openpyxl
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from openpyxl.utils.escape import unescape

from ..errors import UserError, first_line
from .text_files import MAX_LINE, line_ends, lines, opened

# (where it is, as in "line 7", the row by lower-case column name)
Record = tuple[str, Mapping[str, Any]]
IsHeader = Callable[[list[str]], bool]

MAX_CHARACTERS = 1_000_000
MAX_ROWS = 50_000_000
TOO_MANY_ROWS = f"it has over {MAX_ROWS:,} rows; split it"
_GB = 2
MAX_DOCUMENT_BYTES = _GB * 10**9  # Of what cannot be read row by row.
_HEADER_WITHIN = 20  # Lines of title that may stand above the header.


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
    except ValueError:
        raise UserError(f"line {line or 1} has a number of thousands of digits") from None
    except RecursionError:
        raise UserError(f"line {line or 1} is nested too deeply") from None


def _json(path: Path, _: IsHeader) -> Iterator[Record]:
    """A JSON document or JSON Lines, under either extension."""
    with opened(path) as stream:
        # A document may be one long line, so the start of the file is read in pieces.
        filled = (line.lstrip() for line in _whole_lines(stream) if not line.isspace())
        if [line[:1] for line in islice(filled, 2)] == ["{", "{"]:
            _count_rows(path, lambda stream: filter(str.strip, stream))
            stream.seek(0)
            for number, line in enumerate(lines(stream), 1):
                if not line.isspace():
                    yield _record(f"line {number}", _parse(line, number))
            return
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise UserError(f"it is a JSON document of over {_GB} GB; save it as JSON Lines")
        stream.seek(0)
        document = _parse(stream.read().rstrip() or "[]")
    if isinstance(document, Mapping):
        lists = {key(name) for name, value in document.items() if isinstance(value, list)}
        parallel = len(lists) > 1 and "human_answers" not in lists  # HC3's rows hold lists.
        yield from from_columns(document) if parallel else from_objects([document])
    else:
        yield from from_objects(document if isinstance(document, list) else [document], "item")


def _whole_lines(stream: TextIO) -> Iterator[str]:
    """The lines, up to the first that is too long to be a row."""
    while 0 < len(line := stream.readline(MAX_LINE + 1)) <= MAX_LINE:
        yield line


def _count_rows(path: Path, rows: Callable[[TextIO], Iterator[object]]) -> None:
    """Refuse too many rows before any is held. Few files have enough line ends to need a count."""
    if line_ends(path, MAX_ROWS) >= MAX_ROWS:
        with opened(path) as stream, suppress(csv.Error):
            if next(islice(rows(stream), MAX_ROWS, None), None) is not None:
                raise UserError(TOO_MANY_ROWS)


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
    with opened(path) as stream:
        first, rest = "", lines(stream)
        for skipped, line in enumerate(islice(rest, _HEADER_WITHIN), 1):
            first = first or line[:200].strip()
            for delimiter in ",;\t|":
                cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
                if is_header(header := [*map(key, next(cells, []))]):
                    padded = f"{delimiter} " in line
                    reader = partial(
                        csv.reader, delimiter=delimiter, strict=True, skipinitialspace=padded
                    )
                    _count_rows(path, partial(_filled_rows, reader, skipped))
                    yield from _table(_numbered(reader(rest), skipped), header)
                    return
    if first:
        yield "line 1", dict.fromkeys(map(key, re.split(r"[,;\t|]", first)))


def _filled_rows(reader: Any, skipped: int, stream: TextIO) -> Iterator[object]:
    return filter(any, reader(islice(stream, skipped, None)))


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
    try:
        if (
            file := pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        ).metadata.num_rows > MAX_ROWS:
            raise UserError(TOO_MANY_ROWS)
        batches = file.iter_batches(256, use_threads=False)
        yield from from_objects(row for batch in batches for row in batch.to_pylist())
    except pa.ArrowException as error:
        raise UserError(f"it is not a Parquet file ({first_line(error)})") from error


def _workbook(path: Path, is_header: IsHeader) -> Iterator[Record]:
    """The first sheet that has a header. A cell that holds a number is read as its digits."""

    def cells(row: tuple[Any, ...]) -> list[str]:
        return ["" if value is None else unescape(str(value)) for value in row]

    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_DOCUMENT_BYTES:
                raise UserError(f"it unpacks to over {_GB} GB; save it as CSV")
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
                    with opened(file) as stream:
                        text = stream.read(MAX_CHARACTERS + 1)  # Enough to refuse a longer one.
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


def read(path: Path, is_header: IsHeader, suffix: str | None = None) -> Iterator[Record]:
    """`suffix` is the format, for a file whose name does not have it."""
    suffix = (suffix or path.suffix).lower()
    if path.is_dir():
        return _folder(path)
    if not path.is_file():
        raise UserError("there is no such file; check the path")
    if suffix not in _READERS:
        raise UserError(f"its extension is not one of {', '.join(_READERS)}")
    return _READERS[suffix](path, is_header)
