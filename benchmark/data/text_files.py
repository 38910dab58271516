"""A text file as a stream, in whichever encoding it was saved."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

import charset_normalizer

from ..errors import UserError

MAX_LINE = 64_000_000  # Characters.
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_32"]  # The last two need a byte-order mark.
_BLOCK = 1 << 20
_UNDECODED = re.compile(r"[\udc80-\udcff]")
# Almost any bytes are valid Windows-1252. This is how those of other encodings look in it.
_GARBLED = re.compile(
    r"""[\udc80-\udcff]
      | [ÂÃ][^\x00-\x7fÀ-ÿ] | â€ | ðŸ | ï»¿                       # UTF-8
      | [a-z][À-ÖØ-ÞŠŒŽŸ] | (?<!\S)[ÑÒÓÔÕ](?:\s|[A-Z][a-z])       # Mac Roman
      | [ÐÝÞðýþ] | ì[a-z] | [^\W\d][ƒ†‡ˆ‰˜¡-¨¬¯±³¶¸-º¼-¿÷][^\W\d]  # Another Latin alphabet
      | (?=(.)(?!\1)(.)(?!\1|\2))[‚ƒ¡-ª¬-º¼-ÿ]{4}                 # Another script
    """,
    re.VERBOSE,
)


class EncodingError(UserError):
    """A file is not in the encoding that it was read in."""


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


def _encoding(path: Path, named: str | None) -> str:
    """That of a byte-order mark, or else the named one, UTF-8 or Windows-1252."""
    # No text is too messy to keep: attacks write look-alike letters and zero-width spaces.
    sample = _sample(path)
    matches = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
    )
    if marked := [match.encoding for match in matches if match.bom]:
        return marked[0]
    if named:
        return named
    if b"\0" in sample[:4] or 4 * sample.count(0) > len(sample):
        raise EncodingError("it is UTF-16 without a byte-order mark, or not text; save it as UTF-8")
    if any("utf_8" in match.could_be_from_charset for match in matches):
        return "utf_8"
    error = _not_in(path, "utf-8")
    garbled = (_GARBLED.search(line) for _, line in _beyond_ascii(path, "cp1252"))
    if not isinstance(error, EncodingError) or any(garbled):
        raise error
    return "cp1252"


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Line ends come through as they are, and only \\n, \\r and \\r\\n end a line."""
    encoding = codecs.lookup(_encoding(path, encoding)).name
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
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
