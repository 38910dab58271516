"""The research corpora, their pinned files, and the standard datasets that are drawn from them."""

import functools
import hashlib
import json
import pickle
import re
from collections import Counter, defaultdict
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from detectbench.benchmark.config import build, compose
from detectbench.benchmark.data import copies
from detectbench.benchmark.data.corpora import pins
from detectbench.benchmark.data.corpora.cleaning import body, clean, cut, prose
from detectbench.benchmark.data.corpora.documents import Documents
from detectbench.benchmark.data.corpora.small import small
from detectbench.benchmark.data.dataset import Row
from detectbench.benchmark.data.published import Pinned
from detectbench.benchmark.errors import UserError
from detectbench.benchmark.plugins import STORED
from detectbench.benchmark.storage.hashes import digest

from helpers import serving

REPLAYS = {
    "dipper_published": "dipper",
    "back_translation_published": "back_translation",
    "humanizer": "humanizer",
    "human_edit": "human_edit",
}
CONTENT = b'["a text"]'


@functools.cache
def option(group, name, *changes):
    (config,) = compose.jobs([f"{group}={name}", *(f"{group}.{name}.{c}" for c in changes)])
    return build.build(config, group, name).plugin


def site(content, asked, missing=0):
    """A server that answers every request with `content`, less its last `missing` bytes."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) - missing])

        def log_message(self, *_):
            pass

    return serving(Handler)


def pinned(address):
    return Pinned("o/r", "c", "a (b)/c&d.json", hashlib.sha256(CONTENT).hexdigest(), address)


def test_a_file_is_downloaded_once_from_its_commit_with_progress(folder, capsys):
    with site(CONTENT, asked := []) as (_, address):
        for _ in range(2):
            assert pinned(address).fetch(folder / "d" / "f.json").read_bytes() == CONTENT
    assert asked == ["/o/r/c/a%20%28b%29/c%26d.json"]
    printed = capsys.readouterr()
    assert "f.json: 100%" in printed.err
    assert not printed.out


@pytest.mark.parametrize(
    ("content", "missing", "message"),
    [(b"other", 0, "does not match the download"), (CONTENT, 3, "cannot download .*Incomplete")],
)
def test_a_wrong_or_broken_download_is_not_kept(folder, content, missing, message):
    with site(content, [], missing) as (_, address), pytest.raises(UserError, match=message):
        pinned(address).fetch(folder / "d" / "f.json")
    assert not (folder / "d").exists()


def test_a_changed_file_is_refused_and_left_alone(folder):
    (path := folder / "f.json").write_bytes(b"other")
    with site(CONTENT, asked := []) as (_, address), pytest.raises(UserError, match="delete it"):
        pinned(address).fetch(path)
    assert (path.read_bytes(), asked) == (b"other", [])


def test_a_corpus_downloads_only_what_it_needs_to_its_own_folder(folder, monkeypatch):
    content = json.dumps({"original": ["By a person."], "sampled": ["By a model."]}).encode()
    pin = pins._pins()["glimpse"]
    name = "exp_langs/data/chinese_chatgpt.raw_data.json"
    monkeypatch.setitem(pin["files"], name, hashlib.sha256(content).hexdigest())
    with site(content, asked := []) as (_, address):
        monkeypatch.setattr(pins, "HOST", address)
        dataset = option("dataset", "glimpse", "language=chinese").load(folder / "d", None)
    assert dataset.paired
    assert asked == [f"/baoguangsheng/glimpse/{pin['commit']}/{name}"]
    assert (folder / "d" / "baoguangsheng" / "glimpse" / name).read_bytes() == content


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_that_would_run_code_is_refused(folder, protocol):
    class Touches:
        def __reduce__(self):
            return Path.touch, (folder / "ran",)

    (path := folder / "texts.pkl").write_bytes(pickle.dumps(["a text", Touches()], protocol))
    with pytest.raises(UserError, match="is not plain data"):
        pins.unpickled(path)
    assert not (folder / "ran").exists()
    path.write_bytes(pickle.dumps(["a text"], protocol))
    assert pins.unpickled(path) == ["a text"]


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("# Title\n\nIt is **so**.\n- One\n2. Two", "It is so. One Two"),
        ("Sure! Here's a story for you:It began.", "It began."),
        ('It is "good".Then it ended.nnSo:1. Go', "It is good. Then it ended. So: Go"),
        ("I do n't , you 've , I' m , didn ' t ( so )", "I don't, you've, I'm, didn't (so)"),
        ("He said, ‘go’ to the boys’ dog’s home", "He said, go to the boys' dog's home"),
        ("Â£5 or $ 5, 000 , 8 % at 11: 39, top -class", "£5 or $5,000, 8% at 11:39, top-class"),
        ("See [this](_URL_0_) &amp; th\xadat", "See this & that"),
    ],
)
def test_cleaning(text, cleaned):
    assert clean(text) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "I apologize, but I will not continue the story: it is unkind.",
        "It was the end. Would you like me to go on?",
        "It happened on [Date] in the town.",
        r"It is $\alpha$ in the limit.",
        "It is <sent> a tag </sent> of the model.",
        "It was a cafÃ© in the town.",
        "Il pleut depuis hier soir sur toute la ville.",
    ],
)
def test_what_is_not_plain_prose_is_left_out(text):
    assert not prose(text)
    assert prose("It was a café in the town, and it cost £5.")


def test_a_body_starts_after_the_first_sentence_and_what_the_twin_also_says():
    human = "Mr. Ash met J. Bell. They sat down to eat at noon. It rained."
    assert body(human)[0] == "They"
    assert body("Mr. Ash met J. Bell. They sat down to talk. Day broke.", human)[0] == "Day"
    assert cut([["a"] * 43, ["b"] * 300]) == [" ".join("a" * 40), " ".join("b" * 40)]
    assert cut([["a"] * 42, ["b"] * 300]) is None


def test_a_near_copy_makes_no_document():
    def row(name, *spans):
        words = " ".join(f"the w{i}" for span in spans for i in span)
        return Row(name, f"It starts. So {words}", name)

    made = Documents()
    assert made.pair(row("a", range(50)), row("b", range(100, 150)))
    assert not made.pair(row("c", range(200, 250)), row("d", range(30, 80)))
    assert made.pair(row("c", range(200, 250)), row("e", range(40, 90)))


@pytest.mark.parametrize(("name", "key"), REPLAYS.items())
def test_each_attack_replays_its_rewrites(name, key):
    assert option("attack", name).replays == key


@pytest.fixture(scope="module")
def load(data_dir):
    @functools.cache
    def loaded(name, *changes):
        try:
            return option("dataset", name, *changes).load(data_dir, None)
        except UserError as error:
            if not str(error).startswith("cannot download"):
                raise
            pytest.skip(f"the published corpora cannot be had: {error}")

    return loaded


def rewrites(dataset):
    return Counter(name for row in dataset.machine for name in row.rewrites)


def check_rows(dataset):
    rows = [*dataset.human, *dataset.machine, *dataset.apart]
    assert len({row.id for row in rows}) == len(rows)
    assert all(row.text.strip() and row.domain and row.tags["source"] for row in rows)
    assert all(row.tags["generator"] and row.tags["kind"] for row in dataset.machine)
    assert all(note.endswith(".") for note in dataset.notes)
    assert not dataset.public


@pytest.mark.parametrize(
    ("words", "human", "machine", "rewritten"),
    [
        ("detectrl", 1008, 1008, {"dipper": 620, "back_translation": 1007}),
        ("gecscore", 1000, 2500, {}),
        ("outfox", 1000, 1500, {"dipper": 496}),
        ("outfox splits=[test] evasive=false", 500, 500, {"dipper": 496}),
        ("hart", 1250, 1250, {"humanizer": 723, "human_edit": 231}),
        ("dna", 3200, 2400, {"dipper": 2344}),
        ("mgteval", 1138, 802, {}),
        ("agt", 500, 566, {}),
        ("glimpse", 450, 450, {}),
        ("glimpse language=indonesian", 150, 150, {}),
        ("imbd", 150, 300, {}),
        ("imbd tasks=[polish]", 150, 150, {}),
        ("liang", 394, 91, {}),
        ("apt_eval", 300, 600, {}),
        ("adversarial", 2000, 1996, {}),
    ],
)
def test_a_corpus_is_read_whole(load, words, human, machine, rewritten):
    dataset = load(*words.split())
    assert (len(dataset.human), len(dataset.machine)) == (human, machine)
    assert rewrites(dataset) == rewritten
    check_rows(dataset)


def with_twins(dataset):
    humans = {row.document for row in dataset.human}
    return [row for row in dataset.machine if row.document in humans]


def long_words(text):
    return set(re.findall(r"[a-z]{5,}", text.lower()))


def test_detectrl_has_no_twins_and_no_rewrite_of_another_review(load):
    dataset = load("detectrl")
    assert not with_twins(dataset)
    assert set(Counter((r.domain, r.tags["generator"]) for r in dataset.machine).values()) == {63}
    reviews = {row: long_words(row.text) for row in dataset.machine if row.domain == "reviews"}
    for row in (row for row in reviews if "dipper" in row.rewrites):
        new = long_words(row.rewrites["dipper"])
        assert max(reviews, key=lambda other: len(reviews[other] & new)) == row


@pytest.mark.parametrize(
    ("name", "count"),
    [("gecscore", 2500), ("dna", 1600), ("agt", 496), ("mgteval", 136), ("liang", 91)],
)
def test_twins_are_joined_to_their_own_human_text(load, name, count):
    dataset = load(name)
    humans = {row.document: long_words(row.text) for row in dataset.human}
    twins = with_twins(dataset)
    assert len(twins) == count
    own, other = (
        sum(
            len(long_words(row.text) & humans[twins[i - shift].document])
            for i, row in enumerate(twins)
        )
        for shift in (0, 1)
    )
    assert own > 2 * other


def test_hart_names_its_tools_and_keeps_no_unchanged_text_as_a_rewrite(load):
    rows = [row for row in load("hart").machine if "humanizer" in row.rewrites]
    assert {row.tags["humanizer"] for row in rows} == {"bypassgpt", "humbot", "undetectable"}
    assert all(row.text.split() != row.rewrites["humanizer"].split() for row in rows)
    texts = [text for row in load("hart").machine for text in (row.text, *row.rewrites.values())]
    assert not any(mark in text for text in texts for mark in ("\r", "========", "# generation"))


@pytest.mark.parametrize(
    ("name", "kinds", "said"),
    [
        ("mgteval", {"paraphrase of a human text": 802}, "All 802"),
        ("outfox", {"written": 1000, "written to evade": 500}, "new essays"),
        ("imbd", {"written": 150, "polished human text": 150}, "polished"),
        ("adversarial", {"paraphrase of a machine text": 1996}, "already attacked"),
        ("dna", {"written": 2400}, "not the clean originals.*academic research only"),
        ("hart", {"written": 1250}, "no human texts.*academic research only.*185 of `humanizer`"),
        ("standard", {"written": 1692, "paraphrase of a human text": 360}, "360 of.*academic"),
    ],
)
def test_a_dataset_says_what_its_machine_texts_are(load, name, kinds, said):
    assert Counter(row.tags["kind"] for row in load(name).machine) == kinds
    assert re.search(said, " ".join(load(name).notes))


@pytest.fixture(scope="module")
def parts(load):
    assert option("dataset", "standard_small") == replace(
        option("dataset", "standard"), part="small"
    )
    return load("standard"), load("standard_dev"), small(load("standard"))


def by_document(dataset):
    texts = defaultdict(list)
    for row in [*dataset.human, *dataset.machine, *dataset.apart]:
        texts[row.document] += row.text, *row.rewrites.values()
    return texts


def test_the_standard_datasets_never_change(parts):
    def plain(row):
        fields = row.id, row.text, row.document, row.domain, dict(row.rewrites), dict(row.tags)
        return *fields, row.uncut and plain(row.uncut)

    assert [digest([*map(plain, [*d.human, *d.machine, *d.apart])]) for d in parts] == [
        "9e311a19a30d8b9489667b63b3576376",
        "1307b37775935f5b09f4b1f1a3249681",
        "222657843b6a81bd2e6c15a376ee8878",
    ]


def test_the_standard_datasets_hold_what_the_manual_says(parts):
    test, dev, _ = parts
    assert [(len(d.human), len(d.apart)) for d in parts] == [(2052, 1325), (509, 0), (260, 100)]
    assert len({row.domain for row in test.human}) == 8
    assert len({row.tags["generator"] for row in test.machine} - {"unknown"}) == 13
    for dataset in parts:
        check_rows(dataset)
        assert dataset.paired
        assert rewrites(dataset).keys() == {STORED, *REPLAYS.values()}
        assert min(rewrites(dataset).values()) >= 35
    assert {row.id for row in test.human}.isdisjoint(row.id for row in dev.human)
    unpolished = {row.document for row in test.apart if "kind" not in row.tags}
    assert unpolished == {row.document for row in test.apart}


def test_a_standard_document_has_one_length_and_no_formatting(parts):
    formatting = re.compile(r'[\n"“”‘’*#`]|  | [.,;:!?]|[a-z][.!?][A-Z]')
    for dataset in parts[:2]:
        for texts in by_document(dataset).values():
            (length,) = {len(text.split()) for text in texts}
            assert 40 <= length <= 200
            assert not any(map(formatting.search, texts))
        for human, row in zip(dataset.human, dataset.machine, strict=True):
            assert human.domain == row.domain
            assert " ".join(row.text.split()[:4]) not in human.text
            assert bool(row.uncut) == bool(row.rewrites)
            for name, text in row.rewrites.items():
                assert row.uncut.text.index(row.text) > 0
                assert row.uncut.rewrites[name].index(text) > 0


def test_no_two_standard_documents_share_a_text(parts):
    test, dev = map(by_document, parts[:2])
    assert test.keys().isdisjoint(dev)
    texts = [(document, text) for document, own in (test | dev).items() for text in own]
    owners = {}
    for (document, _), number in zip(texts, copies.originals(t for _, t in texts), strict=True):
        assert owners.setdefault(number, document) == document
    holders, sizes = defaultdict(list), []
    for i, (document, text) in enumerate(texts):
        words = re.findall(r"\w+", text.lower())
        runs = {" ".join(words[j : j + 8]) for j in range(len(words) - 7)}
        sizes.append(len(runs))
        for j, count in Counter(j for run in runs & holders.keys() for j in holders[run]).items():
            assert texts[j][0] == document or 4 * count < min(sizes[i], sizes[j])
        for run in runs:
            holders[run].append(i)


def test_the_small_dataset_is_nested_in_the_test_part(parts):
    test, _, sample = parts
    for side in "human", "machine", "apart":
        assert set(getattr(sample, side)) < set(getattr(test, side))
    assert sample.sample(40, 0).machine == test.sample(40, 0).machine
    assert set(test.sample(40, 0).machine) < set(test.sample(300, 0).machine)
