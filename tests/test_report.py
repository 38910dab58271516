"""Tables, CSV files, comparisons and the page of examples."""

import random
import re

import pytest

import detectbench

import tiny
from helpers import pairs
from tiny import TEXTS

HOSTILE = "=cmd|<script>&_%$x^{\\"


def size(texts):
    return [len(text) for text in texts]


def test_the_csv_columns(bench, cli):
    bench(attacks=["truncate"], data=pairs(20))
    rates = [
        f"tpr_at_{n} tpr_at_{n}_low tpr_at_{n}_high fpr_at_{n} tpr_gated_at_{n}" for n in (5, 1)
    ]
    figures = f"n_human n_machine auroc {' '.join(rates)} cell_id protocol variant"
    for flags, count, columns in [
        ([], 1, f"dataset attack detector {figures}"),
        (["--scores"], 40, "dataset attack detector id label score reason"),
        (["--texts"], 20, "dataset attack id text similarity valid"),
    ]:
        rows = cli("report", "results", "--format", "csv", *flags).rows
        assert len(rows) == count
        assert list(rows[0])[: len(columns.split())] == columns.split()
    assert [row["id"] for row in rows] == [str(i) for i in range(20)]
    assert TEXTS[100].startswith(rows[0]["text"])


def test_a_users_text_stays_text(cli, folder, paths):
    data = {"original": TEXTS[:20], "sampled": [f"{HOSTILE} {text}" for text in TEXTS[100:120]]}
    gate = [word for word in tiny.overrides(paths) if word.startswith("quality")]
    detectbench.run("attack=truncate", *gate, data=data, detectors={HOSTILE: size}, progress=False)

    def report(*flags):
        done = cli("report", "results", *flags)
        assert done.status == 0
        return done

    assert report("--format", "csv").rows[0]["detector"] == "'" + HOSTILE
    assert report("--texts").rows[0]["text"].startswith("'" + HOSTILE)
    assert r"=cmd\|\<script\>\&\_%\$x^{\\" in report("--format", "markdown").out
    latex = r"=cmd\textbar{}\textless{}script\textgreater{}\&\_\%\$x"
    latex += r"\textasciicircum{}\{\textbackslash{}"
    assert latex in report("--format", "latex").out
    report("--examples", "page.html")
    assert "<script>" not in (folder / "page.html").read_text("utf-8")
    report("--plot", "roc.svg")
    assert "<script>" not in (folder / "roc.svg").read_text("utf-8")


def test_a_plot_is_drawn_again_only_if_it_would_differ(folder):
    def letters(texts):
        return [text.count("e") for text in texts]

    def drawn(*words, name="letters", count=8):
        detectbench.run(
            "attack=none", *words, data=pairs(count), detectors={name: letters}, progress=False
        ).plot(path := folder / "roc.png")
        return path.stat().st_mtime_ns

    first = drawn()
    assert drawn() == first
    others = drawn(count=9), drawn(name="other", count=9), drawn("fpr=0.2", name="other", count=9)
    assert len({first, *others}) == 4


@pytest.fixture
def three(folder):
    """Two detectors that are equally good, and a poor one, on 200 documents."""

    def noisy(name, gap):
        return lambda texts: [random.Random(name + t).gauss(gap * ("m" in t), 1) for t in texts]

    data = {key: [f"{key[2]}{i}" for i in range(200)] for key in ("original", "sampled")}
    detectors = {"one": noisy("one", 2.5), "two": noisy("two", 2.5), "poor": noisy("poor", 0.5)}
    return detectbench.run("attack=none", data=data, detectors=detectors, progress=False)


def test_the_best_is_bold_only_with_those_that_cannot_be_told_from_it(three):
    row = next(line for line in three.table("markdown").splitlines() if "| none" in line)
    assert [cell.strip().startswith("**") for cell in row.split("|")[4:7]] == [True, True, False]


def test_a_paired_comparison(three, cli):
    found = {(c.first.detector, c.second.detector): c for c in three.compare("detector")}
    tpr = {row["detector"]: row["tpr_at_5"] for row in three.rows()}
    same, apart = found["one", "two"], found["one", "poor"]
    assert same.difference.low < 0 < same.difference.high
    assert same.adjusted_p > 0.05 > apart.adjusted_p
    assert apart.difference.estimate == pytest.approx(tpr["one"] - tpr["poor"])
    assert re.search(
        r"one +poor +\+\d.* yes", cli("compare", "results", "detector", "one", "poor").out
    )
    assert "no two attacks" in cli("compare", "results", "attack").refusal()


def test_results_on_different_texts_are_never_ranked_together(bench):
    for count in 20, 21:
        bench(detectors=["newlines", "logrank", size], data=pairs(count))
    standings = detectbench.load("results").ranking()
    assert [s.rank is None for s in standings] == [False, False, True] * 2
    assert {s.dataset for s in standings} == {"data (documents=20)", "data (documents=21)"}


def test_a_control_is_never_the_worst_attack(bench):
    results = bench(
        "quality.similarity.threshold=0",
        attacks=["none", "truncate"],
        detectors=[size],
        data=pairs(20),
    )
    assert [s.worst_attack for s in results.ranking()] == ["none"]


def test_an_example_marks_the_changes_and_gives_the_scores_before_and_after(bench, folder):
    def swap(texts):
        return [text.replace("old", "new").replace("cat", "c\u0430t") for text in texts]

    data = {"original": ["One.", "Two."], "sampled": ["Skipped.", "The old grey cat sat"]}
    results = bench(
        attacks=[swap], detectors=[lambda texts: [t.count("old") for t in texts]], data=data
    )
    results.examples("page.html", ["1"])
    page = (folder / "page.html").read_text("utf-8")
    assert "<del>old</del>" in page
    assert "<ins>new</ins>" in page
    assert "<mark>\u0430</mark>" in page
    assert "<td>1.000 <b>flagged</b></td><td>0.000</td>" in page
    assert "Skipped" not in page


def test_a_folder_without_results(cli):
    assert "holds no results" in cli("report", "nowhere").refusal()
