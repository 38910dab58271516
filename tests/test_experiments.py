"""The paper's tables and figures, the dry run, and the rating sheet."""

import csv
import io
import re
from functools import partial

import pytest
from test_served import server  # noqa: F401

import detectbench
from detectbench import UserError
from detectbench.benchmark.config import build as methods
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.settings import Settings
from detectbench.benchmark.runtime.models import hub
from detectbench.benchmark.runtime.models import loading as models
from detectbench.experiments import experiment

import tiny
from helpers import pairs

NAMES = [*compose.options("experiment")]


def test_every_table_and_figure_of_results_has_one():
    figures = [f"figure_{n}" for n in (3, 5, 6, 7, 8, 9, 10)]
    assert {
        *(f"table_{n}" for n in range(1, 9)),
        *figures,
        "ablation",
        "defence",
        "temperature",
    } == set(NAMES)


@pytest.mark.parametrize("preset", ["small", "medium", "gpu", "paper"])
@pytest.mark.parametrize("name", NAMES)
def test_it_composes_under_each_preset(name, preset):
    (job,) = compose.jobs([f"experiment={name}", f"models={preset}"])
    spec, runs = experiment.Experiment.of(job), experiment.runs(job)
    assert spec.name == name
    assert {len(row) for row in spec.paper.values} <= {len(spec.rows) + len(spec.paper.columns)}
    assert len({run["run_name"] for run in runs}) == len(runs)
    for run in runs:
        Settings.of(run)
        assert "copa" not in run["attack"] or run["attack"]["copa"]["retry"] == "similarity"
        for group in compose.GROUPS:
            assert [methods.build(run, group, n).name for n in compose.selected(run, group)]


def test_table_1_has_dippers_rewrites_of_other_texts_unless_the_user_chose_the_texts():
    def runs(*words):
        return experiment.runs(compose.jobs(["experiment=table_1", *words])[0])

    papers, public = runs()
    assert "dipper_published" not in compose.selected(papers, "attack")
    assert [*map(partial(compose.selected, public), ("dataset", "attack"))] == [
        ["standard_small"],
        ["dipper_published"],
    ]
    assert public["labels"]["texts"] == "not the paper's texts"
    assert len(runs("dataset=sotu")) == len(runs("attack=none")) == 1


def test_the_temperature_reaches_the_generator(paths):
    words = (
        *tiny.overrides(paths, [], ["logrank"]),
        f"dataset.twins.writer.tokenizer={paths['gpt2']}",
    )
    words += (
        "experiment.runs.twins.values=[0.1,2]",
        "dataset.twins.writer.sampling.max_new_tokens=9",
    )
    results = detectbench.run("experiment=temperature", "limit=24", *words, progress=False)
    cold, hot = (set(cell.texts("original")) for cell in results.cells)
    assert cold.isdisjoint(hot)
    assert re.search(r"\n0.1 +2\d .*\n2 +2\d ", results.experiments[0].text)


def test_a_default_gives_way_to_the_user_and_goes_with_its_method():
    def detectors(*words):
        return experiment.runs(compose.jobs(["experiment=table_7", *words])[0])[0]["detector"]

    assert detectors()["roberta"]["double_special_tokens"]
    own = "detector.roberta.double_special_tokens=false"
    assert not detectors(own)["roberta"]["double_special_tokens"]
    assert list(detectors("detector=finetuned")) == ["finetuned"]


def test_the_paper_preset_runs_the_models_of_the_published_rows():
    (job,) = compose.jobs(["experiment=table_5", "models=paper"])
    published = {row[2] for row in job["experiment"]["paper"]["values"]} - {""}
    assert published <= {run["labels"]["setting"] for run in experiment.runs(job)}


@pytest.mark.parametrize("name", ["table_2", "table_3"])
def test_the_note_names_each_writer_that_stands_in(name):
    (job,) = compose.jobs([f"experiment={name}", "models=paper"])
    for run in experiment.runs(job)[1:]:
        assert f"{run['labels']['setting']} stands in" in job["experiment"]["note"]


