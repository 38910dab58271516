"""The uncertainty of a TPR at a fixed FPR, and of the difference between two of them.

Each draw gives every source document a random weight (a Bayesian bootstrap), which gives each
human score a plausible true FPR and TPR. The draw is the TPR where that curve crosses the target.
So the threshold's uncertainty is counted, and two samples of the same documents are paired.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .rates import Floats, Ints, Sample, rates

DRAWS = 2000
LEVEL = 0.05
_MOST_GROUPS = 512  # Beyond this, documents are dealt into groups that are weighted as wholes.
_MOST_RANKS = 48
_MOST_KEPT = 1024
_SIDES: tuple[Literal["right", "left"], ...] = "right", "left"
# SciPy has these too, but importing it takes longer than a report.
_normal = np.vectorize(NormalDist().cdf, [float])
_inverse = np.vectorize(NormalDist().inv_cdf, [float])


def _probit(p: ArrayLike) -> Any:
    return _inverse(np.clip(p, 1e-300, 1 - 1e-16))


@lru_cache(maxsize=4)
def _weights(documents: int) -> tuple[Floats, Ints, Floats]:
    """Weights `[groups, draws]`, each document's group, and one more weight per draw."""
    rng = np.random.default_rng(0)
    groups = min(documents, _MOST_GROUPS)
    group = rng.permutation(documents) % groups
    weights = rng.standard_exponential((DRAWS, groups + 1))
    return np.ascontiguousarray(weights[:, 1:].T), group, weights[:, :1].copy()


@lru_cache(maxsize=8)
def _priors(ranking: int) -> Floats:
    """Per draw: half a hit, half a miss, and the slope of the curve past the data.

    They are drawn afresh for each ranking of the texts. If two detectors shared them, one that
    caught a single text more would be ahead in every draw.
    """
    rng = np.random.default_rng(ranking)
    return rng.gamma([[0.5], [0.5], [4.0]], [[1.0], [1.0], [0.3]], size=(3, DRAWS))


