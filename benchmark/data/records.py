"""A file's rows as dictionaries, whatever its format. Texts come through exactly as written."""

import csv
import json
import logging
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import closing, suppress
from dataclasses import dataclass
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

log = logging.getLogger(__name__)
# (where it is, as in "line 7", the row by lower-case column name)
Record = tuple[str, Mapping[str, Any]]
IsHeader = Callable[[list[str]], bool]

MAX_CHARACTERS = 1_000_000
MAX_ROWS = 50_000_000
TOO_MANY_ROWS = f"it has over {MAX_ROWS:,} rows; split it"
_GB = 2
MAX_DOCUMENT_BYTES = _GB * 10**9  # Of what cannot be read row by row.
KNOWN_LABEL = re.compile(
    r"(?:(?P<human>human)|machine|ai|llm)(?:[-_ ](?:written|generated))?|generated"
)
_QUOTE = "put quotes around the whole text, and double each quote inside it"
_HEADER_WITHIN = 20  # Lines of title that may stand above the header.


@dataclass(frozen=True)
class _Reading:
    """What a reader is told of a file."""

    is_header: IsHeader
    encoding: str | None
    label: str | None  # The column that has only a few values, if there is one.


def key(name: object) -> str:
    return str(name).strip().lower()


def distinct(names: Iterable[object], where: str = "it") -> None:
    """Refuse columns that would hide each other."""
    seen = set()
    for name in filter(None, map(key, names)):
        if name in seen:
            raise UserError(f"{where} has two columns named {name}; rename one")
        seen.add(name)


def _plain(value: Any) -> Any:
    """A value of NumPy, pandas or Arrow as Python's own. Each of their gaps is None."""
    for method in "tolist", "to_pylist", "to_list", "as_py":
        if hasattr(value, method):
            value = getattr(value, method)()
            break
    if isinstance(value, float):  # A gap turns a column's whole numbers into floats.
        return None if math.isnan(value) else int(value) if value.is_integer() else value
    return None if type(value).__name__ in ("NAType", "NaTType") else value


def _record(where: str, row: Any) -> Record:
    if not isinstance(row, Mapping):
        raise UserError(f"{where} is not an object with `text` and `label`")
    cells = {key(name): v if type(v) in (str, int) else _plain(v) for name, v in row.items()}
    if len(cells) < len(row):
        distinct(row, where)
    return where, cells


def from_objects(rows: Any, unit: str = "row") -> Iterator[Record]:
    return (_record(f"{unit} {number}", row) for number, row in enumerate(rows, 1))


def _by_index(columns: Mapping[str, Any]) -> bool:
    """Whether each column maps an index to its values, as pandas writes them by default."""
    return all(isinstance(column, Mapping) for column in columns.values())


