"""All of a table is used as it was written, or else it is refused by name."""

import csv
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import detectbench
from detectbench import UserError
from detectbench.benchmark.data.files import File, InMemory
from detectbench.benchmark.data.layouts import Columns

FOUR = {"text": list("abcd"), "label": ["human", "ai", "human", "ai"]}


def read(data, **options):
    return InMemory(data, Columns(**options)).load(None, None)


def load(folder, name, content, **options):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return File(path=name, **options).load(None, None)


def texts(dataset):
    return [[row.text for row in rows] for rows in (dataset.human, dataset.machine)]


def documents(dataset):
    """Each document's texts, joined."""
    grouped = {}
    for row in (*dataset.human, *dataset.machine):
        grouped.setdefault(row.document, []).append(row.text)
    return sorted("".join(sorted(own)) for own in grouped.values())


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)


def test_every_sheet_is_read_or_named(folder, caplog):
    first = [["text", "label"], ["a", "human"], ["== b ==", "ai"]]
    workbook("a.xlsx", first, [["Notes"]], [["label", "text"], ["human", "c"], ["ai", "d"]])
    assert texts(File(path="a.xlsx").load(None, None)) == [["a", "c"], ["== b ==", "d"]]
    assert "are left out: 'Sheet2'\n" in caplog.text


@pytest.mark.parametrize("wrap", [np.array, pd.Series, pd.Categorical, pa.array, tuple, iter])
def test_a_column_may_be_any_array(wrap):
    assert documents(read(FOUR | {"document": wrap([1, 1, 2, 2])})) == ["ab", "cd"]


def test_a_single_value_and_an_index_are_columns():
    assert {row.domain for row in read(FOUR | {"domain": "law"}).human} == {"law"}
    frame = pd.DataFrame(FOUR | {"document": [1, 1, 2, 2]}).set_index("document")
    assert documents(read(frame)) == ["ab", "cd"]


@pytest.mark.parametrize("gap", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, "", "NA", "nan"])
def test_a_gap_is_no_document_and_no_label(gap):
    for wrap in dict, pd.DataFrame:
        assert len(documents(read(wrap(FOUR | {"document": [1, gap, gap, gap]})))) == 4
        with pytest.raises(UserError, match="item 2 has no label"):
            read(wrap({"text": ["a", "b"], "label": [1, gap]}), machine_label="1")


@pytest.mark.parametrize("column", ["document", "id"])
@pytest.mark.parametrize("names", [[1, 1.0, 2, np.float64(2)], ["1", "1.0", "2.0", "2"]])
def test_a_number_is_one_document_however_it_is_written(column, names):
    assert documents(read(FOUR | {column: names})) == ["ab", "cd"]


def test_a_row_without_a_document_joins_no_other():
    rows = [{"text": "a", "label": "ai"}, {"text": "b", "label": "human", "document": 0}]
    assert documents(read(rows)) == ["a", "b"]
    pairs = {"original": ["a", "c"], "sampled": ["b", "d"], "document": [None, 0]}
    assert documents(read(pairs)) == ["ab", "cd"]
    with pytest.raises(UserError, match="row 1 has no `id`"):
        read([rows[0], {"text": "b", "label": "human", "id": 0}])


@pytest.mark.parametrize("setting", ["text", "label", "id", "document", "domain"])
@pytest.mark.parametrize("data", [FOUR, {"original": ["a"], "sampled": ["b"]}])
def test_a_named_column_must_exist(setting, data):
    with pytest.raises(UserError, match=f"dataset.file.{setting}=nope names no column"):
        read(data, **{setting: "nope"})


def test_names_that_were_given_for_another_file_may_be_missing():
    assert len(read(FOUR, human="a", machine="b", document="c", borrowed=True).human) == 2


def test_columns_that_would_hide_each_other_are_refused(folder):
    cells, names = ["a", "b", "ai"], ["text", "text", "label"]
    for data in (
        [{"Text": "a", "text": "b", "label": "ai"}],
        FOUR | {"TEXT": list("efgh")},
        pd.DataFrame([cells], columns=names),
        pa.table([[cell] for cell in cells], names),
    ):
        with pytest.raises(UserError, match="two columns named text"):
            read(data)
    with pytest.raises(UserError, match="two columns named text"):
        load(folder, "a.jsonl", '{"text": "a", "text": "b", "label": "ai"}')