def test_a_writer_that_is_gone_is_skipped(cli, paths, server, data_dir):  # noqa: F811
    server.faults = {"": {"status": 404}}
    words = [*tiny.overrides(paths, ["none"], ["newlines"]), f"data_dir={data_dir}", "limit=4"]
    words += ["experiment.runs.built.values=['openai:gone']"]
    done = cli(
        "run", "experiment=table_3", *words, f"dataset.twins.writer.tokenizer={paths['gpt2']}"
    )
    assert done.status == 0
    assert "Not run: built gone" in done.out
    assert re.search("xsum_gemini +none +ours", done.out)


@pytest.fixture
def trial(paths, folder):
    """An experiment on the tiny models and 20 pairs, and its tables' rows."""

    def run(name, *words, attacks=("none", "copa"), detectors=("fast_detectgpt",), **options):
        data = {**pairs(20), "paraphrased": [f"{text} So." for text in pairs(20)["sampled"]]}
        own = tiny.overrides(paths, attacks, detectors)
        options = {"data": data, "progress": False} | options
        results = detectbench.run(f"experiment={name}", *own, *words, **options)
        assert not results.failures
        text = (folder / "results" / "experiments" / f"{name}.md").read_text()
        lines = (line for line in text.splitlines() if line.startswith("| "))
        return results, text, [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]

    return run


def test_a_table_has_our_figures_over_the_papers_and_says_what_is_missing(trial, paths, folder):
    attacks = ["none", "redteam_prompt", "copa"]
    missing = "attack.redteam_prompt.model=openai:gpt-4o"
    results, text, rows = trial("table_6", missing, attacks=attacks)
    (copa,) = (row for row in results.rows() if row["attack"] == "copa")
    assert rows[0] == ["Attack", "From", "n", "Sim", "fast_detectgpt", "tocsin"]
    assert rows[4] == ["redteam_prompt", "paper", "-", "78.00", "30.00", "38.67"]
    assert rows[5][:4] == ["copa", "ours", "20", f"{100 * copa['meaning_kept']:.2f}"]
    assert rows[5][4].startswith(f"{100 * copa['tpr_at_5']:.2f} [")
    assert rows[6] == ["copa", "paper", "-", "94.00", "17.00", "26.67"]
    assert "Not run: attack redteam_prompt: a served model needs a key" in text
    caption = re.search(r"\\caption.*", (folder / "results/experiments/table_6.tex").read_text())[0]
    assert "Qwen2.5-72B-Instruct" in caption
    assert "instruct@" in caption
    assert "- Model " not in text  # The caption has them.


def test_each_row_of_a_sweep_is_the_run_with_that_setting(trial, bench, folder):
    _, _, rows = trial("figure_6", "experiment.runs.copa.values=[0,1.5]")
    for lam in 0, 1.5:
        words = f"attack.copa.lam={lam}", "results_dir=direct"
        found = bench(*words, attacks=["copa"], detectors=["fast_detectgpt"], data=pairs(20))
        (row,) = found.rows()
        shown = f"{100 * row['tpr_at_5']:.2f} [{100 * row['tpr_at_5_low']:.0f}–"
        assert next(r for r in rows if r[:3] == ["copa", str(lam), "ours"])[5].startswith(shown)
    assert (folder / "results/experiments/figure_6.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "attacks", "cells", "files"),
    [
        ("ablation", ["none", "copa"], 7, ".png"),
        ("figure_8", ["none", "copa_published"], 2, ".pdf"),
        ("figure_10", ["none", "copa"], 3, ".html"),
    ],
)
def test_the_views(trial, folder, name, attacks, cells, files):
    results, _, _ = trial(name, attacks=attacks)
    assert len(results.cells) == cells
    assert (folder / "results" / "experiments" / f"{name}{files}").stat().st_size > 1000


def test_too_few_texts_give_no_tpr(trial):
    _, text, rows = trial("figure_6", "limit=4", "experiment.runs.copa.values=[0]")
    assert rows[2][-1] == "unresolved"
    assert "AUROC, in %, since there are too few human texts" in text


