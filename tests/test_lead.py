"""What a run ends with: one table, and a sentence that claims only what paired tests show."""

import re
import zlib

import pytest

from helpers import pairs

DATA = pairs(100)
LENIENT = "quality.similarity.threshold=-1", "quality.max_loss_increase=99"


def noise(texts):
    return [zlib.crc32(text.encode()) / 2**32 for text in texts]


def knows(texts):
    return [(text in DATA["sampled"]) + n for text, n in zip(texts, noise(texts), strict=True)]


def other_noise(texts):
    return noise([text.strip()[::-1] for text in texts])


def trailing(texts):
    return [f"{text} " for text in texts]


def wrecks(texts):
    return [text[:9] for text in texts]


def sentence(results):
    return " ".join(results.summary().split("\n\n")[1].split())


def test_it_names_the_largest_drop_and_the_largest_gap(bench):
    results = bench(*LENIENT, attacks=["none", trailing], detectors=[noise, knows], data=DATA)
    tpr = {(row["detector"], row["attack"]): f"{row['tpr_at_5']:.0%}" for row in results.rows()}
    assert sentence(results) == (
        f"By paired tests, trailing lowers the TPR of knows from 100% to {tpr['knows', 'trailing']}"
        " (p < 0.001), and knows catches more unattacked texts than noise, 100% against "
        f"{tpr['noise', 'none']} (p < 0.001)."
    )
    assert results.summary().count("intervals") == 1
    assert "unresolved" not in results.summary()


def test_chance_and_invalid_rewrites_show_nothing(bench):
    results = bench(*LENIENT, attacks=[trailing], detectors=[noise, other_noise], data=DATA)
    assert sentence(results) == (
        "By paired tests, no attack is shown to lower a TPR, and no detector is shown to beat "
        "another on unattacked texts."
    )
    results = bench(attacks=[wrecks], detectors=[knows], data=DATA)
    assert results.summary().startswith("Gated TPR")
    assert sentence(results) == "By paired tests, no attack is shown to lower a TPR."


def test_an_empty_rewrite_is_reported_once(bench, caplog):
    def loses_one(texts):
        return [text * (text != DATA["sampled"][0]) for text in texts]

    results = bench(*LENIENT, attacks=[loses_one], detectors=[knows], data=DATA)
    assert "empty: 1" in results.summary()
    assert "could not score" not in results.summary() + caplog.text
    assert "could not score" in results.table()


def test_too_few_texts_give_auroc_and_no_claim(bench):
    shown = bench(detectors=[noise, knows]).summary()
    assert shown.startswith("AUROC")
    assert "paired" not in shown
    assert "TPR at 5% FPR is unresolved" in shown


@pytest.mark.parametrize("style", ["markdown", "latex"])
def test_a_name_stays_text(bench, style):
    results = bench(detectors=[noise, knows], data=DATA)
    object.__setattr__(results.cells[1].summary.detector, "name", "a<b>&")
    assert "a<b>& catches more" in results.summary()
    assert "a<b>&" not in results.summary(style)


def test_the_demo_needs_no_download_and_says_that_it_replays(cli):
    done = cli("run", "suite=demo", "detector=shortcut")
    assert re.search(r"sotu +copa +90.00", done.out)
    assert "No attack ran: the rewrites are replayed from the suite demo." in done.out
    assert "SmolLM2-1.7B-Instruct (copa)" in done.out
