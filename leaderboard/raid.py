"""The two files that RAID's leaderboard takes (Dugan et al., 2024)."""

import json
import logging
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..benchmark.data import records
from ..benchmark.errors import UserError, first_line
from ..benchmark.plugins.calls import Scored
from ..benchmark.storage.files import write_atomic

log = logging.getLogger(__name__)
_COLUMNS = {"id", "generation"}


def read(path: Path) -> dict[str, str]:
    """The texts of RAID's test file, by id."""
    texts: dict[str, str] = {}
    try:
        for where, row in records.read(path, _COLUMNS.issubset):
            if row.get("id") is None or not isinstance(row.get("generation"), str):
                raise UserError(f"{where} lacks `id` or `generation`, which RAID's files have")
            if str(row["id"]) in texts:
                raise UserError(f"{where} repeats the id {row['id']!r}")
            texts[str(row["id"])] = row["generation"]
        if not texts:
            raise UserError("it has no rows")
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {first_line(error)}") from error
    return texts


def write(
    out: Path,
    ids: Sequence[str],
    scored: Sequence[Scored],
    name: str,
    contact: str,
    links: Mapping[str, str],
) -> None:
    values = [s.score for s in scored if s.score is not None]
    if not values:
        raise UserError(f"the detector scored no text: {scored[0].reason}")
    metadata: dict[str, Any] = {
        "date_released": f"{datetime.now(UTC):%Y-%m-%d}",
        "detector_name": name,
        "contact_info": contact,
        **links,
    }
    if unscorable := len(scored) - len(values):  # RAID needs a number for every text.
        log.warning("%d texts could not be scored, and are given the lowest score", unscorable)
        metadata["additional_metadata"] = {"unscorable_texts_given_the_lowest_score": unscorable}
    lowest = min(values)
    rows = [
        {"id": key, "score": lowest if s.score is None else s.score}
        for key, s in zip(ids, scored, strict=True)
    ]
    write_atomic(out / "predictions.json", json.dumps(rows).encode())
    write_atomic(out / "metadata.json", json.dumps(metadata, indent=1).encode())
