"""A built-in class's output may change only with its version, or users would get stale results.

tests/golden/values.json has every output on tiny models, with the versions in its cache key. If a
test here fails, undo the change, or raise the version that it names and then record the values:

    pytest tests/test_golden.py --record-golden
"""

import json
import shutil
import zlib
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from test_contract import ATTACKS, DETECTORS

from detectbench import Runtime, Sampling
from detectbench.attacks.mixing import Mixing
from detectbench.attacks.shared.edits import Edit
from detectbench.attacks.stored import Replayed, Stored
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.build import Method, adapt, build, instantiate
from detectbench.benchmark.data.dataset import Dataset, Row
from detectbench.benchmark.data.twins import Twins
from detectbench.benchmark.pipeline.fitting import Fold
from detectbench.benchmark.pipeline.rewriting import Rewriting
from detectbench.benchmark.pipeline.scoring import score_texts
from detectbench.benchmark.plugins import calls, learns
from detectbench.benchmark.quality.claims import Reader
from detectbench.benchmark.quality.gate import Gate
from detectbench.benchmark.quality.meaning import Meaning
from detectbench.benchmark.quality.similarity import PSP
from detectbench.benchmark.runtime.generation import local
from detectbench.benchmark.runtime.requests import CORE_VERSION, Completion
from detectbench.benchmark.storage.keys import VERSIONS
from detectbench.detectors.shared.encoder_crops import unpack
from detectbench.detectors.shared.one_pass import OnePass
from detectbench.detectors.shared.perturbations import Perturbed

import tiny
from tiny import TEXTS

GOLDEN = Path(__file__).with_name("golden")
SOME = [f"{TEXTS[0]} In 1984, the color of a center cost 25. It was so.", TEXTS[1]]
RECORD = "`pytest tests/test_golden.py --record-golden`"


@pytest.fixture(scope="module")
def steady(paths, tmp_path_factory):
    """The tiny models, with weights that do not depend on how a library draws or trains them."""
    folder, copies = tmp_path_factory.mktemp("steady"), {}
    for name, path in paths.items():
        copies[name] = str(shutil.copytree(path, folder / name))
        weights = load_file(file := folder / name / "model.safetensors")
        for key, old in weights.items():
            rng = np.random.RandomState(zlib.crc32(f"{name} {key}".encode()))
            drawn = (
                rng.normal(0, 0.3, old.shape)
                if old.ndim > 1
                else np.full(old.shape, "weight" in key)
            )
            weights[key] = drawn.astype(old.dtype)
        if name == "t5":
            weights = {
                k: v.astype(np.float32) for k, v in load_file(GOLDEN / "t5.safetensors").items()
            }
        save_file(weights, file, {"format": "pt"})
    return copies


def versions(described):
    if isinstance(described, dict) and "version" in described:
        yield described["id"], described["version"]
    if isinstance(described, dict | list):
        for item in described.values() if isinstance(described, dict) else described:
            yield from versions(item)


def close(a, b):
    if isinstance(a, dict) and isinstance(b, dict):
        return close([*a.items()], [*b.items()])
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(close, a, b, strict=True))
    return a == (pytest.approx(b, rel=5e-3, abs=2e-3, nan_ok=True) if isinstance(b, float) else b)


@pytest.fixture
def hold(request):
    """Compares an output with the one that is stored under its name."""

    def check(name, described, output):
        stored = json.loads((GOLDEN / "values.json").read_text())
        now = {"core": CORE_VERSION, **dict(versions(described))}
        output = json.loads(
            json.dumps(output), parse_float=lambda text: float(f"{float(text):.5g}")
        )
        if name in stored and stored[name]["versions"] == now:
            assert close(output, stored[name]["output"]), f"{name} changed; raise one of {now}"
            return
        assert request.config.getoption("--record-golden"), f"{name} is new at {now}; run {RECORD}"
        stored[name] = {"versions": now, "output": output}
        lines = (f"{json.dumps(key)}: {json.dumps(stored[key])}" for key in sorted(stored))
        (GOLDEN / "values.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")

    return check


@pytest.fixture
def rt(hold, request, monkeypatch):
    """A runtime. `rt.hold()` checks every table that it filled: a step has a version too."""
    rt, tables, table = Runtime("cpu", "float32"), {}, Runtime.table

    def watched(self, kind, plugin, *more, **options):
        opened = table(self, kind, plugin, *more, **options)
        tables[opened] = kind, self.identity.describe(plugin)
        return opened

    def hold_all():
        for opened, (kind, described) in tables.items():
            rows = [row[:-1] for _, row in sorted(opened._values.items())]
            if described.get("id") == "encoder_crops":
                rows = [unpack(row[0])[:, :2].tolist() for row in rows]
            case = request.node.name.partition("[")[2].rstrip("]") or "others"
            hold(f"{case}: {kind} of {described.get('id') or described['class']}", described, rows)

    monkeypatch.setattr(Runtime, "table", watched)
    rt.hold = hold_all
    return rt


