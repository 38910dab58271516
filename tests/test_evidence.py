"""A figure rests only on texts that support it, and a result says what it is and how to get it."""

import json
import math
import random
import shlex
from pathlib import Path

import pytest

import detectbench
from detectbench.leaderboard.commands import command

import tiny
from helpers import pairs


def number(texts):
    return [float(text.split()[-1]) for text in texts]


def run(human, machine, *words, domains=None, detector=number):
    """The texts end in their scores. A string stands for itself."""
    texts = [x if isinstance(x, str) else f"text {i} {x}" for i, x in enumerate([*human, *machine])]
    data = {"text": texts, "label": ["human"] * len(human) + ["ai"] * len(machine)}
    data |= {"domain": domains} if domains else {}
    return detectbench.run("attack=none", *words, data=data, detectors=[detector], progress=False)


@pytest.mark.parametrize("blank", ["", math.nan])
def test_a_human_text_without_a_score_is_no_true_negative(blank):
    assert next(run([blank] * 3 + [2], [1, 3]).rows())["auroc"] == 0.5
    results = run([blank] * 19 + [2], [1, 3])
    assert next(results.rows())["unresolved_at_5"]
    assert "TPR at 5% FPR is unresolved" in results.table()
    assert "scored no human text" in run([blank], [1]).failures[0].message


def test_an_infinite_score_is_the_highest_or_the_lowest():
    assert next(run([1, -math.inf], [math.inf]).rows())["auroc"] == 1
    assert next(run([math.inf, 1], [2]).rows())["auroc"] == 0.5


def test_copies_of_a_human_text_count_once():
    results = run(["a 1"] * 20, ["a 1", "a 2"])
    assert next(results.rows())["unresolved_at_5"]
    assert "19 human texts are repeats" in results.table()
    assert "1 text is under both labels" in results.table()


def test_a_threshold_per_domain_needs_enough_human_texts_in_each():
    results = run(range(100), [i + (-1) ** i / 2 for i in range(100)], domains=[*range(100)] * 2)
    (row,) = results.rows()
    assert (row["unresolved_at_1"], row["unresolved_by_domain_at_1"]) == (False, True)
    assert "tpr_by_domain_at_1" not in row
    assert "with a threshold per domain is unresolved" in results.table()


def test_a_domain_with_one_class_is_listed_and_the_others_keep_their_figures():
    domains = ["news"] * 20 + ["essays"] * 20 + ["news"] * 20 + ["poems"]
    results = run([*range(20), *range(50, 70)], [*range(20, 40), 0], "fpr=0.05", domains=domains)
    assert next(results.rows())["tpr_by_domain_at_5"] == 1
    lines = {
        line.split()[3]: line.split()[4:7]
        for line in results.details().splitlines()
        if " number " in line
    }
    assert (lines["essays"], lines["poems"]) == (["20", "10.00", "-"], ["0", "-", "-"])
    assert "leaves out poems, for lack of human texts" in results.table()


@pytest.mark.parametrize("seed", range(4))
def test_figures_hold_in_any_row_order_and_under_any_increasing_function(seed):
    rng = random.Random(seed)
    rows = [
        {
            "id": str(i),
            "text": f"{i} {rng.randint(0, 30) + 8 * (i % 2)}",
            "label": ["human", "ai"][i % 2],
            "domain": rng.choice("ab"),
        }
        for i in range(150)
    ]

    def figures(rows, function):
        (cell,) = detectbench.run(
            "attack=none",
            data=rows,
            detectors={"f": lambda t: [*map(function, number(t))]},
            progress=False,
        ).cells
        return cell.metrics

    expected = figures(rows, float)
    assert figures(rows, lambda x: math.exp(x) - 1e6) == expected
    shuffled = figures(rng.sample(rows, len(rows)), math.atan)
    for name in [name for name in expected if not name.startswith("domains")]:
        drawn = name.startswith("tpr") and name.endswith(("low", "high"))
        assert shuffled[name] == pytest.approx(expected[name], abs=0.03 if drawn else 1e-12), name


def test_ties_are_explained(caplog):
    assert "gives every text the same score" in run([1] * 20, [1] * 5).table()
    assert "25 of 25 texts score exactly 1" in caplog.text
    table = run([1] * 8 + [0] * 12, [1, 1, 1, 0]).table()
    assert "8 of 20 human texts tie at the top" in table
    assert "gives 75% TPR, unattacked, at 40% FPR" in table


