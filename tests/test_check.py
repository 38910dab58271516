"""`detectbench check` names what is wrong with a plugin."""

import random

import pytest

import detectbench
from detectbench.benchmark.data.sotu import Sotu

MACHINE = {row.text for row in Sotu().load(None, None).machine}


def value(text):
    return random.Random(text).gauss(2 * (text in MACHINE), 1)


def good(texts):
    return [value(text) for text in texts]


@pytest.mark.parametrize(
    ("detector", "level", "message"),
    [
        (lambda texts: good(texts)[1:], "fail", "returned 47 results for 48 texts"),
        (lambda texts: [str(v) for v in good(texts)], "fail", "return a number"),
        (lambda texts: [float("nan"), *good(texts)[1:]], "fail", "returned nan"),
        (lambda texts: sorted(good(texts)), "fail", "in another order"),
        (lambda texts: [v + max(good(texts)) for v in good(texts)], "fail", "and then alone"),
        (
            lambda texts: [value(t) + 0 / len(t.split()[1:]) for t in texts],
            "fail",
            "on 'word', it raised ZeroDivisionError",
        ),
        (
            lambda texts: [value(t) + ([0] * 1024)[len(t.split())] for t in texts],
            "fail",
            "a text of 3000 words",
        ),
        (lambda texts: [-v for v in good(texts)], "warn", "you may need to negate"),
        (lambda texts: [min(v, 1.0) for v in good(texts)], "warn", "score exactly 1"),
    ],
)
def test_each_fault_is_named(detector, level, message):
    verdict = detectbench.check(detector)
    assert any(f.level == level and message in f.message for f in verdict.findings), verdict
    assert verdict.passed == (level == "warn")


def test_a_good_detector_passes_and_is_timed():
    verdict = detectbench.check(good)
    assert {finding.level for finding in verdict.findings} == {"ok"}
    assert "s a text" in verdict.findings[-1].message


def test_attacks_from_the_command_line(cli, folder):
    (folder / "mine.py").write_text(
        "import random\n\n"
        "def shout(texts):\n    return [text.upper() for text in texts]\n\n"
        "def dice(texts):\n    return [f'{random.random()} {text}' for text in texts]\n"
    )
    assert cli("check", "--attack", "mine.py:shout", "limit=4").status == 0
    failed = cli("check", "mine.py:dice", "--attack", "limit=4")
    assert failed.status == 1
    assert "draw random numbers from rt.rng(text)" in failed.out
    assert "defines no nothing" in cli("check", "mine.py:nothing").refusal()
