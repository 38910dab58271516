"""ROC, AUROC and TPR at a fixed FPR. All come from ranks, so the scale of scores cannot matter."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Z95 = 1.959964


@dataclass(frozen=True)
class Sample:
    """The scores of both classes, and the source document of each, numbered from 0.

    A text that could not be scored has -inf, so it ranks lowest.
    """

    human: Floats
    machine: Floats
    human_documents: Ints
    machine_documents: Ints
    documents: int

    @classmethod
    def of(cls, human: Floats, machine: Floats, paired: bool = False) -> Sample:
        """Texts that each stand alone or, if `paired`, share a document with their twin."""
        offset = 0 if paired else len(human)
        numbers = np.arange(len(human)), offset + np.arange(len(machine))
        return cls(human, machine, *numbers, max(len(human), offset + len(machine)))

    def where(self, human: NDArray[np.bool_], machine: NDArray[np.bool_]) -> Sample:
        documents = self.human_documents[human], self.machine_documents[machine]
        return Sample(self.human[human], self.machine[machine], *documents, self.documents)

    @cached_property
    def human_order(self) -> Ints:
        """The positions of the human scores, highest first."""
        return np.argsort(-self.human, kind="stable")


def humans_needed(fpr: float) -> int:
    """With fewer human texts than this, one false positive is already more than `fpr`."""
    return math.ceil(1 / fpr - 1e-9)


def _allowed(humans: int, fpr: float | Floats) -> Ints:
    """How many false positives an FPR allows."""
    return np.minimum(np.floor(fpr * humans + 1e-9), humans - 1).astype(np.int64)


def threshold(human: Floats, fpr: float) -> float:
    """The lowest score that at most a share `fpr` of the human scores lie above."""
    place = len(human) - 1 - _allowed(len(human), fpr)
    return float(np.partition(human, place)[place])


def rates(sample: Sample, fpr: float) -> tuple[float, float]:
    """The highest TPR of any threshold whose FPR is at most `fpr`, and that threshold's FPR."""
    cut = threshold(sample.human, fpr)
    return float(np.mean(sample.machine > cut)), float(np.mean(sample.human > cut))


def tpr_curve(sample: Sample, fprs: Floats) -> Floats:
    """The TPR of `rates`, at many FPRs at once."""
    cuts = sample.human[sample.human_order[_allowed(len(sample.human), fprs)]]
    return 1 - np.searchsorted(np.sort(sample.machine), cuts, "right") / len(sample.machine)


def roc(sample: Sample) -> tuple[Floats, Floats]:
    """The steps of the ROC curve: each FPR that a threshold can have, with its highest TPR."""
    cuts = np.unique(sample.human)[::-1]
    fpr, tpr = (
        1 - np.searchsorted(np.sort(scores), cuts, side="right") / len(scores)
        for scores in (sample.human, sample.machine)
    )
    return np.append(fpr, 1.0), np.append(tpr, 1.0)


def _share_below(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others that it beats. A tie counts half."""
    ordered = np.sort(others)
    below = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return np.asarray(below / (2 * len(others)))


def auroc(sample: Sample) -> tuple[float, float, float]:
    """AUROC and its 95% interval.

    The variance is DeLong's, summed by document. It sets the sample size of a Wilson interval,
    which stays inside [0, 1] and does not collapse at a perfect score.
    """
    machine = _share_below(sample.machine, sample.human)
    human = 1 - _share_below(sample.human, sample.machine)
    area = float(machine.mean())
    sides = (machine, sample.machine_documents), (human, sample.human_documents)
    influence = sum(np.bincount(at, (p - area) / len(p), sample.documents) for p, at in sides)
    variance = float(np.square(influence).sum())
    smaller = min(len(human), len(machine))
    size = min(area * (1 - area) / variance, 3 * smaller) if variance > 1e-15 else smaller
    return (area, *wilson(area, size))


def wilson(share: float, size: float) -> tuple[float, float]:
    """The 95% Wilson score interval of a share of `size` independent trials."""
    shrink = 1 + Z95**2 / size
    centre = (share + Z95**2 / (2 * size)) / shrink
    half = Z95 * math.sqrt(share * (1 - share) / size + Z95**2 / (4 * size**2)) / shrink
    return max(0.0, min(centre - half, share)), min(1.0, max(centre + half, share))


def proportion(flags: NDArray[np.bool_], documents: Ints) -> tuple[float, float, float]:
    """The share of true flags and its 95% interval, with a document as the unit."""
    mean = float(flags.mean())
    variance = float(np.square(np.bincount(documents, (flags - mean) / len(flags))).sum())
    size = mean * (1 - mean) / variance if variance > 1e-15 else len(np.unique(documents))
    return (mean, *wilson(mean, min(size, len(flags))))
