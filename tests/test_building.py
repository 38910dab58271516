"""Datasets that are built here, and the public ones that `datasets` fetches."""

import csv
import json

import datasets
import pytest
from test_served import server  # noqa: F401

import detectbench
from detectbench import Chat, Request, Sampling, UserError
from detectbench.attacks.shared.replies import unwrap
from detectbench.benchmark.config import build as methods
from detectbench.benchmark.config import compose
from detectbench.benchmark.data.files import File

from tiny import TEXTS

HUMANS = [" ".join(text.split()) for text in TEXTS if len(text.split()) > 45][:12]


@pytest.fixture(autouse=True)
def private_cache(folder, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", folder / "hf")


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)


@pytest.fixture
def build(paths, folder):
    def run(option, *settings, others=()):
        own = [f"dataset.{option}.{s}" for s in (f"writer.tokenizer={paths['gpt2']}", *settings)]
        detectbench.build_dataset("out.jsonl", f"dataset={option}", *own, *others)
        return [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]

    return run


@pytest.mark.parametrize("path", ["humans.csv", "hub"])
def test_twins_by_a_local_model(build, paths, folder, path):
    rows = [{"Body": text} for text in [*HUMANS, HUMANS[0].replace(" ", "\n"), "Too short."]]
    write(folder / "humans.csv", rows)
    write(folder / "hub" / "train.jsonl", rows)
    own = f"path={path}", "text=body", f"writer.model={paths['instruct']}"
    pairs = build("twins", *own, "writer.sampling.max_new_tokens=20")
    assert len(pairs) == 12
    for pair in pairs:
        human, twin = pair["original"].split(" "), pair["sampled"].split(" ")
        assert any(text.startswith(pair["original"]) for text in HUMANS)
        assert (len(human), human[:8]) == (len(twin), twin[:8])
        assert human != twin
    found = detectbench.run("attack=none", "detector=newlines", data="out.jsonl")
    assert next(found.rows())["n_machine"] == 12


def test_served_twins_resume_and_leave_out_thinking_and_failures(build, folder, server):  # noqa: F811
    write(folder / "humans.csv", [{"text": text} for text in HUMANS])
    own = "path=humans.csv", "writer.model=openai:m", "writer.max_tries=1", "cut=none"
    one_by_one = ["endpoint.concurrency=1"]
    server.script = [{"text": "<think>Hm.</think> and so on."}, {"status": 401}]
    with pytest.raises(UserError, match="run again to resume"):
        build("twins", *own, others=one_by_one)
    server.script, server.bodies = [{"text": "<think>Hm, let me", "finish": "length"}], []
    pairs = build("twins", *own, others=one_by_one)
    assert (len(pairs), len(server.bodies)) == (11, 11)
    assert pairs[0]["sampled"].endswith(" and so on.")
    assert "Hm" not in pairs[0]["sampled"]
    assert server.bodies[0]["messages"][0]["content"] == "You are a News writer."
    first, failed, *rest = build("twins", *own, others=["limit=4"])
    assert [first, *rest] == pairs[:3]
    assert failed not in pairs
    assert len(server.bodies) == 12


def test_answers_go_to_the_providers_own_endpoint(build, folder, server, monkeypatch):  # noqa: F811
    write(folder / "qa.jsonl", [{"question": f"Why {i}?", "answer": HUMANS[i]} for i in range(3)])
    monkeypatch.setenv("GEMINI_API_KEY", "its-own")
    address = f"endpoints.gemini.base_url=http://127.0.0.1:{server.server_port}/v1"
    pairs = build("answers", "path=qa.jsonl", "writer.model=openai:gemini-x", "cut=none", address)
    assert {(p["original"], p["sampled"][-6:]) for p in pairs} == {
        (HUMANS[i], f"WHY {i}?") for i in range(3)
    }
    assert server.keys == {"Bearer its-own"}
    assert "seed" not in server.bodies[0]


