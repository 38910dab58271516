"""The detectors that are trained against attacks."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

import detectbench
from detectbench.benchmark.runtime.scoring import training

import tiny
from plain import scoring
from tiny import TEXTS


def planted(start, count):
    """Machine texts that are in capitals, which even a tiny random model can learn to see."""
    texts = [" ".join(text.split()[:12]) for text in TEXTS[start : start + count]]
    return {"original": texts, "sampled": [text.upper() for text in texts]}


@pytest.fixture
def train_file(folder):

    (folder / "train.json").write_text(json.dumps(planted(0, 40)))
    return "train_dataset=train.json"


@pytest.mark.parametrize(("model", "index"), [("roberta", 0), ("bert", 1)])
def test_fine_tuning_learns_and_saves_an_ordinary_classifier(
    bench, cli, paths, folder, train_file, monkeypatch, model, index
):
    settings = f"model={paths[model]}", f"machine_index={index}", "training.epochs=10"
    own = [train_file, *(f"detector.finetuned.{setting}" for setting in settings)]
    data = planted(50, 20)
    found = bench(*own, detectors=["finetuned"], data=data)
    assert next(found.rows())["auroc"] > 0.95

    monkeypatch.setattr(training, "fine_tune", pytest.fail)  # The cache has it.
    own = [*tiny.overrides(paths, detectors=["finetuned"]), *own]
    done = cli("train", "finetuned", "--out", "mine", *own)
    again = detectbench.run(*done.out.split()[2:], "attack=none", "results_dir=r", data=data)
    scores = [row["score"] for row in found.rows("scores")]
    assert [row["score"] for row in again.rows("scores")] == pytest.approx(scores, abs=1e-4)
    stock = transformers.pipeline("text-classification", "mine", device="cpu", top_k=None)
    chances = {each["label"]: each["score"] for each in stock([data["original"][0]])[0]}
    assert chances["machine"] == pytest.approx(torch.tensor(scores[0]).sigmoid().item(), abs=1e-4)
    assert "is not empty" in cli("train", "finetuned", "--out", "mine", *own).refusal()


@pytest.mark.parametrize(
    ("top_layers", "changed"),
    [
        (0, {"classifier"}),
        (1, {"classifier", "encoder"}),
        ("null", {"classifier", "encoder", "embeddings"}),
    ],
)
def test_frozen_layers_stay_as_they_were(paths, train_file, top_layers, changed):
    own = [*tiny.overrides(paths, detectors=["finetuned"]), train_file]
    detectbench.train(
        "mine", "finetuned", *own, f"detector.finetuned.training.top_layers={top_layers}"
    )
    before, after = (load_file(Path(p) / "model.safetensors") for p in (paths["roberta"], "mine"))
    differ = (name for name in before if not torch.equal(before[name], after[name]))
    assert {name.removeprefix("roberta.").split(".")[0] for name in differ} == changed


class Spy:
    seen = None

    def fit(self, human, machine, rt):
        Spy.seen = sorted(human), sorted(machine)
        return self

    def score(self, texts, rt):
        return [len(text) for text in texts]


def test_matched_training_texts_give_no_length_or_spacing_away(bench, folder):
    (folder / "train.json").write_text(
        '{"original": ["a b c d e f g", "h i j k l"], "sampled": ["A\\nB C D E", "H I J K L M"],'
        ' "paraphrased": ["1  2 3", "4"]}'
    )
    words = "train_dataset=train.json", "train_attack=stored"
    for protocol in "protocol=matched", "train_protocol=matched":
        bench(*words, protocol, detectors=[Spy()])
        # A rewrite that is too short to be valid sets no length.
        assert Spy.seen == (["a b c", "h i j k l"], ["1 2 3", "4", "A B C", "H I J K L"])
    bench(*words, "protocol=matched", "train_protocol=as_is", detectors=[Spy()])
    assert "A\nB C D E" in Spy.seen[1]


def test_a_layers_states_are_those_of_stock_transformers(rt, paths):
    stock = transformers.AutoModel.from_pretrained(paths["base"])
    for text, states in zip(TEXTS[:3], rt.encode(paths["base"], TEXTS[:3], layer=1), strict=True):
        ids = torch.tensor(rt.tokens(paths["base"]).plain([text]))
        wanted = stock(ids, output_hidden_states=True).hidden_states[1][0]
        torch.testing.assert_close(states, wanted, rtol=1e-3, atol=1e-3)
    with pytest.raises(detectbench.UserError, match="has 2 layers, so no layer 3"):
        rt.encode(paths["base"], TEXTS[:1], layer=3)


def test_the_probe_against_its_plain_twin(method, twin, rt):
    probe, texts = method("detector", "probe"), [" ".join(text.split()) for text in TEXTS]
    human, machine, tested = texts[:8], texts[100:108], texts[20:24]
    models = twin("roberta", "AutoModel"), twin("base"), twin("instruct")
    with torch.inference_mode():
        wanted = scoring.probe(*models, human, machine, tested)
    fitted = probe.fit(human, machine, rt)
    assert fitted.score(tested, rt) == pytest.approx(wanted, abs=0.02)
    disguised = [text.replace(" ", " \n").replace("o", "\u043e\u200b") for text in tested]
    assert fitted.score(disguised, rt) == fitted.score(tested, rt)
