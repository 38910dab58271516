"""Reading people's files, sampling documents, and the built-in datasets."""

import codecs
import csv
import hashlib
import io
import json
import random
from functools import partial
from http.server import SimpleHTTPRequestHandler

import datasets
import openpyxl
import pandas as pd
import pytest

import detectbench
from detectbench import UserError
from detectbench.benchmark.data import records
from detectbench.benchmark.data.dataset import Dataset, Row
from detectbench.benchmark.data.files import File
from detectbench.benchmark.data.layouts import Columns
from detectbench.benchmark.data.published import Published
from detectbench.benchmark.data.sotu import Sotu

from helpers import pairs, serving

HUMAN = ["NA", 'She said, "no";\r\nthen\tleft.', " café – “quoted” "]
MACHINE = ["007", "null", "=1+1"]
EXOTIC = ["Тhе саt ѕаt", "z\u200be\u200br\u200bo\u200b", "a\u2028b 🙂"]


def load(path, **options):
    found = File(path=str(path), **options).load(path.parent, None)
    return [[row.text for row in rows] for rows in (found.human, found.machine)]


def rows(machine=MACHINE, labels=("human", "machine")):
    return [(text, labels[0]) for text in HUMAN] + [(text, labels[1]) for text in machine]


def delimited(body, header=("text", "label"), **dialect):
    csv.writer(out := io.StringIO(), **dialect).writerows([header, *body])
    return out.getvalue()


def objects(body):
    return [json.dumps({"text": text, "label": label}, ensure_ascii=False) for text, label in body]


