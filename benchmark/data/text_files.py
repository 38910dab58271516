"""A text file as a stream, with errors that name the line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from ..errors import UserError

MAX_LINE = 64_000_000  # Characters.
_BLOCK = 1 << 20
_UNDECODED = re.compile(r"[\udc80-\udcff]")


class EncodingError(UserError):
    """A file is not in the encoding that it was read in."""


def _beyond_ascii(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """The lines that are not plain ASCII. Bytes that do not decode stand as surrogates."""
    with path.open(encoding=encoding, errors="surrogateescape", newline="") as stream:
        yield from ((n, line) for n, line in enumerate(lines(stream), 1) if not line.isascii())


def _not_in(path: Path, encoding: str) -> UserError:
    """The error names the first line that does not decode. If most do, the encoding is right."""
    first = balance = 0
    with suppress(UnicodeError):  # UTF-16 has faults that cannot be escaped.
        for number, line in _beyond_ascii(path, encoding):
            faulty = bool(_UNDECODED.search(line))
            first, balance = first or number * faulty, balance + (-1 if faulty else 1)
    name = encoding.removesuffix("-sig").upper()
    if first and balance >= 0:
        return UserError(
            f"line {first} has a character that is not {name}, unlike other lines; type it again"
        )
    where = f"line {first}" if first else "it"
    return EncodingError(f"{where} is not {name} text; save the file as UTF-8")


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """UTF-16 and UTF-32 show in a file's first bytes. Any other encoding but UTF-8 must be named.

    Line ends come through as they are, and only \\n, \\r and \\r\\n end a line.
    """
    with path.open("rb") as file:
        shown = json.detect_encoding(file.read(4))
    encoding = (encoding or shown) if shown == "utf-8" else shown
    try:
        with path.open(encoding=encoding, newline="") as stream:
            yield stream
    except UnicodeError:
        raise _not_in(path, encoding) from None


def lines(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise UserError(f"line {number} has over {MAX_LINE:,} characters")
        yield line


def line_ends(path: Path, enough: int) -> int:
    """The number of line feeds. It is 0 if there cannot be `enough`, or a line is too long."""
    if path.stat().st_size < 2 * enough:
        return 0
    count = unbroken = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            count += (ends := block.count(b"\n"))
            if (unbroken := 0 if ends else unbroken + _BLOCK) > 4 * MAX_LINE:
                return 0
    return count
