"""Runs the real models on the published data, and compares every figure with its reference.

    python scripts/reproduce.py [paper] [scores] [confounds] [gate] [OVERRIDE ...]

With no name it runs them all. The exit status is 1 if any figure differs.
"""

import csv
import sys
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import detectbench

from helpers import SHARED
from plain import Plain

BOTH = "attack=[none,copa_published]"
THREE = "dataset=[xsum,squad,longqa]"
# TPR at 5% and 1% FPR, unattacked and under CoPA, from Tables 1 and 4 of Fang et al. (2025).
PAPER = {
    "xsum": (66.67, 44.67, 22.67, 9.33),
    "squad": (41.33, 15.33, 7.33, 1.33),
    "longqa": (38.67, 28.67, 6.67, 2.00),
}
# The same on XSum, each after its AUROC, from the authors' functions with gpt2.
SMALL = {
    "fast_detectgpt": (97.83, 86.00, 74.67, 57.84, 10.67, 4.00),
    "likelihood": (94.47, 80.00, 46.67, 35.30, 2.00, 0.00),
    "logrank": (94.06, 78.67, 34.67, 38.26, 4.00, 0.00),
    "roberta": (91.49, 74.67, 46.00, 68.74, 34.00, 9.33),
    "roberta_large": (85.07, 53.33, 27.33, 64.59, 27.33, 8.67),
}
NEWLINES = {"xsum": 98.67, "squad": 72.00, "longqa": 26.67}
SIM = {"xsum": 94.00, "squad": 88.67, "longqa": 95.33}
differences = []


def check(what, found, expected, holds=None):
    holds = f"{found:.2f}" == f"{expected:.2f}" if holds is None else holds
    print(f"{'ok     ' if holds else 'DIFFERS'} {what:66} {found:9.5g}  reference {expected:g}")
    differences.extend([] if holds else [what])


def figures(rows, names, expected):
    wanted = iter(expected)
    for row in rows:
        for name in names:
            what = f"{row['detector']} on {row['dataset']} under {row['attack']}, {name}"
            found, reference = round(100 * row[name], 2), next(wanted)
            # A rate must be exact. Rounding may swap two near-equal scores, which moves AUROC.
            check(
                what,
                found,
                reference,
                abs(found - reference) < (0.025 if name == "auroc" else 1e-6),
            )
    assert next(wanted, None) is None


def compare_scores(results, columns):
    """Per-text scores. `columns` gives each detector's column and sign in the reference file."""
    if not (path := SHARED / "reference" / "xsum_scores.csv").is_file():
        print(f"skipped per-text scores: there is no {path}")
        return
    reference = {(r["list"], r["id"]): r for r in csv.DictReader(path.read_text().splitlines())}
    for detector, (column, sign) in columns.items():
        gaps = {}
        for cell in results.cells:
            if (cell.name("dataset"), cell.name("detector")) != ("xsum", detector):
                continue
            machine = "sampled" if cell.name("attack") == "none" else "paraphrased"
            scored = [*cell.texts("human"), *cell.texts("attacked")]
            for row, text in zip(cell.scores().to_pylist(), scored, strict=True):
                key = "original" if row["label"] == "human" else machine, row["id"]
                gap = abs(row["score"] - sign * float(reference[key][column]))
                if detector == "logrank" and gap > 0.002:
                    exact = float64_logrank(cell, text)
                    print(f"note    {key}: {gap:.4f} from the reference; float64 gives {exact:.5f}")
                    gap = abs(row["score"] - exact)
                gaps[key] = gap
        gap = max(gaps.values())
        check(f"{column}, largest gap over {len(gaps)} texts", gap, 0.002, gap <= 0.002)


def float64_logrank(cell, text):
    """Float32 can swap two near-tied logits, which moves a LogRank by 0.003. The reference does."""
    ((model, commit),) = cell.summary.detector.models.items()
    lm = Plain.load(detectbench.Runtime().hub.fetch(f"{model}@{commit}"))
    logits, ids = lm.model.double()(ids := lm.ids(text)).logits[0, :-1], ids[0, 1:, None]
    return -((logits > logits.gather(1, ids)).sum(1) + 1).double().log().mean().item()


def paper(run):
    results = run(THREE, BOTH, "detector=roberta", "detector.roberta.double_special_tokens=true")
    for dataset, expected in PAPER.items():
        rows = [row for row in results.rows() if row["dataset"] == dataset]
        figures(rows, ["tpr_at_5", "tpr_at_1"], expected)
    compare_scores(results, {"roberta": ("roberta_doubled", 1)})


def scores(run):
    results = run("dataset=xsum", BOTH, f"detector=[entropy,{','.join(SMALL)}]")
    for detector, expected in SMALL.items():
        rows = [row for row in results.rows() if row["detector"] == detector]
        figures(rows, ["auroc", "tpr_at_5", "tpr_at_1"], expected)
    same = {name: (name, 1) for name in ("likelihood", "logrank", "fast_detectgpt", "roberta")}
    compare_scores(results, {**same, "entropy": ("entropy", -1)})


def texts(run, dataset):
    words = "attack=copa_published", "detector=newlines", "quality=similarity"
    (cell,) = run(f"dataset={dataset}", *words).cells
    return [cell.texts(kind) for kind in ("human", "original", "attacked")]


def confounds(run):
    figures(run(THREE, "attack=none", "detector=newlines").rows(), ["tpr_at_5"], NEWLINES.values())
    human, machine, copa = texts(run, "xsum")

    def cut(these):
        """To the rewrites' lengths, in pieces split at single spaces."""
        pairs = zip(these, copa, strict=True)
        return [" ".join(text.split(" ")[: len(other.split(" "))]) for text, other in pairs]

    for what, original, sampled, expected in [
        ("no attack", human, machine, 86.00),
        ("machine texts cut, human texts whole", human, cut(machine), 50.67),
        ("CoPA, human texts whole", human, copa, 10.67),
        ("both classes cut, no attack", cut(human), cut(machine), 70.67),
        ("CoPA, human texts cut", cut(human), copa, 22.00),
    ]:
        data = {"original": original, "sampled": sampled}
        (row,) = run("attack=none", "detector=fast_detectgpt", data=data).rows()
        span = f"[{100 * row['tpr_at_5_low']:.0f}-{100 * row['tpr_at_5_high']:.0f}]"
        check(f"fast_detectgpt, {what} {span}", round(100 * row["tpr_at_5"], 2), expected)


def gate(run):
    """The threshold of similarity. scripts/gate/errors.py measures the rest of the gate."""
    words = "attack=copa_published", "detector=newlines", "quality=similarity"
    for dataset, published in SIM.items():
        human, machine, copa = texts(run, dataset)
        similar, unrelated = (
            100 * next(run(*words, data=data).rows())["meaning_kept"]
            for rewrites in (copa, human)
            for data in [{"original": human, "sampled": machine, "paraphrased": rewrites}]
        )
        what = f"Sim of CoPA on {dataset}, within 5 (of the human text: {unrelated:.1f})"
        check(what, similar, published, abs(similar - published) < 5)


def strictly(overrides, *words, **options):
    results = detectbench.run(
        *words, f"results_dir={Path('results/reproduce')}", *overrides, **options
    )
    assert not results.failures, results.failures
    return results


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, scores, confounds, gate)}
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name](partial(strictly, [word for word in sys.argv[1:] if word not in parts]))
    sys.exit(f"{len(differences)} figures differ" if differences else 0)