def test_a_dry_run_counts_the_cache_and_runs_nothing(bench, paths, monkeypatch, folder):
    attacks, detectors = ["none", "raidar_a"], ["logrank", "shortcut"]
    words = [*tiny.overrides(paths, attacks, detectors), "dtype=float32", "folds=2"]

    def plan(count, *more):
        with monkeypatch.context() as patch:
            patch.setattr(models, "load", pytest.fail)
            patch.setattr(hub.Hub, "fetch", pytest.fail)
            return detectbench.plan(*words, *more, data=pairs(count))

    def counts(found):
        return [(cell.rewrites, cell.scores) for cell in found.cells]

    assert counts(plan(8)) == [((8, 8), (0, 16))] * 2 + [((0, 8), (0, 24))] * 2
    assert not list(folder.iterdir())
    both = "protocol=[as_is,matched]"
    bench("folds=2", both, attacks=attacks, detectors=detectors, failures=0)
    assert "8 cells, of which 8 are wholly cached" in repr(plan(8, both))
    more = plan(10)
    assert counts(more)[:2] == [((10, 10), (16, 20)), ((10, 10), (0, 20))]
    assert counts(more)[2] == ((8, 10), (24, 30))
    scorer = next(model for model in more.models if model.name == paths["gpt2"])
    assert (scorer.download, more.models[scorer]) == (0, ["quality", "logrank"])
    assert scorer.memory == pytest.approx(4 * (1200 * 32 + 512 * 32 + 2 * 12 * 32**2), rel=0.02)


def test_a_dry_run_gives_the_sizes_of_a_model_that_does_not_fit(cli, monkeypatch, data_file):
    listing = hub.Listing("0" * 40, ("model.safetensors",), 5e12, hub._size({"BF16": 5 * 10**12}))
    monkeypatch.setattr(hub.Hub, "_listing", lambda *_: listing)
    words = "attack=none", "detector=logrank", "models.scorer=an/example", "device=cpu"
    done = cli("run", "--dry-run", "--data", data_file, *words)
    assert re.search(r"an/example +logrank +10000.00 +20000.00", done.out)
    assert "Cannot run here: an/example needs 20000 GB" in done.out


def fill(sheet, out, rate, **dialect):
    rows = list(csv.DictReader(io.StringIO(sheet.read_bytes().decode("utf-8-sig"), newline="")))
    with out.open("w", encoding="utf-16", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(row | {"rating": rate(row)} for row in reversed(rows))
    return rows


def test_the_rating_sheet_is_blind_and_is_read_back(trial, cli, folder):
    options = {"attacks": ["copa_published"], "detectors": ["likelihood"]}
    trial("table_8", **options)
    sheet = folder / "results" / "experiments" / "table_8_sheet.csv"

    def rate(row):
        human = row["text"].lstrip("'") in pairs(20)["original"]
        return 2 if row["reference"] else 3 if row["text"].endswith(" So.") else 5 if human else 4

    rows = fill(sheet, folder / "a.csv", rate, delimiter=";")
    fill(sheet, folder / "b.csv", lambda row: 1 if row["reference"] else "")
    assert [bool(row["reference"]) for row in rows] == [False] * 60 + [True] * 20
    assert len({rate(row) for row in rows[:12]}) == 3
    assert not re.search("copa|machine", sheet.read_text("utf-8"))
    shown = cli("ratings", "results", "a.csv", "b.csv").out
    assert re.search(r"human +20 +5.00 ± 0.00 +-\n.*machine +20 +4.00", shown)
    assert re.search(r"copa_published +20 +3.00 ± 0.00 +1.50 ± 0.00", shown)
    _, _, table = trial("table_8", "experiment.ratings=[a.csv,b.csv]", **options)
    assert next(r for r in table if r[1] == "copa_published")[-2:] == ["3.00 ± 0.00", "1.50 ± 0.00"]

    fill(sheet, folder / "c.csv", lambda _: "good")
    assert "c.csv: line 2 has the rating 'good'" in cli("ratings", "results", "c.csv").refusal()
    assert "needs a new .csv file" in cli("ratings", "results", "--out", "a.csv").refusal()


def test_mistakes():
    with pytest.raises(UserError, match="did you mean table_1"):
        detectbench.run("experiment=tabel_1")
    with pytest.raises(UserError, match=r"table_4 is at an FPR of 0\.01"):
        detectbench.run("experiment=table_4", "fpr=0.05")
    with pytest.raises(UserError, match="nothing to run"):
        detectbench.run("experiment=figure_6", "attack=dipper")
