"""The two files that RAID's leaderboard takes (Dugan et al., 2024)."""

import json
import logging
import math
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..benchmark.data import records
from ..benchmark.errors import UserError, first_line
from ..benchmark.plugins.calls import Scored
from ..benchmark.storage.files import output, write_atomic

log = logging.getLogger(__name__)
_COLUMNS = {"id", "generation"}
_FPR = 0.05  # At which RAID sets its thresholds.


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


def _is_metadata(data: bytes) -> bool:
    metadata = json.loads(data)
    ours = [*metadata][:3] == ["date_released", "detector_name", "contact_info"]
    return ours and json.dumps(metadata, indent=1).encode() == data


def outputs(out: Path, *inputs: Any) -> tuple[Path, Path]:
    """The paths of the two files. Predictions are ours only if our metadata is beside them."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file; name a folder for RAID's two files")
    metadata = output(out / "metadata.json", _is_metadata, inputs)

    def ours(data: bytes) -> bool:
        return metadata.exists() and all([*row] == ["id", "score"] for row in json.loads(data))

    return output(out / "predictions.json", ours, inputs), metadata


def _ranks(scored: Sequence[Scored]) -> list[float]:
    """The scores in their order, spaced evenly from 0 to 1.

    RAID looks for a threshold in 50 steps of at most 0.5, and so misses it on a wider scale.
    """
    values = [s.score for s in scored if s.score is not None]
    if not values:
        raise UserError(f"the detector scored no text: {scored[0].reason}")
    if min(values) == max(values):
        raise UserError(
            f"the detector gave every text the score {values[0]:g}, on which RAID can set no "
            "threshold; try it with `detectbench check`"
        )
    every = [-math.inf if s.score is None else s.score for s in scored]
    _, ranks, counts = np.unique(every, return_inverse=True, return_counts=True)
    if (tied := counts.max()) > max(1, _FPR * len(scored)):
        log.warning(
            "%d of %d texts tie, so RAID may find no threshold at 5%% FPR; give a score that is "
            "not rounded or clamped, such as a logit",
            tied,
            len(scored),
        )
    return list((ranks / (len(counts) - 1)).tolist())


def write(
    out: Path,
    ids: Sequence[str],
    scored: Sequence[Scored],
    name: str,
    contact: str,
    links: Mapping[str, str],
) -> None:
    rows = [{"id": key, "score": rank} for key, rank in zip(ids, _ranks(scored), strict=True)]
    metadata: dict[str, Any] = {
        "date_released": f"{datetime.now(UTC):%Y-%m-%d}",
        "detector_name": name,
        "contact_info": contact,
        **links,
    }
    if unscorable := sum(s.score is None for s in scored):  # RAID needs a number for every text.
        log.warning("%d texts could not be scored, and are given the lowest score", unscorable)
        metadata["additional_metadata"] = {"unscorable_texts_given_the_lowest_score": unscorable}
    predictions, described = outputs(out)
    write_atomic(described, json.dumps(metadata, indent=1).encode())
    write_atomic(predictions, json.dumps(rows).encode())