def _ranks(humans: int, fpr: float) -> Ints:
    """The human ranks at which the curve is drawn: densely near the target, sparsely elsewhere."""
    centre, spread = humans * fpr, 4 * np.sqrt(humans * fpr) + 4
    near = np.linspace(centre - spread, centre + spread, _MOST_RANKS)
    ranks = np.concatenate([near, np.geomspace(1, humans, _MOST_RANKS // 2)])
    return np.unique(np.clip(np.rint(ranks), 1, humans).astype(np.int64))


def _weighted_shares(weights: Floats, groups: Ints, first: Ints, steps: int) -> Floats:
    """`[draws, steps + 1]`: the weight of the texts that count from each step on, and of all."""
    places = groups * (steps + 1) + first.clip(0, steps)
    counts = np.bincount(places, minlength=len(weights) * (steps + 1)).reshape(-1, steps + 1)
    present = np.flatnonzero(counts.any(1))
    if 2 * len(present) < len(weights):  # As in one domain, or under an attack on a few documents.
        counts, weights = counts[present], weights[present]
    return np.asarray(counts.cumsum(1).T.astype(float) @ weights).T


def _kept[T](function: Callable[..., T]) -> Callable[..., T]:
    """Remember a function's latest results by a hash of its arguments, which may be large."""
    results: dict[bytes, T] = {}

    def recall(*arguments: Any) -> T:
        plain = [astuple(a) if isinstance(a, Sample) else a for a in arguments]
        key = hashlib.sha256(pickle.dumps(plain)).digest()
        if key not in results:
            if len(results) == _MOST_KEPT:
                del results[next(iter(results))]
            results[key] = function(*arguments)
        return results[key]

    return recall


@_kept
def _crossing(documents: int, ranked: Ints, fpr: float) -> tuple[Ints, Floats, Floats]:
    """Per draw: how many of `_ranks` have an FPR within `fpr`, and the FPRs on either side.

    `ranked` has the human texts' documents, from the highest score down. Attacks share this.
    """
    (weights, group, unseen), ranks = _weights(documents), _ranks(len(ranked), fpr)
    # One more human below all the others makes the r-th FPR a Beta(r, n - r + 1), as it is.
    first = np.searchsorted(ranks, np.arange(1, len(ranked) + 1))
    human = _weighted_shares(weights, group[ranked], first, len(ranks))
    fprs = human[:, :-1] / (human[:, -1:] + unseen)
    passed, draws = (fprs <= fpr).sum(1), np.arange(DRAWS)
    sides = np.maximum(passed - 1, 0), np.minimum(passed, len(ranks) - 1)
    return passed, fprs[draws, sides[0]], fprs[draws, sides[1]]


@_kept
def tpr_draws(sample: Sample, fpr: float) -> Floats:
    """Plausible values of the true TPR at the true FPR `fpr`. Metrics and tables share them."""
    (weights, group, _), order = _weights(sample.documents), sample.human_order
    cuts = sample.human[order[_ranks(len(order), fpr) - 1]]
    ranking = order.tobytes() + np.searchsorted(-cuts, -sample.machine).tobytes()
    hit, miss, slope = _priors(zlib.crc32(ranking))
    passed, low_fpr, high_fpr = _crossing(sample.documents, sample.human_documents[order], fpr)

    above, at = np.minimum(passed, len(cuts) - 1), np.maximum(passed - 1, 0)
    start, groups = int(at.min()), group[sample.machine_documents]
    count = int(above.max()) - start + 1  # Only the steps that some draw needs are worked out.
    right, left = (np.searchsorted(-cuts, -sample.machine, side) - start for side in _SIDES)
    over = _weighted_shares(weights, groups, right, count)
    reaching = over if (left == right).all() else _weighted_shares(weights, groups, left, count)

    def tprs(machine: Floats, steps: Ints) -> Floats:
        """Each draw's TPR at its own step."""
        # Half a hit and half a miss (Jeffreys' prior) keep rates of 0 and 1 from collapsing.
        hits = machine[np.arange(DRAWS), steps - start] + hit
        return np.asarray(hits / (machine[:, -1] + (hit + miss)))

    high = tprs(over, above)  # Of scores above the cut.
    low = np.minimum(tprs(reaching, at), high)  # Of those at it, too.
    between = low + (high - low) * (fpr - low_fpr) / np.maximum(high_fpr - low_fpr, 1e-12)
    # If even the top human score lies past the target, the data say nothing of the curve there.
    # It is continued as a binormal curve whose slope is itself uncertain, but near 1.
    draws, past = np.clip(between, low, high), passed == 0
    draws[past] = _normal(
        _probit(high[past]) + slope[past] * (_probit(fpr) - _probit(high_fpr[past]))
    )
    draws.flags.writeable = False
    return np.asarray(draws)


def interval(draws: Floats, estimate: float) -> tuple[float, float]:
    """The central 95% of the draws, widened if need be to hold the estimate."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return min(float(low), estimate), max(float(high), estimate)


@dataclass(frozen=True)
class Difference:
    """One TPR minus another, its 95% interval, and the two-sided p-value of no difference."""

    estimate: float
    low: float
    high: float
    p: float


def _p_values(estimates: Floats, draws: Floats) -> Floats:
    """For each difference, with a row of draws, the two-sided p-value of there being none."""
    against = (draws * np.sign(estimates)[:, None] <= 0).sum(1)
    p = 2 * (against + 1) / (draws.shape[1] + 1)
    # Past the draws' resolution, the normal tail is taken.
    tail = 2 * _normal(-np.abs(draws.mean(1)) / np.maximum(draws.std(1), 1e-12))
    return np.asarray(np.where(against < 5, np.minimum(p, tail), p).clip(max=1))


def difference(first: tuple[float, Floats], second: tuple[float, Floats]) -> Difference:
    """The paired difference of two `(estimate, draws)` that come from the same documents."""
    estimate, draws = first[0] - second[0], first[1] - second[1]
    p = float(_p_values(np.array([estimate]), draws[None])[0])
    return Difference(estimate, *interval(draws, estimate), p)


def beats(rivals: Sequence[tuple[float, Floats]]) -> NDArray[np.bool_]:
    """`[i, j]`: whether i is surely above j. All pairs count towards Holm's correction."""
    estimates, draws = (np.array(column) for column in zip(*rivals, strict=True))
    p = [
        value
        for i in range(len(rivals))
        for value in _p_values(estimates[i] - estimates[i + 1 :], draws[i] - draws[i + 1 :])
    ]
    differs = np.zeros((len(rivals), len(rivals)), dtype=bool)
    differs[np.triu_indices(len(rivals), 1)] = np.array(holm(p)) < LEVEL
    return np.asarray((differs | differs.T) & (estimates[:, None] > estimates))


def estimate(sample: Sample, fpr: float) -> tuple[float, Floats]:
    """The TPR at `fpr`, and its draws."""
    return rates(sample, fpr)[0], tpr_draws(sample, fpr)


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, adjusted so that any false finding among them has a chance of at most 5%."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for done, index in enumerate(np.argsort(p_values, kind="stable").tolist()):
        highest = adjusted[index] = min(1.0, max(highest, (len(p_values) - done) * p_values[index]))
    return adjusted
