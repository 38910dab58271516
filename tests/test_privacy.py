"""No secret is stored or published, and a name is no path."""

import json
from dataclasses import dataclass, field

import pytest

import detectbench
from detectbench.benchmark.config import compose
from detectbench.benchmark.storage.keys import flat
from detectbench.benchmark.storage.privacy import safe_override, without_paths, without_secrets

from helpers import ROOT

SAMPLES = ROOT / "tests" / "formats" / "2"


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {name: "FAKE"}
            for name in (
                *("api_key", "APIKey", "apikey", "accessToken", "HF_TOKEN", "key2", "passwd"),
                *("client_secret", "secret_key_base", "aws_secret_access_key", "auth"),
            )
        ),
        {"headers": {"Authorization": "FAKE", "x-api-key": "FAKE", "Cookie": "FAKE"}},
        {"headers": [["Authorization", "FAKE"], ["x-api-key", "FAKE"]]},
        {"headers": {"X-Mine": "Bearer FAKE"}},
        {"api_keys": ["FAKE", "FAKE-2"], "tokens": ["FAKE"]},
        {"credentials": {"login": "FAKE"}, "keys": {"openai": "FAKE"}},
        {"arguments": ["run", "--api-key", "FAKE"]},
        {"options": '{"api_key": "FAKE, FAKE", "n": 1}'},
        {"url": "https://me:FAKE@example.org/?api-key=FAKE&password=FAKE"},
        {"password": 918273645},
    ],
)
def test_a_secret_setting_is_hidden(settings):
    shown = flat(settings)
    assert "FAKE" not in str(shown)
    assert "918273645" not in str(shown)
    assert without_secrets(shown) == shown


@pytest.mark.parametrize(
    "word",
    [
        "detector.a.client={api_key:FAKE}",
        "+detector.a.client={n:1, headers:{Authorization:'Basic FAKE,FAKE'}}",
        "detector.a.client={api_keys:[FAKE,FAKE],n:1}",
        "detector.a.clients=[{token:FAKE},{token:FAKE}]",
        "detector.a.client=choice({key:FAKE},{key:FAKE})",
        "detector.a.api_keys=[FAKE,FAKE]",
        "detector.a={accessToken:FAKE}",
        "detector.a.headers.x-api-key=FAKE",
        "detector.a.key=${oc.env:KEY,FAKE}",
    ],
)
def test_a_secret_in_an_override_is_hidden(word):
    assert "FAKE" not in (safe := safe_override(word))
    assert safe.count("n:1") == word.count("n:1")
    assert safe_override(safe) == safe


@pytest.mark.parametrize(
    "word",
    [
        "max_tokens=128,256",
        "max_tokens=null",
        "detector.lastde.bins_per_token=5",
        "detector.a.double_special_tokens=True",
        "detector.a.sampling={max_new_tokens:30,top_k:5}",
        "detector.secret.tokenizer=gpt2",
        "detector.a.monkey=1",
        "endpoint.api_key_env=MY_KEY",
        "detector.a.client={api_key:${oc.env:KEY}}",
        "detector.a.Authorization='Bearer ${oc.env:KEY}'",
        "attack.a.prompt='Keep the key: its meaning'",
    ],
)
def test_other_overrides_stay(word):
    assert safe_override(word) == word


def test_no_built_in_setting_is_taken_for_a_secret():
    for group in "attack", "detector", "dataset":
        for name in compose.options(group):
            assert "hidden-" not in str(flat(compose.defaults(group, name)))


@dataclass(frozen=True)
class Keyed:
    client: dict = field(default_factory=dict)
    api_keys: tuple = ("FAKE-1",)

    def score(self, texts, rt):
        return [*map(len, texts)]


def published(folder):
    paths = [p for p in folder.rglob("*") if p.is_file() and "plotly" not in p.name]
    return b"".join(path.read_bytes() for path in paths)


def test_a_secret_reaches_no_result_entry_or_site(cli, folder):
    (folder / "options" / "detector").mkdir(parents=True)
    (folder / "options/detector/keyed.yaml").write_text("keyed: {_target_: test_privacy.Keyed}")
    words = "--config-dir", "options", "detector=keyed", "+detector.keyed.client={api_key:FAKE-2}"
    assert cli("run", f"suite={SAMPLES / 'sample.suite.json'}", *words).status == 0
    detectbench.submit("results", "entry.json", training_data="none")
    detectbench.build_leaderboard(["results"], "site")
    assert b"FAKE-" not in published(folder)


def test_a_secret_that_is_already_stored_is_not_published(folder):
    entry = json.loads((SAMPLES / "entry.json").read_text())
    entry |= {"settings": {"accessToken": "FAKE-1"}, "command": "run 'a.b={api_key:FAKE-2}'"}
    (folder / "entry.json").write_text(json.dumps(entry))
    detectbench.build_leaderboard(["entry.json", SAMPLES / "sample.suite.json"], "site")
    assert b"FAKE-" not in published(folder / "site")


@pytest.mark.parametrize("name", ["~50M RoBERTa w/ LoRA", "/r/ detector", "results/cells"])
def test_an_entrys_name_is_no_path(folder, name):
    (folder / "results" / "cells").mkdir(parents=True)
    made = detectbench.submit(SAMPLES / "results", "e.json", name=name, training_data="none")
    assert made.cells[0].name("detector") == name
    detectbench.build_leaderboard(["e.json", SAMPLES / "sample.suite.json"], "site")
    assert f",{name}," in (folder / "site/downloads/0-0-5-gated.csv").read_text()


def test_a_tilde_starts_a_path_only_before_a_folder():
    assert without_paths(["~50M w/ LoRA", "~/a/b", "~me/a/b"]) == ["~50M w/ LoRA", "b", "b"]