def test_a_missing_column_is_named(build, paths, folder):
    write(folder / "humans.csv", [{"body": HUMANS[0]}])
    with pytest.raises(UserError, match=r"humans\.csv: it needs the columns text, and has body"):
        build("twins", "path=humans.csv", f"writer.model={paths['instruct']}")


def test_thinking_that_the_template_opened_is_no_rewrite(rt, paths):
    chat = Chat((("user", "Rewrite this."),), prefill="<think>\n")
    (reply,) = rt.generate(paths["instruct"], [Request(chat)], Sampling(8))
    assert len(reply.text) > len("<think>")
    assert unwrap(reply.text, "this") == ""
    assert unwrap(f"{reply.text}</think>\nThat.", "this") == "That."


@pytest.mark.parametrize(
    ("opening", "closed"),
    [
        ("<think>\n", "<think>\n\n</think>\n\n"),
        ("{% if enable_thinking is false %}off{% else %}<think>{% endif %}", "off"),
    ],
)
def test_thinking_is_off_or_closed_unless_there_is_room(rt, paths, opening, closed):
    tokens = rt.tokens(paths["instruct"])
    tokens.hf.chat_template = "{{ messages[0].content }}" + opening + "{{ '' }}"
    assert tokens.text(tokens.prompt(Chat((("user", "Go."),), "It"))) == f"Go.{closed}It"
    for limit, thinks in (8, False), (4096, True):
        (reply,) = rt.generate(paths["instruct"], [Request(Chat.of("Go."))], Sampling(limit))
        assert reply.text.startswith("<think>") == thinks


def raid(name, model, text, attack="none"):
    row = {"id": name + attack, "adv_source_id": name + "none", "source_id": "hnone"}
    return row | {"model": model, "attack": attack, "domain": "news", "generation": text}


def m4(source):
    return [{"human_text": "NA", "machine_text": "007", "source": source, "source_ID": 1}]


FILES = {
    "raid": {
        "train.csv": [
            raid("h", "human", "NA"),
            raid("m", "gpt4", "007"),
            raid("m", "gpt4", "0 07", "whitespace"),
        ]
    },
    "mage": {
        "test.csv": [
            {"text": "NA", "label": 1, "src": "cmv_human"},
            {"text": "007", "label": 0, "src": "cmv_machine"},
        ]
    },
    "hc3": {
        "all.jsonl": [
            {
                "question": "?",
                "human_answers": ["NA"],
                "chatgpt_answers": ["007"],
                "source": "finance",
            }
        ]
    },
    "m4": {
        f"{name}.jsonl": m4(name)
        for name in ("arxiv_chatGPT", "reddit_chatGPT", "wikipedia_chatgpt")
    },
    "hub": {"test.csv": [{"text": "NA", "label": "human"}, {"text": "007", "label": "AI"}]},
}


@pytest.mark.parametrize("name", FILES)
def test_the_public_datasets_layouts(folder, name):
    for file, rows in FILES[name].items():
        write(folder / "copy" / file, rows)
    (job,) = compose.jobs([f"dataset={name}", f"dataset.{name}.path=copy"])
    found = methods.build(job, "dataset", name).plugin.load(None, None)
    texts = [[row.text for row in rows] for rows in (found.human, found.machine)]
    assert texts == [["NA"] * len(FILES[name]), ["007"] * len(FILES[name])]


def test_a_missing_file_is_named(cli):
    assert "test.csv" in cli("run", "dataset=mage", "dataset.mage.path=nowhere").refusal()


def test_data_takes_a_hugging_face_dataset(cli, folder):
    write(folder / "copy" / "test.csv", FILES["hub"]["test.csv"])
    datasets.DatasetDict(test=datasets.Dataset.from_list(FILES["hub"]["test.csv"])).save_to_disk(
        "saved"
    )
    for path in "saved/test", "hf://datasets/copy":
        found = File(path=path).load(None, None)
        assert (found.human[0].text, found.machine[0].text) == ("NA", "007")
    assert (
        "it has the splits test; name the folder of one" in cli("run", "--data", "saved").refusal()
    )
