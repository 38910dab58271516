import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from detectbench.benchmark.metrics.intervals import beats, difference, estimate, holm, interval
from detectbench.benchmark.metrics.measures import held_out
from detectbench.benchmark.metrics.rates import Sample, auroc, proportion, rates, roc

import simulate
from tiny import TEXTS


def sample(human, machine):
    return Sample.of(np.array(human, float), np.array(machine, float))


def bounds(found, fpr):
    value, draws = estimate(found, fpr)
    return interval(draws, value)


def test_a_constant_detector_finds_nothing():
    constant = sample([0.5] * 100, [0.5] * 100)
    assert auroc(constant)[0] == 0.5
    assert rates(constant, 0.05) == (0, 0)
    assert bounds(constant, 0.05)[1] < 0.05


def test_ties_are_never_split():
    tied = sample([0] * 18 + [1] * 2, [1] * 20)
    assert rates(tied, 0.05) == (0, 0)
    assert rates(tied, 0.10) == (1, 0.10)


@pytest.mark.parametrize("seed", range(25))
def test_metrics_agree_with_scikit_learn_at_any_scale(seed):
    rng = np.random.default_rng(seed)
    human, machine = (rng.normal(m, size=rng.integers(1, 300)).round(seed % 3) for m in (0, 1))
    labels, scores = [0] * len(human) + [1] * len(machine), [*human, *machine]
    fprs, tprs, _ = roc_curve(labels, scores, drop_intermediate=False)
    found = sample(human, machine)
    assert auroc(found)[0] == pytest.approx(roc_auc_score(labels, scores))
    for fpr in 0.01, 0.05, 0.29:
        assert rates(found, fpr)[0] == pytest.approx(tprs[fprs <= fpr + 1e-12].max())
    assert [tprs[fprs <= x + 1e-12].max() for x in roc(found)[0]] == pytest.approx(roc(found)[1])
    for moved in sample(100 * human, 100 * machine), sample(human + 1e6, machine + 1e6):
        assert (auroc(moved), bounds(moved, 0.05)) == (auroc(found), bounds(found, 0.05))


@pytest.mark.parametrize(("machine", "tpr"), [(100, 1), (-100, 0)])
def test_an_interval_does_not_collapse_at_the_ends(machine, tpr):
    low, high = bounds(sample(np.linspace(0, 1, 150), [machine] * 150), 0.05)
    assert low <= tpr <= high
    assert 0.01 < high - low < 0.04


def test_remembered_draws_belong_to_their_own_sample():
    human, machine = np.random.default_rng(0).normal([[0], [2]], size=(2, 60))
    first = estimate(Sample.of(human, machine), 0.05)[1].copy()
    others = [
        estimate(Sample.of(human, machine), 0.1),
        estimate(Sample.of(human, machine, paired=True), 0.05),
        estimate(Sample.of(human[::-1], machine), 0.05),
        estimate(Sample.of(human, machine - 1), 0.05),
    ]
    assert not any(np.array_equal(first, draws) for _, draws in others)
    assert np.array_equal(first, estimate(Sample.of(human, machine), 0.05)[1])


def test_copies_of_a_document_do_not_narrow_an_interval():
    human, machine = np.random.default_rng(0).normal([[0], [1.5]], size=(2, 200))
    documents = np.arange(200).repeat(10)
    once = Sample.of(human, machine, paired=True)
    copied = Sample(human.repeat(10), machine.repeat(10), documents, documents, 200)
    assert np.ptp(bounds(copied, 0.05)) == pytest.approx(np.ptp(bounds(once, 0.05)), rel=0.2)
    assert auroc(copied) == pytest.approx(auroc(once), abs=0.005)
    flags = machine > 1
    assert proportion(flags.repeat(10), documents) == pytest.approx(
        proportion(flags, np.arange(200))
    )


@pytest.mark.parametrize("case", simulate.CASES, ids=str)
def test_intervals_cover_the_truth_and_are_no_wider_than_that_needs(case):
    covered, width = simulate.coverage(*case, runs=250)
    assert covered >= 0.93
    # With 150 human texts, all lie past a true FPR of 1% one time in five. A TPR near 1 there then
    # says little of the TPR at 1%, although the estimate itself hardly varies.
    assert width < (2.4 if case == (150, 0.01, 0.99) else 1.35)


@pytest.mark.parametrize(
    "options", [{}, {"correlation": 0.95}, {"shift": 4.5}, {"detectors": 4}], ids=str
)
def test_equally_good_detectors_are_seldom_told_apart(options):
    assert simulate.findings(150, 0.05, 150, **options) <= 0.05


