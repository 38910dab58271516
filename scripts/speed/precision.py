"""What bfloat16 does to scores and to TPR, beside float32 on the same texts.

python scripts/speed/precision.py dataset=xsum attack=[none,copa_published] detector=logrank
"""

import sys

import numpy as np
from scipy.stats import spearmanr

import detectbench


def main(*overrides):
    full, half = (
        {
            tuple(map(cell.name, ("detector", "dataset", "attack"))): cell
            for cell in detectbench.run(*overrides, f"dtype={dtype}").cells
        }
        for dtype in ("float32", "bfloat16")
    )
    print("| Detector | Dataset | Attack | RMS change | Largest | Rank correlation |", end="")
    print(" TPR at 5% | TPR at 1% | AUROC |\n|---|---|---|--:|--:|--:|--:|--:|--:|")
    for key, cell in full.items():
        a, b = (np.r_[c.samples.raw.human, c.samples.raw.machine] for c in (cell, half[key]))
        change = (b - a) / cell.samples.raw.human.std()  # In the human scores' deviations.
        figures = [f"{np.sqrt(np.mean(change**2)):.3f}", f"{np.abs(change).max():.3f}"]
        figures.append(f"{spearmanr(a, b).statistic:.4f}")
        for name in "tpr_at_5", "tpr_at_1", "auroc":
            figures.append(" → ".join(f"{100 * c.metrics[name]:.1f}" for c in (cell, half[key])))
        print(f"| {' | '.join([*key, *figures])} |")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
