"""Reads the scores that a detector gave elsewhere, in whichever common shape they have."""

import json
import math
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..benchmark.data import records
from ..benchmark.errors import UserError, first_line
from .submission import MAX_BYTES

_COLUMNS = {"id", "score"}
_WANTED = (
    'give [{"id": "…", "score": 1.7}, …], the same as JSON Lines, {"ID": 1.7, …}, or a table with '
    "the columns id and score"
)
_BLANK = ("", "na", "n/a", "none", "null")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(whole := dict(pairs)) < len(pairs):
        raise UserError(f"it repeats the key {Counter(k for k, _ in pairs).most_common()[0][0]!r}")
    return whole


def _shape(value: Any) -> str:
    if isinstance(value, dict):
        return f"the fields {', '.join(repr(key[:40]) for key in [*value][:5]) or 'of none'}"
    return "a list" if isinstance(value, list) else f"the value {str(value)[:40]!r}"


def _rows(document: Any) -> list[Any]:
    """Those of a list, of parallel lists or of scores by id, bare or under a key."""
    if isinstance(document, list):
        return document
    if isinstance(document, dict):
        inner = {records.key(k): v for k, v in document.items() if isinstance(v, list | dict)}
        if not inner and "score" not in document:
            return [{"id": key, "score": score} for key, score in document.items()]
        if all(isinstance(inner.get(name), list) for name in _COLUMNS):
            return [dict(row) for _, row in records.from_columns(inner)]
        named = inner.keys() & {"predictions", "scores"} or inner.keys()
        if len(named) == 1:
            return _rows(inner[min(named)])
    raise UserError(f"it has {_shape(document)}; {_WANTED}")


def _score(value: Any) -> Any:
    """A table's cell is text. What is no number stays as it is, for the entry's check to name."""
    if isinstance(value, str):
        with suppress(ValueError):
            value = math.nan if records.key(value) in _BLANK else float(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def read(path: Path) -> list[dict[str, Any]]:
    """An entry's `scores`. NaN and an empty cell are null, which marks an unscorable text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"it is over {MAX_BYTES >> 20} MB; keep only `id` and `score`")
        try:
            document = json.loads(path.read_bytes(), object_pairs_hook=_object)
        except ValueError:
            rows = [(where, dict(row)) for where, row in records.read(path, _COLUMNS.issubset)]
        else:
            rows = [(f"item {n}", row) for n, row in enumerate(_rows(document), 1)]
        scores = []
        for where, row in rows:
            cells = {records.key(k): v for k, v in row.items()} if isinstance(row, dict) else {}
            if not cells.keys() >= _COLUMNS:
                raise UserError(f"{where} has {_shape(row)}; {_WANTED}")
            scores.append({"id": cells["id"], "score": _score(cells["score"])})
    except (UserError, OSError, RecursionError) as error:
        raise UserError(f"{path}: {first_line(error)}") from error
    return scores