@pytest.mark.parametrize(("missed", "differs"), [(0, False), (1, False), (2, False), (8, True)])
def test_a_few_texts_more_are_no_difference(missed, differs):
    human = np.linspace(0, 1, 150)
    found = [estimate(sample(human, [-9] * n + [9] * (150 - n)), 0.05) for n in (0, missed)]
    assert (difference(*found).p < 0.05) == beats(found)[0, 1] == differs


def test_a_better_detector_is_found():
    assert simulate.findings(150, 0.05, 40, gap=1.0) > 0.7


def test_holms_correction_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


# Through a whole run


def numbers(human, machine, **columns):
    """Texts that are their own scores."""
    labels = ["human"] * len(human) + ["machine"] * len(machine)
    return {"text": [str(value) for value in (*human, *machine)], "label": labels, **columns}


def read(texts):
    return [float(text) for text in texts]


def test_too_few_human_texts_leave_a_rate_unresolved(bench):
    results = bench(detectors=[read], data=numbers(range(30), range(20, 50)))
    (row,) = results.rows()
    assert (row["unresolved_at_1"], row["unresolved_at_5"]) == (True, False)
    assert "TPR at 1% FPR is unresolved; it takes at least 100 distinct human" in results.table()


def test_any_list_of_fprs(bench):
    (row,) = bench(
        "fpr=[0.1,0.025]", detectors=[read], data=numbers(range(40), range(30, 50))
    ).rows()
    assert (row["tpr_at_10"], row["fpr_at_10"], row["tpr_at_2.5"]) == (0.7, 0.1, 0.55)


def test_an_inverted_detector_is_reported_as_measured(bench):
    results = bench(detectors=[read], data=numbers(range(30, 60), range(30)))
    assert next(results.rows())["auroc"] == 0
    assert "check its sign" in results.table()


@pytest.mark.parametrize("bad", [math.nan, None])
def test_a_score_that_is_no_number_is_counted_and_ranks_lowest(bench, caplog, bad):
    def flaky(texts):
        return [bad if text == "25" else float(text) for text in texts]

    results = bench(detectors=[flaky], data=numbers(range(20), range(20, 30)))
    (row,) = results.rows()
    assert (row["n_machine"], row["n_unscorable"], row["tpr_at_5"]) == (10, 1, 0.9)
    assert f"flaky,25,machine,nan,the detector returned {bad}" in results.csv("scores")
    assert "flaky could not score 1 of 30 texts" in caplog.text
    assert "machine text 25" in caplog.text


@pytest.mark.parametrize(
    ("detector", "message"),
    [
        (lambda texts: ["0.5"] * len(texts), "returned '0.5' for '"),
        (lambda texts: [0.5], "returned 1 results for"),
        (lambda texts: 0.5, "returned a float"),
    ],
)
def test_scores_of_the_wrong_shape_fail_their_cells(bench, detector, message):
    results = bench(detectors=["newlines", detector], failures=1)
    assert [cell.name("detector") for cell in results.cells] == ["newlines"]
    assert results.failures[0].what == "detector <lambda>"
    assert message in results.failures[0].message


def test_each_domain_has_a_threshold_of_its_own(bench):
    human, machine = [*range(20), *range(100, 120)], [*range(20, 40), *range(120, 140)]
    data = numbers(human, machine, domain=(["low"] * 20 + ["high"] * 20) * 2)
    results = bench(detectors=[read], data=data)
    (row,) = results.rows()
    assert (row["tpr_at_5"], row["tpr_by_domain_at_5"], row["fpr_by_domain_at_5"]) == (0.5, 1, 0.05)
    assert "Each domain at its own 5% FPR" in results.details()


def test_a_held_out_threshold_reports_the_fpr_that_it_then_achieves(bench):
    human, machine = np.random.default_rng(1).normal([[0], [2]], size=(2, 2000)).tolist()
    results = bench(detectors=[read], data=numbers(human, machine))
    found = held_out(results.cells[0].samples, 0.05, 0.5)
    assert 900 < found["n_calibration"] < 1100
    assert 0.03 < found["fpr"][0] < 0.07
    assert found["tpr"][0] == pytest.approx(0.64, abs=0.06)
    assert "Achieved FPR" in results.held_out()


def test_texts_cut_at_the_context_are_counted_by_class(bench):
    data = {
        "original": [TEXTS[0], "We are.", "It is."],
        "sampled": [TEXTS[1], TEXTS[2], "So be it."],
    }
    results = bench("max_tokens=16", data=data)
    assert "read only the start of 1 human and 2 machine texts" in results.table()
