"""A text file as a stream, in whichever encoding it was saved."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

import charset_normalizer

from ..errors import UserError

MAX_LINE = 64_000_000  # Characters.
_ENCODINGS = ["utf_8", "cp1252", "utf_16"]  # Without a byte-order mark, the first that fits.
_BLOCK = 1 << 20
_NOT_TEXT = "it is not text in one of UTF-8, UTF-16 and Windows-1252; save it as UTF-8"


def _sample(path: Path) -> bytes:
    """The first block that is not plain ASCII, which is what tells the encodings apart."""
    with path.open("rb") as file:
        first = block = file.read(_BLOCK)
        while block and block.isascii() and b"\0" not in block:
            block = file.read(_BLOCK)
        sample = bytearray(block or first)
        while not sample[-2:].isascii() and (more := file.read(2)):  # No character is cut in two.
            sample += more
        return bytes(sample)


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """Line ends come through as they are, and only \\n, \\r and \\r\\n end a line."""
    # No text is too messy to keep: attacks write look-alike letters and zero-width spaces.
    matches = charset_normalizer.from_bytes(
        _sample(path), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    fits = [(not m.bom, _ENCODINGS.index(e)) for m in matches for e in m.could_be_from_charset]
    if not fits:
        raise UserError(_NOT_TEXT)
    encoding = _ENCODINGS[min(fits)[1]].replace("utf_8", "utf_8_sig")
    try:
        with path.open(encoding=encoding, newline="") as stream:
            yield stream
    except UnicodeError:
        raise UserError(_NOT_TEXT) from None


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