def from_columns(columns: Mapping[str, Any]) -> Iterator[Record]:
    """Parallel lists, or arrays of any kind. A single value is that of every row."""
    given = {name: _plain(value) for name, value in columns.items()}
    if _by_index(given):
        index = dict.fromkeys(place for column in given.values() for place in column)
        given = {name: [*map(column.get, index)] for name, column in given.items()}
    lists = {
        name: value if isinstance(value, list) else list(value)
        for name, value in given.items()
        if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)
    }
    if len(lengths := {len(value) for value in lists.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(value)}" for name, value in lists.items())
        raise UserError(f"its lists differ in length ({sizes}); they must be parallel")
    rows = (given | {n: v[i] for n, v in lists.items()} for i in range(max(lengths, default=0)))
    return from_objects(rows, "item")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        distinct((name for name, _ in pairs), "an object")
    return members


_JSON = json.JSONDecoder(object_pairs_hook=_object)


def _parse(text: str, line: int | None = None) -> Any:
    try:
        return _JSON.decode(text)
    except UserError as error:
        raise UserError(f"in line {line}, {error}" if line else str(error)) from None
    except json.JSONDecodeError as error:
        raise UserError(f"line {line or error.lineno} is not valid JSON ({error.msg})") from None
    except ValueError:
        raise UserError(f"line {line or 1} has a number of thousands of digits") from None
    except RecursionError:
        raise UserError(f"line {line or 1} is nested too deeply") from None


def _json(path: Path, how: _Reading) -> Iterator[Record]:
    """A JSON document or JSON Lines, under either extension."""
    with opened(path, how.encoding) as stream:
        # A document may be one long line, so the start of the file is read in pieces.
        filled = (line.lstrip() for line in _whole_lines(stream) if not line.isspace())
        if [line[:1] for line in islice(filled, 2)] == ["{", "{"]:
            _count_rows(path, how, lambda stream: filter(str.strip, stream))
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
        # A row of HC3 holds lists, and so may one of M4.
        one_row = "human_answers" in lists or ("human_text" in lists and path.suffix == ".jsonl")
        parallel = (len(lists) > 1 and not one_row) or _by_index(document)
        yield from from_columns(document) if parallel else from_objects([document])
    else:
        yield from from_objects(document if isinstance(document, list) else [document], "item")


def _whole_lines(stream: TextIO) -> Iterator[str]:
    """The lines, up to the first that is too long to be a row."""
    while 0 < len(line := stream.readline(MAX_LINE + 1)) <= MAX_LINE:
        yield line


def _count_rows(path: Path, how: _Reading, rows: Callable[[TextIO], Iterator[object]]) -> None:
    """Refuse too many rows before any is held. Few files have enough line ends to need a count."""
    if line_ends(path, MAX_ROWS) >= MAX_ROWS:
        with opened(path, how.encoding) as stream, suppress(csv.Error):
            if next(islice(rows(stream), MAX_ROWS, None), None) is not None:
                raise UserError(TOO_MANY_ROWS)


def _table(rows: Iterator[tuple[str, list[Any]]], header: list[str]) -> Iterator[Record]:
    distinct(header)
    width = max(i for i, name in enumerate(header) if name) + 1
    for where, cells in rows:
        filled = [i for i, cell in enumerate(cells) if cell is not None and str(cell).strip()]
        if filled and filled[-1] >= width:
            raise UserError(
                f"{where} has more cells than the header; put quotes around a text that holds the "
                "separator"
            )
        # Files that were joined repeat their header.
        if filled and not (key(cells[0]) == header[0] and [*map(key, cells)] == header):
            yield where, dict(zip(header, cells, strict=False))


def _delimited(path: Path, how: _Reading) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))
    with opened(path, how.encoding) as stream:
        first, rest = "", lines(stream)
        for skipped, line in enumerate(islice(rest, _HEADER_WITHIN), 1):
            first = first or line[:200].strip()
            for delimiter in ",;\t|":
                cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
                if how.is_header(header := [*map(key, next(cells, []))]):
                    padded = f"{delimiter} " in line
                    reader = partial(
                        csv.reader, delimiter=delimiter, strict=True, skipinitialspace=padded
                    )
                    _count_rows(path, how, partial(_filled_rows, reader, skipped))
                    label = header.index(how.label) if how.label in header else None
                    rows = _unmerged(_numbered(reader, rest, skipped), delimiter, header, label)
                    yield from _table(rows, header)
                    return
    if first:
        yield "line 1", dict.fromkeys(map(key, re.split(r"[,;\t|]", first)))


def _filled_rows(reader: Any, skipped: int, stream: TextIO) -> Iterator[object]:
    return filter(any, reader(islice(stream, skipped, None)))


def _unmerged(
    rows: Iterator[tuple[str, list[str], list[str]]],
    delimiter: str,
    header: list[str],
    label: int | None,
) -> Iterator[tuple[str, list[Any]]]:
    """Refuse a quoted text if each of its lines is a row: two stray quotes have merged them.

    A line is a row if it has the header's cells, and one of the file's labels. Without labels,
    only tabs are rare enough in a text to tell.
    """
    labels: set[str] = set()
    doubtful: list[tuple[str, set[str]]] = []
    for where, cells, written in rows:
        if label is not None and label < len(cells):
            labels.add(key(cells[label]))
        if len(written) > 1 and (label is not None or delimiter == "\t"):
            parts = [line.split(delimiter) for line in written if line.strip()]
            if len(parts) > 1 and all(len(part) == len(header) for part in parts):
                doubtful.append((where, set() if label is None else {key(p[label]) for p in parts}))
        yield where, cells
    for where, own in doubtful:
        if all(name in labels or KNOWN_LABEL.fullmatch(name) for name in own):
            raise UserError(f"{where} opens a quote that takes in the rows below it; {_QUOTE}")


