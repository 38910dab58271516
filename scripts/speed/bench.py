"""Times the fast paths beside plain and batched baselines in one run, and checks that they agree.

    python scripts/speed/bench.py FORM [ROW ...]

    small      the small preset's real models, in float32
    bfloat16   the same, with only the twins in float32
    limits     random weights, against the CPU's rate of matrix products, in each precision
    gpu        every verb and method against the CPU on tiny models, and then random weights
               shaped as gpt2-xl and Qwen2.5-7B: in the default precision, and scoring in bfloat16
    tiny       a check of this script, on the CPU

The last three download nothing, and run from a checkout on torch, transformers, accelerate and
psutil alone. A row that needs another library is skipped. The exit status is 1 if any row failed.
A twin works one text at a time, so it is timed on the first few texts, which have the mean
length. Replies have a fixed length on both sides, but for a trained mask filler's.
"""

import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[2]
    sys.path[:0] = [str(root / "scripts"), str(root / "tests")]
    # The package's own __init__.py needs Python 3.15, and nothing here needs it.
    sys.modules.setdefault("detectbench", ModuleType("detectbench")).__path__ = [str(root)]

    from speed.tables import FORMS, ROWS, run

    form, *rows = sys.argv[1:] or [None]
    if form not in FORMS or not set(rows) <= set(ROWS):
        sys.exit(f"{__doc__}\nThe rows are {', '.join(ROWS)}.")
    sys.exit(run(FORMS[form], rows))