@pytest.mark.parametrize("labels", ["human gpt4 claude", "claude gpt4 human", "gpt4 claude ai"])
def test_a_third_label_is_not_taken_as_human(folder, labels):
    content = "text,label\n" + "".join(f"{label},{label}\n" for label in labels.split())
    line = labels.split().index("claude") + 2
    with pytest.raises(UserError, match=f"line {line} has the unknown label 'claude'"):
        load(folder, "a.csv", content, machine_label="gpt4")
    assert "claude" in texts(load(folder, "a.csv", content, machine_label=["gpt4", "claude"]))[1]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac_roman", "It’s late."),
        ("mac_roman", "Un été à Paris."),
        ("cp1251", "Добрый вечер."),
        ("koi8_r", "Добрый вечер."),
        ("cp1253", "Καλημέρα"),
        ("cp1250", "Było późno."),
        ("cp1250", "Děkuji."),
        ("cp1254", "Yağmur yağıyor."),
        ("gbk", "我们走吧。"),
        ("shift_jis", "こんにちは"),
        ("euc_kr", "안녕하세요"),
        ("cp1252", "„Grüße“ – it’s déjà vu"),
    ],
)
def test_another_encoding_is_refused_until_it_is_named(folder, encoding, text):
    content = f"text,label\n{text},human\nb,ai\n".encode(encoding)
    with pytest.raises(UserError, match=r"dataset\.file\.encoding="):
        load(folder, "a.csv", content)
    assert texts(load(folder, "a.csv", content, encoding=encoding)) == [[text], ["b"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("named", [None, "cp1252"])
def test_unicode_needs_no_setting_and_ignores_a_wrong_one(folder, encoding, named):
    content = "text,label\ncafé,human\n雨,ai".encode(encoding)
    assert texts(load(folder, "a.csv", content, encoding=named)) == [["café"], ["雨"]]


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("text", ["crème", "Győr", "雨"])
def test_a_stray_byte_is_refused_at_its_line(folder, start, text):
    with pytest.raises(UserError, match="line 3 has a character that is not UTF-8"):
        load(folder, "a.csv", f"{start}text,label\n{text},human\n".encode() + b"\xe9,ai\n")


@pytest.mark.parametrize(
    "content",
    [
        'text\tlabel\n"Go\thuman\nSix foot 2"\tai\n',
        'label,text\nhuman,"Go\nhuman,Stop\nai,Six foot 2"\n',
        'original\tsampled\n"Go\ta\nSix foot 2"\tb\n',
    ],
)
def test_stray_quotes_merge_no_rows(folder, content):
    with pytest.raises(UserError, match="line 2 opens a quote"):
        load(folder, "a.csv", content)


def test_a_text_of_several_lines_and_a_repeated_header(folder):
    content = 'text,label\n"Well, yes\nand no",human\ntext,label\nb,ai\n'
    assert texts(load(folder, "a.csv", content)) == [["Well, yes\nand no"], ["b"]]


def test_settings_name_a_pair_of_columns_and_an_encoding(cli, folder):
    (folder / "a.csv").write_bytes("Before,After\nДождь идёт,b\n".encode("cp1251"))
    words = "run", "--data", "a.csv", "attack=none", "detector=newlines"
    assert "encoding=nope is unknown" in cli(*words, "dataset.file.encoding=nope").refusal()
    words += ("dataset.file.encoding=cp1251",)
    assert "dataset.file.human= and dataset.file.machine=" in cli(*words).refusal()
    assert "give both" in cli(*words, "dataset.file.human=Before").refusal()
    assert cli(*words, "dataset.file.human=Before", "dataset.file.machine=After").status == 0
    assert detectbench.load("results").cells[0].texts("human") == ["Дождь идёт"]


def test_m4s_other_files(folder):
    bloomz = {"abstract": "a", "machine_text": "Prompt. b", "machine_abstract": "b"}
    assert texts(read([bloomz])) == [["a"], ["b"]]
    reviews = [
        {"human_text": ["a", "b"], "machine_text": ["c"]},
        {"human_text": ["d"], "machine_text": ["e", "f"]},
    ]
    assert documents(read(reviews)) == ["abc", "def"]
    assert documents(load(folder, "a.jsonl", json.dumps(reviews[0]))) == ["abc"]


def table(rng):
    """Rows with awkward texts, of which some have no document."""
    pieces = ["é", "雨", "NA", "007", '"', ",", ";", "\t", "\n", " ", "=", "word"]
    return [
        {
            "text": "x".join(rng.choices(pieces, k=rng.randrange(2, 12))),
            "label": number % 2,
            "document": rng.choice([None, *range(12)]),
            "domain": rng.choice(["law", "news"]),
        }
        for number in range(60)
    ]


def forms(rows, rng):
    """The table in each format, with its rows and columns in a new order each time."""

    def frame():
        return pd.DataFrame(rng.sample(rows, len(rows)))[rng.sample([*rows[0]], 4)]

    frame().to_csv("a.csv", index=False, na_rep="NA")
    frame().to_csv("a.tsv", sep="\t", encoding="utf-16", quoting=csv.QUOTE_ALL)
    frame().to_json("a.jsonl", orient="records", lines=True)
    frame().to_json("a.json")
    frame().to_parquet("a.parquet")
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as book:
        (whole := frame())[:25].to_excel(book, sheet_name="one", index=False)
        whole[25:].to_excel(book, sheet_name="two", index=False)
    yield from (f"a.{end}" for end in ("csv", "tsv", "jsonl", "json", "parquet", "xlsx"))
    yield frame().convert_dtypes()
    yield {name: column.to_numpy() for name, column in frame().items()}
    yield pa.Table.from_pandas(frame())
    yield [{k: v for k, v in row.items() if v is not None} for row in rng.sample(rows, len(rows))]


@pytest.mark.parametrize("seed", range(10))
def test_a_table_is_the_same_in_every_format_and_order(seed):
    def content(dataset):
        classes = dataset.human, dataset.machine
        return documents(dataset), [sorted((r.text, r.domain) for r in rows) for rows in classes]

    expected = content(read(rows := table(rng := random.Random(seed)), machine_label="1"))
    for form in forms(rows, rng):
        source = InMemory(form, Columns(machine_label="1"))
        source = File(path=form, machine_label="1") if isinstance(form, str) else source
        assert content(source.load(None, None)) == expected, form


def test_a_table_gives_the_same_figures_in_every_format_and_order():
    """A TPR's interval is left out: its random draws follow the order of the rows."""

    def figures(data):
        words = "attack=none", "detector=[newlines,shortcut]", "dataset.file.machine_label=1"
        results = detectbench.run(*words, "limit=14", data=data, progress=False)
        metrics = pd.json_normalize([cell.metrics for cell in results.cells])
        return metrics.filter(regex="^auroc|(?<!low)(?<!high)$").to_numpy(float)

    first, *others = map(figures, forms(table(rng := random.Random(0)), rng))
    assert len(first) == 2
    for other in others:
        assert other == pytest.approx(first, nan_ok=True)
