"""Times the fast paths beside their plain twins, in one run, and checks that they agree.

    python scripts/speed/bench.py SETUP [ROW ...]

    small      the small preset's real models, in float32
    bfloat16   the same, with only the twins in float32
    gpu        `tiny` on a GPU, then random weights shaped as gpt2-xl and Qwen2.5-7B: in the
               default precision, and the scoring rows in bfloat16
    tiny       a check of this script

The last two download nothing, and run from a checkout on torch, transformers and psutil
alone. A twin works one text at a time, so it is timed on the first few texts, which have the
mean length. Replies have a fixed length on both sides, but for a trained mask filler's.
"""

import sys
from pathlib import Path
from types import ModuleType

if __name__ == "__main__":
    root = Path(__file__).resolve().parents[2]
    sys.path[:0] = [str(root / "scripts"), str(root / "tests")]
    # The package's own __init__.py needs Python 3.15, and nothing here needs it.
    sys.modules.setdefault("detectbench", ModuleType("detectbench")).__path__ = [str(root)]

    from detectbench.benchmark.runtime.models import heap

    from speed.rows import Bench
    from speed.setups import ROWS, SETUPS

    if len(sys.argv) < 2 or sys.argv[1] not in SETUPS or not set(sys.argv[2:]) <= set(ROWS):
        sys.exit(f"{__doc__}\nThe rows are {', '.join(ROWS)}.")
    for setup in SETUPS[sys.argv[1]]:
        bench = Bench(setup())
        print(f"\n{bench.setup.describe()}\n")
        print("| Work | Plain, s/text | Ours, s/text | Ratio | |\n|---|--:|--:|--:|---|")
        for row in sys.argv[2:] or bench.setup.rows:
            heap.tuned()(getattr(bench, row))()
