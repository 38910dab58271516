"""What a dtype does to an attack's time, and to the share of its rewrites that are valid.

python scripts/speed/paraphraser.py float32,bfloat16 attack=copa limit=48
"""

import csv
import io
import sys
import tempfile
from collections import Counter

from scipy.stats import binomtest

import detectbench


def main(dtypes, *overrides):
    print("| dtype | s/text | Ratio | Valid | 95% interval | Gained | Lost | Why invalid |")
    print("|---|--:|--:|--:|--:|--:|--:|---|")
    first = None
    for dtype in dtypes.split(","):
        with tempfile.TemporaryDirectory() as folder:
            folders = (f"{key}_dir={folder}/{key}" for key in ("cache", "results"))
            words = "detector=newlines", *overrides, *folders, f"dtype={dtype}"
            (cell,) = (results := detectbench.run(*words, progress=False)).cells
            faults = [row["invalid"] for row in csv.DictReader(io.StringIO(results.csv("texts")))]
        seconds, valid = cell.summary.quality.seconds_per_text, [not fault for fault in faults]
        first = first or (seconds, valid)
        changes = Counter(new - old for old, new in zip(first[1], valid, strict=True))
        low, high = binomtest(sum(valid), len(valid)).proportion_ci(method="wilson")
        why = ", ".join(f"{n} {fault}" for fault, n in Counter(faults).most_common() if fault)
        print(
            f"| {dtype} | {seconds:.1f} | {first[0] / seconds:.2f}× | {sum(valid)} of {len(valid)} "
            f"| {low:.0%}–{high:.0%} | {changes[1]} | {changes[-1]} | {why} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[2:] else sys.exit(__doc__)