def _numbered(
    reader: Any, rest: Iterator[str], skipped: int
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each row's place, its cells, and the lines that it was written on."""
    line = skipped + 1
    written: list[str] = []

    def kept(text: str) -> str:
        written.append(text)
        return text

    try:
        for cells in reader(map(kept, rest)):
            yield f"line {line}", cells, written
            line, written = line + len(written), []
    except csv.Error as error:
        if "field limit" in str(error):
            raise UserError(
                f"line {line} has a text of over {MAX_CHARACTERS:,} characters, or an unclosed "
                "quote"
            ) from None
        raise UserError(f"line {line} has a stray or unclosed quote; {_QUOTE}") from None


def _parquet(path: Path, _: _Reading) -> Iterator[Record]:
    try:
        if (
            file := pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20)
        ).metadata.num_rows > MAX_ROWS:
            raise UserError(TOO_MANY_ROWS)
        distinct(file.schema_arrow.names)
        batches = file.iter_batches(256, use_threads=False)
        yield from from_objects(row for batch in batches for row in batch.to_pylist())
    except pa.ArrowException as error:
        raise UserError(f"it is not a Parquet file ({first_line(error)})") from error


def _workbook(path: Path, how: _Reading) -> Iterator[Record]:
    """Every sheet that has a header. A cell that holds a number is read as its digits."""

    def cells(row: Iterable[Any], typed: Iterable[Any]) -> list[str]:
        # Programs store a text that starts with = as a formula, which then has no value.
        pairs = zip(row, typed, strict=True)
        values = (own if c.value is None and c.data_type == "n" else c.value for c, own in pairs)
        return ["" if value is None else unescape(str(value)) for value in values]

    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_DOCUMENT_BYTES:
                raise UserError(f"it unpacks to over {_GB} GB; save it as CSV")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(path, read_only=True)
    except (BadZipFile, KeyError, ValueError) as error:
        raise UserError(f"it is not an xlsx workbook ({first_line(error)})") from error
    with closing(book), closing(formulas):
        unread: dict[str, list[str]] = {}  # Each sheet without a header, and its first row.
        any_read = False
        for sheet, typed in zip(book.worksheets, formulas.worksheets, strict=True):
            sheet.reset_dimensions()  # Some programs state a wrong size, which would drop rows.
            typed.reset_dimensions()
            place = f" of sheet {sheet.title!r}" if len(book.worksheets) > 1 else ""
            read = map(cells, sheet.rows, typed.values, strict=True)
            rows = ((f"row {n}{place}", row) for n, row in enumerate(read, 1))
            first: list[str] = []
            for _, row in islice(rows, _HEADER_WITHIN):
                if how.is_header(header := [*map(key, row)]):
                    yield from _table(
                        ((w, r + [""] * (len(header) - len(r))) for w, r in rows), header
                    )
                    any_read = True
                    break
                first = first or [name for name in header if name]
            else:
                if first or any(any(row) for _, row in rows):
                    unread[sheet.title] = first
        if unread and any_read:
            names = ", ".join(map(repr, unread))
            log.warning("%s: these sheets lack the columns, and are left out: %s", path, names)
        elif unread:
            yield "row 1", dict.fromkeys(next(iter(unread.values())))


def _folder(path: Path, encoding: str | None) -> Iterator[Record]:
    """Text files under human/ and machine/. Two with the same name share a document."""
    classes = [
        part for part in sorted(path.iterdir()) if part.is_dir() and part.name[0] not in "._"
    ]
    if not classes:
        raise UserError("a folder needs human/ and machine/ in it, with a text to a file")
    for part in classes:
        for file in sorted(part.rglob("*", recurse_symlinks=True)):
            name = file.relative_to(part)
            if file.is_dir() or any(step.startswith(".") for step in name.parts):
                continue
            where = str(file.relative_to(path))
            if file.suffix.lower() in (".txt", ".md", ""):
                try:
                    with opened(file, encoding) as stream:
                        text = stream.read(MAX_CHARACTERS + 1)  # Enough to refuse a longer one.
                except UserError as error:
                    raise type(error)(f"{where}: {error}") from error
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


def read(
    path: Path,
    is_header: IsHeader,
    suffix: str | None = None,
    encoding: str | None = None,
    label: str | None = None,
) -> Iterator[Record]:
    """`suffix` is the format, for a file whose name does not have it. `label` is a column."""
    suffix = (suffix or path.suffix).lower()
    if path.is_dir():
        return _folder(path, encoding)
    if not path.is_file():
        raise UserError("there is no such file; check the path")
    if suffix not in _READERS:
        raise UserError(f"its extension is not one of {', '.join(_READERS)}")
    return _READERS[suffix](path, _Reading(is_header, encoding, label))
