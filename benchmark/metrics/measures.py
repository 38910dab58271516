"""A cell's figures, worked out from its per-text scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import UserError
from .intervals import estimate, interval
from .rates import Floats, Sample, auroc, humans_needed, proportion, rates, threshold

APART = "apart"  # The label of a human text that sets no threshold.


def percent(fpr: float) -> str:
    """An FPR as it stands in names such as `tpr_at_5` and `tpr_at_0.1`."""
    return f"{100 * fpr:g}"


def codes(column: Any) -> tuple[list[str], NDArray[np.int64]]:
    """A column's distinct values, sorted, and each row's position among them."""
    names = pc.unique(column).sort()
    return names.to_pylist(), pc.index_in(column, names).to_numpy().astype(np.int64)


@dataclass(frozen=True)
class CellScores:
    """The human scores against three sets of machine scores."""

    raw: Sample  # Every rewrite counts.
    gated: Sample  # The original's score stands in for an invalid rewrite's.
    clean: Sample  # The originals.
    domains: dict[str, tuple[NDArray[np.bool_], NDArray[np.bool_]]]
    apart: dict[str, Sample]  # By group, the texts apart, in the machine texts' place.

    @classmethod
    def of(cls, table: Any) -> CellScores:
        """A machine text without a score is a miss. A human one is left out, as is a repeat."""
        if rest := table.filter(aside := pc.equal(table["label"], APART)):
            table = table.filter(pc.invert(aside))
        machine = pc.not_equal(table["label"], "human").to_numpy()
        human = ~machine & pc.is_valid(table["score"]).to_numpy()
        if "repeat" in table.column_names:
            human &= ~table["repeat"].to_numpy()
        if not human.any():
            raise UserError("a result has no human text with a score, and so has no threshold")
        names, documents = codes(table["document"])
        score, original = (
            pc.fill_null(table[name], -np.inf).to_numpy() for name in ("score", "original_score")
        )
        gated = np.where(pc.is_null(table["invalid"]).to_numpy(), score, original)
        raw = Sample(score[human], score[machine], documents[human], documents[machine], len(names))
        domains, domain = codes(table["domain"])
        return cls(
            raw,
            replace(raw, machine=gated[machine]),
            replace(raw, machine=original[machine]),
            {name: (domain[human] == i, domain[machine] == i) for i, name in enumerate(domains)},
            _apart(raw, rest.filter(rest["score"].is_valid())) if rest else {},
        )

    def resolves(self, fpr: float) -> bool:
        return len(self.raw.human) >= humans_needed(fpr)


def _apart(raw: Sample, table: Any) -> dict[str, Sample]:
    (groups, group), (names, documents) = codes(table["domain"]), codes(table["document"])
    scores = table["score"].to_numpy()
    return {
        name: replace(
            raw,
            machine=scores[group == i],
            machine_documents=raw.documents + documents[group == i],
            documents=raw.documents + len(names),
        )
        for i, name in enumerate(groups)
    }


def _with_interval(name: str, value: float, draws: Floats) -> dict[str, float]:
    low, high = interval(draws, value)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def measure(samples: CellScores, fprs: Sequence[float]) -> dict[str, Any]:
    """Every metric under its name in reports."""
    area, low, high = auroc(samples.raw)
    metrics: dict[str, Any] = {"auroc": area, "auroc_low": low, "auroc_high": high}
    metrics["auroc_clean"], _, metrics["auroc_clean_high"] = auroc(samples.clean)
    for fpr in fprs:
        at = f"at_{percent(fpr)}"
        raw, tprs = estimate(samples.raw, fpr), {}
        for name, sample in (
            ("tpr", samples.raw),
            ("tpr_gated", samples.gated),
            ("tpr_clean", samples.clean),
        ):
            same = np.array_equal(sample.machine, samples.raw.machine)
            tprs[name] = raw if same else estimate(sample, fpr)
            metrics |= _with_interval(f"{name}_{at}", *tprs[name])
        # What the attack takes off the TPR of the same documents, counting valid rewrites alone.
        (before, before_draws), (after, after_draws) = tprs["tpr_clean"], tprs["tpr_gated"]
        metrics |= _with_interval(f"drop_{at}", before - after, before_draws - after_draws)
        metrics[f"fpr_{at}"] = rates(samples.raw, fpr)[1]
        metrics[f"unresolved_{at}"] = not samples.resolves(fpr)
        if len(samples.domains) > 1:
            metrics |= _per_domain(samples, fpr, at)
        if samples.apart:
            metrics[f"apart_{at}"] = {
                name: {"n": len(sample.machine), **_with_interval("fpr", *estimate(sample, fpr))}
                for name, sample in samples.apart.items()
            }
    return metrics


def _per_domain(samples: CellScores, fpr: float, at: str) -> dict[str, Any]:
    """TPR with a threshold for each domain, pooled over texts as in RAID.

    A domain that lacks either class is listed, but has no TPR and is left out of the pooled one.
    """
    rows: dict[str, dict[str, Any]] = {}
    flagged = samples.raw.human > threshold(samples.raw.human, fpr)
    for name, (human, machine) in samples.domains.items():
        count = int(human.sum())
        rows[name] = {"n_human": count, "n_machine": int(machine.sum())}
        rows[name]["unresolved"] = count < humans_needed(fpr)
        rows[name] |= {"fpr_shared": float(flagged[human].mean())} if count else {}
    domains = {name: masks for name, masks in samples.domains.items() if all(map(np.any, masks))}
    unresolved = not domains or any(rows[name]["unresolved"] for name in domains)
    pooled: dict[str, Any] = {}
    for metric, sample in (("tpr", samples.raw), ("tpr_gated", samples.gated)) if domains else ():
        parts = [estimate(sample.where(*masks), fpr) for masks in domains.values()]
        for name, part in zip(domains, parts, strict=True):
            rows[name] |= _with_interval(metric, *part)
        weights = [rows[name]["n_machine"] for name in domains]
        value, draws = (np.average(side, 0, weights) for side in zip(*parts, strict=True))
        pooled |= _with_interval(f"{metric}_by_domain_{at}", float(value), draws)
    for name, masks in domains.items():
        rows[name]["fpr"] = rates(samples.raw.where(*masks), fpr)[1]
    if not unresolved:
        achieved = [[rows[name][key] for name in domains] for key in ("fpr", "n_human")]
        pooled[f"fpr_by_domain_{at}"] = float(np.average(achieved[0], weights=achieved[1]))
    listed = {f"unresolved_by_domain_{at}": unresolved, f"domains_{at}": rows}
    return listed if unresolved else pooled | listed


def held_out(samples: CellScores, fpr: float, fraction: float) -> dict[str, Any]:
    """Set the threshold on the human texts of some of the documents, and test it on the rest."""
    raw = samples.raw
    chosen = np.random.default_rng(0).permutation(raw.documents) < round(fraction * raw.documents)
    human, machine = ~chosen[raw.human_documents], ~chosen[raw.machine_documents]
    if human.all() or not human.any() or not machine.any():
        raise UserError(f"a held-out share of {fraction} leaves one side without texts; try 0.5")
    cut = threshold(raw.human[~human], fpr)
    return {
        "n_calibration": int((~human).sum()),
        "unresolved": int((~human).sum()) < humans_needed(fpr),
        "fpr": proportion(raw.human[human] > cut, raw.human_documents[human]),
        "tpr": proportion(raw.machine[machine] > cut, raw.machine_documents[machine]),
        "tpr_gated": proportion(
            samples.gated.machine[machine] > cut, raw.machine_documents[machine]
        ),
    }
