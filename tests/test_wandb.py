"""W&B, with the real client offline. Its run files are read back."""

import hashlib
import json
import re
import shutil
import socket
import struct

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

import detectbench
from detectbench import Unscorable
from detectbench.benchmark.metrics.measures import measure
from detectbench.benchmark.report.rows import figures
from detectbench.benchmark.storage.privacy import without_paths

from helpers import pairs
from tiny import TEXTS

_BLOCK = 32768


@pytest.fixture(autouse=True)
def private(folder, monkeypatch):
    for name in "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR":
        monkeypatch.setenv(name, str(folder / name))
    yield
    wandb.teardown()


def records(path):
    """A run file is a 7-byte header, then records in chunks that never cross a 32 KiB block."""
    data, at, joined = path.read_bytes(), 7, b""
    while at + 7 <= len(data):
        if _BLOCK - at % _BLOCK < 7:
            at += _BLOCK - at % _BLOCK
            continue
        _, length, kind = struct.unpack_from("<IHB", data, at)
        joined, at = joined + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):
            yield Record.FromString(joined)
            joined = b""


def read(folder):
    run = {"config": {}, "summary": {}, "artifacts": [], "folder": folder, "sent": ""}
    for record in records(next(folder.glob("*.wandb"))):
        kind = record.WhichOneof("record_type")
        if kind == "run":
            run["run"] = record.run
        elif kind in ("config", "summary"):
            for item in getattr(record, kind).update:
                run[kind][item.key or ".".join(item.nested_key)] = json.loads(item.value_json)
        elif kind == "artifact":
            run["artifacts"].append(record.artifact)
            for entry in record.artifact.manifest.contents:  # The client's own staging place.
                entry.ClearField("local_path")
        run["sent"] += str(record)
    return run


def table(run):
    (path,) = run["folder"].glob("files/media/table/*.json")
    found = json.loads(path.read_bytes())
    return [dict(zip(found["columns"], row, strict=True)) for row in found["data"]]


def test_a_run_per_cell_and_a_ranking(bench, folder):
    words = "wandb=offline", "wandb.project=mine", "seed=0,1"
    results = bench(*words, attacks=["truncate", "number"], data=pairs(20), multirun=True)
    wandb.teardown()
    runs = [read(path) for path in (folder / "results" / "wandb").glob("offline-run-*")]
    assert len(runs) == 5
    assert len({run["run"].run_group for run in runs}) == 1
    assert {run["run"].project for run in runs} == {"mine"}
    for row in results.rows():
        (run,) = [run for run in runs if run["config"].get("cell_id") == row["cell_id"]]
        assert (run["config"]["attack"], run["config"]["detector"]) == (row["attack"], "logrank")
        assert [run["summary"][key] for key in ("auroc", "tpr_at_5")] == [
            row["auroc"],
            row["tpr_at_5"],
        ]
        assert max(p["tpr"] for p in table(run) if p["fpr"] <= 0.0501) == pytest.approx(
            row["tpr_at_5"]
        )
        (result,) = [a for a in run["artifacts"] if a.type == "result"]
        assert sorted(e.path.rpartition(".")[2] for e in result.manifest.contents) == [
            "json",
            "parquet",
        ]
    (ranking,) = [run for run in runs if run["run"].job_type == "ranking"]
    assert {
        (r["detector"], r["worst_attack"], r["rank"]) for r in table(ranking) if r["fpr"] == 0.05
    } == {("logrank", "number", 1)}

    staged = [
        path.read_bytes() for path in (folder / "WANDB_DATA_DIR").rglob("*") if path.is_file()
    ]
    sent = "".join([*(run["sent"] for run in runs), *map(str, staged)])
    assert staged
    for secret in TEXTS[0][:30], TEXTS[100][:30], str(folder.parent):
        assert secret not in sent
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", sent)


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ("/home/me/gpt2", "gpt2"),
        ("[/home/me/a.csv,'~/my data/b.csv',xsum]", "[a.csv,'b.csv',xsum]"),
        ("{name:logrank,model:../x/gpt2}", "{name:logrank,model:gpt2}"),
        ("owner/name", "owner/name"),
        ("https://example.org/a", "https://example.org/a"),
    ],
)
def test_a_path_is_cut_to_its_last_part(value, sent):
    assert without_paths({"key": [value]}) == {"key": [sent]}


def test_no_string_of_the_data_is_sent_and_the_figures_stay(bench, folder):
    def quoting(texts):
        return [Unscorable(f"PRIVATE {t}") if t == TEXTS[0] else t.count("e") for t in texts]

    data = {
        "text": TEXTS[:24] + TEXTS[100:124],
        "label": ["human"] * 24 + ["machine"] * 24,
        "id": [f"PRIVATE-{n}" for n in range(48)],
        "document": [f"/PRIVATE/{n % 24}" for n in range(48)],
        "domain": [f"PRIVATE-{n % 2}" for n in range(48)],
    }
    (cell,) = bench("wandb=offline", detectors=[quoting], data=data).cells
    wandb.teardown()
    (folder / "sent" / "cells").mkdir(parents=True)
    for path in (folder / "results" / "wandb").glob("offline-run-*/*.wandb"):
        for record in records(path):
            assert "PRIVATE" not in str(record)
            if record.artifact.type == "result":
                for entry in record.artifact.manifest.contents:
                    shutil.copy(entry.local_path, folder / "sent" / entry.path)
    (sent,) = detectbench.load("sent").cells
    assert "PRIVATE" not in f"{sent.summary} {sent.scores().to_pylist()}"
    content = (folder / "sent" / "cells" / sent.summary.scores).read_bytes()
    assert sent.summary.scores == f"{cell.id}-{hashlib.sha256(content).hexdigest()[:12]}.parquet"
    assert sum(sent.summary.unscorable.values()) == 1
    assert figures(sent) == figures(cell)
    assert measure(sent.samples, sent.summary.fprs) == sent.metrics


def test_it_is_off_unless_asked_for(bench, folder, monkeypatch):
    monkeypatch.setattr(wandb, "init", pytest.fail)
    assert bench(detectors=["newlines"]).cells
    assert not (folder / "results" / "wandb").exists()


def test_its_failure_loses_no_result(cli, data_file, monkeypatch):
    def down(**_):
        raise wandb.errors.CommError("no route")

    monkeypatch.setattr(wandb, "init", down)
    done = cli("run", "--data", data_file, "attack=none", "detector=newlines", "wandb=offline")
    assert (done.status, "TPR at 5% FPR" in done.out) == (0, True)
    assert "warning: W&B failed (no route)" in done.err
    assert len(cli("report", "results", "--format", "csv").rows) == 1
