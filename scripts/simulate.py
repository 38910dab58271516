"""Simulations with known truth, of the intervals and the paired comparison.

`python scripts/simulate.py` prints the tables of docs/metrics.md.
"""

from itertools import combinations, product

import numpy as np
from scipy import stats

from detectbench.benchmark.metrics.intervals import difference, estimate, holm, interval
from detectbench.benchmark.metrics.rates import Sample

CASES = list(product((150, 1000), (0.01, 0.05), (0.1, 0.5, 0.99)))
# The machine scores' distribution, before it is shifted. The human scores are standard normal.
SHAPES = {"normal": stats.norm(), "wide": stats.norm(0, 2), "narrow": stats.norm(0, 0.5)}


def coverage(n, fpr, tpr, runs, shape="normal"):
    """The share of intervals that hold the truth, and their mean width over the least possible.

    The least is the central 95% range of the estimate itself, which no real interval can know.
    """
    rng, machine = np.random.default_rng([n, int(1000 * fpr), int(100 * tpr)]), SHAPES[shape]
    shift = stats.norm.isf(fpr) - machine.isf(tpr)
    found = []
    for _ in range(runs):
        sample = Sample.of(rng.normal(size=n), shift + machine.rvs(n, rng), paired=True)
        value, draws = estimate(sample, fpr)
        found.append((value, *interval(draws, value)))
    values, low, high = np.array(found).T
    spread = np.ptp(np.quantile(values, [0.025, 0.975]))
    return np.mean((low <= tpr) & (tpr <= high)), np.mean(high - low) / spread


def findings(n, fpr, runs, gap=0.0, correlation=0.5, detectors=2, shift=2):
    """How often any difference is called among detectors, of which the first is `gap` better."""
    rng, called = np.random.default_rng([n, int(1000 * fpr), detectors]), 0
    for _ in range(runs):
        shared, own = rng.normal(size=(2, n)), rng.normal(size=(detectors, 2, n))
        scores = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own
        scores[0, 1] += gap
        found = [estimate(Sample.of(h, m + shift, paired=True), fpr) for h, m in scores]
        called += min(holm([difference(a, b).p for a, b in combinations(found, 2)])) < 0.05
    return called / runs


if __name__ == "__main__":
    print("| Texts a class | FPR | TPR | Coverage | Width | Coverage, wide | Coverage, narrow |")
    for case in CASES:
        covered, width = coverage(*case, 1000)
        others = " | ".join(f"{coverage(*case, 400, shape)[0]:.1%}" for shape in ("wide", "narrow"))
        print("| {:,} | {:.0%} | {} |".format(*case), f"{covered:.1%} | {width:.2f} | {others} |")
    print("\n| Texts a class | FPR | Two equal | r=0.95 | Near 100% | Four equal | One better |")
    for n, fpr in product((150, 1000), (0.01, 0.05)):
        options = {}, {"correlation": 0.95}, {"shift": 4.5}, {"detectors": 4}, {"gap": 0.7}
        print(f"| {n:,} | {fpr:.0%} |", *(f"{findings(n, fpr, 300, **o):.1%} |" for o in options))
