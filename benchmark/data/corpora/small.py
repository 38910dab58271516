"""The sample of the standard test part that slow detectors are run on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ...storage.hashes import text_key
from ..dataset import Dataset, Row

_DOCUMENTS = 260
_CORE = 40  # The size of the test part's own sample, which this one holds.
_REWRITES = 35  # The fewest of each attack.
_APART = {"non_native_essays": 60, "polished_non_native": 20, "polished": 20}


def _stratum(row: Row) -> tuple[str, ...]:
    return row.domain, *row.tags.values()


def _shuffled(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: text_key(row.document))


def small(test: Dataset) -> Dataset:
    rows, sizes = _shuffled(test.machine), Counter(map(_stratum, test.machine))
    kept = {row.document for row in test.sample(_CORE, 0).machine}

    def fill(among: Sequence[Row], count: int) -> None:
        """Draw from the stratum that is furthest below its share, until `count` are kept."""
        strata = {row.document: _stratum(row) for row in among}
        taken = Counter(_stratum(row) for row in rows if row.document in kept)
        for _ in range(count - len(kept & strata.keys())):
            left = (document for document in strata if document not in kept)
            chosen = min(left, key=lambda d: (taken[strata[d]] + 0.5) / sizes[strata[d]])
            kept.add(chosen)
            taken[strata[chosen]] += 1

    for attack in sorted({name for row in rows for name in row.rewrites}):
        fill([row for row in rows if attack in row.rewrites], _REWRITES)
    fill(rows, _DOCUMENTS)
    apart = _shuffled(test.apart)
    ids = {
        row.id
        for group, count in _APART.items()
        for row in [row for row in apart if row.domain == group][:count]
    }
    sample = test.where(lambda row: row.document in kept)
    return replace(sample, apart=[row for row in test.apart if row.id in ids])