def test_only_a_users_detector_is_told_to_check_its_sign(bench):
    assert "check its sign" in run(range(50, 80), range(30)).table()
    data = {
        "original": [f"今天下雨。\n\n{i}" for i in range(30)],
        "sampled": [f"天气很好{i}" for i in range(30)],
    }
    table = bench(detectors=["newlines", "logrank"], data=data).table()
    assert "sign" not in table
    assert "sampled at a high temperature" in table
    assert "mostly in Chinese or Japanese script" in table


def test_two_sets_of_rewrites_never_share_a_row(paths):
    def pad(count):
        return lambda texts: [text + " " * count for text in texts]

    for count, detector in (1, "newlines"), (5, "logrank"):
        words = tiny.overrides(paths, detectors=[detector])
        detectbench.run(*words, data=pairs(3), attacks={"pad": pad(count)}, progress=False)
    table = detectbench.load("results").table().split("\n\n")[0]
    assert table.count("pad (rewrites ") == 2


def test_every_file_that_is_given_is_used(cli, folder):
    for name, count in ("a", 6), ("b", 7):
        (folder / name).mkdir()
        (folder / name / "texts.json").write_text(json.dumps(pairs(count)))
    both = "--data", "a/texts.json", "--data", "b/texts.json"
    assert cli("run", *both, "attack=none", "detector=newlines").status == 0
    sizes = {row["dataset"]: row["n_human"] for row in detectbench.load("results").rows()}
    assert sizes == {"a:texts.json": 6, "b:texts.json": 7}
    words = "attack=none", "detector=shortcut", "train_dataset=[a/texts.json,b/texts.json]"
    (cell,) = detectbench.run(*words, data={"original": ["x"], "sampled": ["y"]}).cells
    assert len(set(cell.summary.detector.settings["train_texts"])) == 2
    assert (
        "given twice"
        in cli("run", *both[:2], *both[:2], "attack=none", "detector=newlines").refusal()
    )
    assert "--data is given twice" in cli("check", "newlines", *both).refusal()


@pytest.mark.parametrize(
    "words",
    [
        "attack=none detector=newlines fpr=[0.1] limit=12",
        "suite=sotu suite_attacks=[none] --detector kit/mine.py:size",
        "attack=none detector=own --config-dir options limit=4",
        "attack=[none,whitespace] train_attack=[whitespace] attack.whitespace.rate=0.9 "
        "detector=shortcut limit=12",
        "attack=none detector=[normalised,shortcut] detector.normalised.base=shortcut limit=12",
        "attack=none detector=newlines dataset=[sotu,file] dataset.file.path=pairs.json limit=4",
    ],
)
def test_a_results_command_gives_that_result(cli, data_file, folder, paths, words):
    for name in "kit", "options/detector":
        (folder / name).mkdir(parents=True)
    Path("kit/mine.py").write_text("def size(texts):\n    return [*map(len, texts)]\n")
    Path("options/detector/own.yaml").write_text(
        "own: {_target_: detectbench.detectors.newlines.Newlines}"
    )
    gate = [word for word in tiny.overrides(paths) if word.startswith("quality")]
    assert cli("run", *words.split(), *gate * ("whitespace" in words)).status == 0
    for number, cell in enumerate(detectbench.load("results").cells):
        assert (
            cli(*shlex.split(command(cell.summary))[1:], f"results_dir=again{number}").status == 0
        )
        again = {each.id: each.metrics for each in detectbench.load(f"again{number}").cells}
        assert again[cell.id] == cell.metrics
        assert len(again) == 1 or "suite" not in words


def test_a_python_functions_result_shows_no_command():
    assert command(run([1], [2]).cells[0].summary) == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("attack=stored detector=newlines", "has no published rewrites"),
        ("attack=none detector=shortcut limit=2", "too few documents"),
        ("attack=none detector=shortcut train_dataset=sotu", "has the tested texts"),
        ("attack=none detector=newlines results_dir=pairs.json", "not a folder"),
    ],
)
def test_a_dry_run_gives_the_runs_error(cli, data_file, words, message):
    assert message in cli("run", "--dry-run", *words.split()).refusal()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:30] + b"\xff" + data[31:]])
def test_a_damaged_file_is_refused_and_a_rerun_repairs_it(cli, folder, damage):
    words = "run", "suite=sotu", "suite_attacks=[none]", "detector=newlines"
    for kind in "texts/*", "suites/*", "cells/*.parquet":
        assert cli(*words).status == 0
        for path in folder.glob(f"results/{kind}"):
            path.write_bytes(damage(path.read_bytes()))
        assert cli("submit", "results", "--out", "entry.json").status == 2
    assert cli(*words).status == cli("submit", "results", "--out", "entry.json").status == 0