def option(steady, group, name):
    (config,) = compose.jobs(tiny.overrides(steady, **{f"{group}s": [name]}))
    return build(config, group, name)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector(steady, rt, name):
    detector = option(steady, "detector", name)
    fold = Fold(TEXTS[10:13], TEXTS[110:113]) if learns(detector.plugin) else None
    assert all(s.reason is None for s in score_texts(detector, SOME, rt, calls.silent, fold))
    rt.hold()


@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack(steady, rt, name, monkeypatch):
    if name in ("surprisal", "back_translation", "temp_paraphraser"):
        # They drop a reply that never ends, and those of random weights never do.
        monkeypatch.setattr(local, "Completion", lambda text, _, ids: Completion(text, False, ids))
    assert len(calls.rewrite(option(steady, "attack", name).plugin, SOME, rt)) == 2
    rt.hold()


@pytest.mark.parametrize("rule", ["similarity"])
def test_copa_under_its_authors_rule(steady, rt, rule):
    calls.rewrite(replace(option(steady, "attack", "copa").plugin, retry=rule), SOME, rt)
    rt.hold()


class Reversed(Edit):
    def edit(self, text, rng):
        return "".join(self.some(text[::-1], rng))


class Worst(OnePass):
    def statistic(self, s):
        return s.logprob.min().item()


@dataclass(frozen=True)
class Longer(Perturbed):
    def statistic(self, text, perturbed):
        return sum(map(len, perturbed)) - len(text)


def test_the_bases_and_the_classes_of_the_core(steady, rt, hold, folder):
    perturber = option(steady, "detector", "npr").plugin.perturber
    for detector in (
        Worst(steady["gpt2"]),
        Longer(steady["gpt2"], perturber),
        lambda t: [*map(len, t)],
    ):
        score_texts(Method("", adapt(detector, "detector")), SOME, rt, calls.silent)
    twins = Twins(steady["instruct"], steady["gpt2"], "Write.", "{prefix}", Sampling(9))
    for attack in Reversed(0.1), twins:
        calls.rewrite(attack, SOME, rt)

    (config,) = compose.jobs([*tiny.overrides(steady), f"quality.judge={steady['instruct']}"])
    gate, text = instantiate(config, config["quality"], "quality", Gate), SOME[0]
    rewrites = "", text[:60], text * 3, f"Sure, here is the text: {text}", text[9:], "x y " * 70
    verdicts = gate.measure([(text, rewrite) for rewrite in rewrites], rt, calls.silent)
    hold("gate", rt.identity.describe(gate), [*map(astuple, verdicts)])
    reader = Reader(steady["bert"], steady["nli"])
    claims = rt.cached(reader, [json.dumps([text, other]) for other in (text[9:], *SOME)])
    meaning = Meaning(reader, 0.2, 0.2, 0.6, 0.55, 16, 0.35, 0.12)
    hold("meaning", rt.identity.describe(meaning), [meaning.fault(*each) for each in claims])
    psp = PSP(tiny.psp(folder / "psp"))
    hold("psp", rt.identity.describe(psp), psp.compare([("CAT dog", "dog sun")], rt))
    hold("mixing", rt.identity.describe(Mixing(0.5)), Mixing(0.5).mix(*SOME, rt))
    stored = Rewriting(Method("", Stored()), "", Dataset.parallel(["a"], ["b"], ["c"]))
    hold("stored", rt.identity.describe(Stored()), [*map(astuple, stored.rewrites(rt))])
    named = Dataset([], [Row("", "a", "", rewrites={"one": "b", "two": "c"})])
    replayed = Rewriting(Method("", Replayed("two")), "", named).rewrites(rt)
    hold("replayed", rt.identity.describe(Replayed("two")), [*map(astuple, replayed)])
    rt.hold()


def test_every_id_is_unique_and_has_a_golden_value(steady):
    for group, names in ("detector", DETECTORS), ("attack", ATTACKS):
        assert all(type(option(steady, group, name).plugin) in VERSIONS for name in names)
    declared = [(each["id"], each["version"]) for each in VERSIONS.values()]
    assert len(dict(declared)) == len(declared)
    stored = json.loads((GOLDEN / "values.json").read_text()).values()
    assert set(declared) <= {pair for case in stored for pair in case["versions"].items()}