FORMS = {
    "clean.csv": delimited,
    "unix.csv": partial(delimited, lineterminator="\n", quoting=csv.QUOTE_ALL),
    "semicolons.csv": partial(delimited, delimiter=";"),
    "tabs.tsv": partial(delimited, delimiter="\t"),
    "headers.CSV": partial(delimited, header=(" Text", "LABEL ")),
    "title.csv": lambda body: (
        "My data, 2026\r\n\r\n" + delimited([*body[:2], (), ("", ""), *body[2:]])
    ),
    "lines.jsonl": lambda body: "\r\n".join(objects(body)) + "\r\n\r\n",
    "array.json": lambda body: "[\n" + ",\n".join(objects(body)) + "\n]",
    "lists.json": lambda body: json.dumps(
        {"original": [t for t, _ in body[:3]], "sampled": [t for t, _ in body[3:]]},
        ensure_ascii=False,
    ),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", FORMS)
def test_a_file_as_people_save_it(folder, name, encoding):
    for machine in [MACHINE] if encoding == "cp1252" else [MACHINE, EXOTIC]:
        (folder / name).write_bytes(FORMS[name](rows(machine)).encode(encoding))
        named = encoding if encoding == "cp1252" else None
        assert load(folder / name, encoding=named) == [HUMAN, machine]


@pytest.mark.parametrize("seed", range(30))
def test_any_text_survives_any_form(folder, seed):
    rng = random.Random(seed)
    alphabet = "ab 0,;\t\"'\n\r\\{}[]é’\u200b\u2028о🙂\ufeff\x85"
    machine = ["".join(rng.choices(alphabet, k=rng.randrange(1, 30))) for _ in range(3)]
    for name, form in FORMS.items():
        (folder / name).write_bytes(form(rows(machine)).encode(rng.choice(["utf-8", "utf-16"])))
        assert load(folder / name) == [HUMAN, machine], name


def test_a_workbook(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes, on a sheet of their own"])
    sheet = book.create_sheet()
    for row in ["My data"], [], [None, "Text ", "Label"], [], [None, 1984, "AI"]:
        sheet.append(row)
    for text, label in rows(["007", *EXOTIC]):
        sheet.append([None, text.replace("\r", "_x000D_"), label])  # As Excel stores a return.
    book.save(folder / "a.xlsx")
    assert load(folder / "a.xlsx") == [HUMAN, ["1984", "007", *EXOTIC]]


def test_a_folder_of_text_files(folder):
    for label, texts, encoding in (
        ("Human", HUMAN, "utf-8-sig"),
        ("machine", [*EXOTIC[:2], ""], "utf-16"),
    ):
        (place := folder / "data" / label).mkdir(parents=True)
        (place / ".DS_Store").write_bytes(b"\0\1")
        for number, text in enumerate(texts):
            (place / f"{number}.txt").write_bytes(text.encode(encoding))
    assert load(folder / "data") == [HUMAN, [*EXOTIC[:2], ""]]
    assert File(path="data").load(folder, None).paired
    (place / "essay.docx").touch()
    with pytest.raises(UserError, match=r"machine/essay\.docx is not a \.txt"):
        load(folder / "data")


def layout(objects, **options):
    found = Columns(**options).dataset(records.from_objects(objects))
    return [
        [(r.text, r.document, r.domain, r.rewrites.get("paraphrased")) for r in c]
        for c in (found.human, found.machine)
    ]


def test_raids_layout(caplog):
    names = "id", "adv_source_id", "source_id", "model", "attack", "domain", "generation"
    raid = [
        dict(zip(names, row.split(), strict=True))
        for row in (
            "h h h human none news H",
            "m m h gpt4 none news M",
            "x m h gpt4 number news M2",
            "y h h human number news H2",
        )
    ]
    assert layout(raid) == [[("H", "h", "news", None)], [("M", "h", "news", None)]]
    assert "2 rows that RAID has attacked are left out" in caplog.text
    assert layout(raid, stored_attack="number")[1] == [("M", "h", "news", "M2")]
    with pytest.raises(UserError, match="its attacks are number"):
        layout(raid, stored_attack="synonym")


def test_hc3s_and_m4s_layouts(folder):
    hc3 = {"question": "Q", "human_answers": ["a", "b"], "chatgpt_answers": ["c"], "source": "law"}
    (folder / "one.jsonl").write_text(json.dumps(hc3))
    assert load(folder / "one.jsonl") == [["a", "b"], ["c"]]
    assert layout([hc3, hc3])[1] == [("c", "0", "law", None), ("c", "1", "law", None)]
    m4 = [{"human_text": "h", "machine_text": m, "source": "wiki", "source_ID": 7} for m in "xy"]
    assert layout(m4) == [
        [(text, "wiki 7", "wiki", None) for text in texts] for texts in ("h", "xy")
    ]


def test_parquet_and_big_endian(folder):
    pd.DataFrame(rows(EXOTIC), columns=["text", "label"]).to_parquet(folder / "a.parquet")
    (folder / "a.csv").write_bytes(
        codecs.BOM_UTF16_BE + delimited(rows(EXOTIC)).encode("utf-16-be")
    )
    assert load(folder / "a.parquet") == load(folder / "a.csv") == [HUMAN, EXOTIC]


@pytest.mark.parametrize(
    ("labels", "machine_label"),
    [
        ((" Human", "AI "), None),
        (("human", "LLM"), None),
        ((1, 0), "0"),
        (("0.0", "1.0"), "1"),
        (("real", "gpt"), "GPT"),
    ],
)
def test_labels(folder, labels, machine_label):
    (folder / "a.csv").write_bytes(delimited(rows(labels=labels)).encode())
    assert load(folder / "a.csv", machine_label=machine_label) == [HUMAN, MACHINE]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\na,0\nb,1\n", "line 2 has the label 0.*machine_label=1"),
        ("a.csv", 'text,label\n"a\nb",human\nc,d,machine\n', "line 4 has more cells"),
        ("a.csv", "text,label\na,human\nb,robot\n", "line 3 has the unknown label 'robot'"),
        ("a.csv", "text,label\na,human\nb,\n", "line 3 has no label"),
        ("a.csv", 'text,label\n"a,human\nb,machine\n', "line 2 has a stray or unclosed quote"),
        ("a.csv", "body,class\na,human\n", "needs the columns `text` and `label`.*'body', 'class'"),
        ("a.csv", "text,label,Text\na,human,b\n", "two columns named text"),
        ("a.csv", "id,text,label\n1,a,human\n1,b,human\n", "line 3 repeats the id '1'"),
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n" + "x" * 1_000_001 + ",human", "over 1,000,000 characters"),
        ("a.jsonl", '{"text": "a", "label": "human"}\n{"text": oops}', "line 2 is not valid JSON"),
        ("a.jsonl", '{"text": null, "label": "human"}', "no string under `text`"),
        ("a.json", '{"original": ["a", "b"], "sampled": ["c"]}', "original has 2, sampled has 1"),
        ("a.json", "[" * 200_000, "nested too deeply"),
        ("a.parquet", "text,label", "not a Parquet file"),
        ("a.xlsx", "text,label", "not an xlsx workbook"),
        ("a.doc", "text,label", "extension is not one of"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_is_refused_with_its_cause(folder, name, content, message):
    (folder / name).write_text(content)
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        load(folder / name)


@pytest.mark.parametrize("name", ["my data (1), v=2.json", "é'${x}[0].json", "2024.json"])
def test_a_path_may_hold_any_character(cli, folder, name):
    (folder / name).write_text(json.dumps(pairs(4)))
    for flags in [], ["-m"], ["hydra.verbose=false"]:
        done = cli("run", *flags, "--data", name, "attack=none", "detector=newlines")
        assert done.status == 0, done.err
        assert name.removesuffix(".json") in done.out


@pytest.mark.parametrize("wrap", [dict, pd.DataFrame, datasets.Dataset.from_dict])
def test_data_in_memory(folder, wrap):
    data = wrap({"text": ["a", "b\n", "c\n\n"], "label": ["human", "ai", "ai"]})
    results = detectbench.run("attack=none", "detector=newlines", data=data, progress=False)
    assert results.to_pandas("scores")["score"].tolist() == [0, 1, 2]


def test_a_folder_that_the_datasets_library_loads(cli, folder, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", folder / "hf")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    (folder / "mine").mkdir()
    (folder / "mine" / "test.jsonl").write_text("\n".join(objects(rows(EXOTIC))))
    cli("run", "dataset=hub", "dataset.hub.path=mine", "attack=none", "detector=newlines")
    (row,) = cli("report", "results", "--format", "csv").rows
    assert (row["dataset"], row["n_human"], row["n_machine"]) == ("mine", "3", "3")


def test_a_sample_has_whole_documents_both_classes_and_every_domain():
    def texts(label, domains):
        return [
            Row(f"{d}{i}", f"{label}{d}{i}", f"{label}{d}{i // 2}", d)
            for d in domains
            for i in range(40)
        ]

    whole = Dataset(texts("h", "abc"), texts("m", "abc"))
    small, large = whole.sample(10, 0), whole.sample(20, 0)
    assert len(small.human) + len(small.machine) == 20
    assert (
        {row.domain for row in small.human} == {row.domain for row in small.machine} == set("abc")
    )
    assert set(small.human) < set(large.human)
    assert set(Dataset(whole.human[::-1], whole.machine[::-1]).sample(10, 0).human) == set(
        small.human
    )
    assert set(whole.sample(10, 1).human) != set(small.human)


def test_the_default_dataset(folder):
    found = Sotu().load(folder, None)
    assert len({row.text for row in (*found.human, *found.machine)}) == 400
    for human, machine in zip(found.human, found.machine, strict=True):
        assert 30 <= len(human.text.split()) == len(machine.text.split()) <= 80
        assert human.text.split()[:10] == machine.text.split()[:10]


def test_the_default_dataset_can_be_built_again(cli, paths):
    models = f"builder.model={paths['instruct']}", f"builder.tokenizer={paths['gpt2']}"
    assert cli("build-dataset", "new.jsonl", "builder.documents=5", *models).status == 0
    new, packaged = (Sotu(path).load(None, None) for path in ("new.jsonl", None))
    assert len(new.human) == 5
    assert all(b.text[:60] == a.text[:60] for a, b in zip(new.human, packaged.human, strict=False))


def test_a_published_file_is_downloaded_once_and_its_hash_checked(folder):
    (served := folder / "site" / "o" / "r" / "c" / "d").mkdir(parents=True)
    (served / "f.json").write_bytes(content := json.dumps(pairs(2)).encode())
    handler = partial(SimpleHTTPRequestHandler, directory=folder / "site")
    with serving(handler) as (_, address):
        source = partial(Published, "o/r", "c", "d", host=address)
        with pytest.raises(UserError, match="hash does not match"):
            source("f.json", "0").load(folder / "data", None)
        with pytest.raises(UserError, match=r"cannot download .*404.*data_dir=FOLDER"):
            source("g.json", "0").load(folder / "data", None)
        assert not (folder / "data").exists()
        good = source("f.json", hashlib.sha256(content).hexdigest())
        first = good.load(folder / "data", None)
    assert good.load(folder / "data", None) == first


def test_a_file_that_changes_its_encoding_is_refused(folder):
    first, last = "text,label\ncafé au lait and more,human\n", "café,ai\n"
    (folder / "a.csv").write_bytes(first.encode() + last.encode("cp1252"))
    with pytest.raises(UserError, match="line 3 has a character that is not UTF-8"):
        File(path="a.csv").load(None, None)
