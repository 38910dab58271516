"""Times the main job as a whole process, beside a plain program that does the same.

    python scripts/speed/process.py [OVERRIDE ...]      such as limit=24

The plain program takes one text at a time. It draws the same random numbers, so the two must agree.
It scores each distinct text once, as we do, and is spared our quality gate, metrics and plot.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.extend(str(Path(__file__).parents[2] / name) for name in ("scripts", "tests"))

import numpy as np
import torch

import detectbench
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.inputs import UserInputs
from detectbench.benchmark.pipeline.prepare import prepare

from plain import Plain, scoring
from speed.baselines import OneAtATime


@dataclass
class Cosine:
    encoder: Plain
    threshold: float

    def vector(self, text):
        ids = self.encoder.ids(text)[0]
        windows = ids[1:-1].tensor_split(max(1, -(-(len(ids) - 2) // 254)))
        rows = (torch.cat([ids[:1], window, ids[-1:]])[None] for window in windows)
        return sum(self.encoder.model(row)[0][0].mean(0) for row in rows)

    def compare(self, pairs, _):
        return [torch.cosine_similarity(*map(self.vector, pair), 0).item() for pair in pairs]


@torch.inference_mode()
def plain(out, *overrides):
    job = prepare(compose.jobs(overrides)[0], UserInputs())
    (dataset,), found = job.datasets.values(), {m.name: m.plugin for m in job.attacks}
    found |= {method.name: method.plugin for method in job.detectors}

    def load(model, kind="AutoModelForCausalLM"):
        return Plain.load(job.rt.hub.fetch(model), kind, job.rt.device)

    copa, tocsin, took = found["copa"], found["tocsin"], Counter()
    similarity = Cosine(load(copa.similarity.model, "AutoModel"), copa.similarity.threshold)
    rt, texts = (
        OneAtATime(load(copa.model)),
        [row.text for row in (*dataset.human, *dataset.machine)],
    )
    for name, attack in (
        ("copa", replace(copa, similarity=similarity)),
        ("raidar_a", found["raidar_a"]),
    ):
        began = time.perf_counter()
        texts += [attack.rewrite([row.text], rt)[0].text for row in dataset.machine]
        took[name] = time.perf_counter() - began
    lm, bart = load(found["logrank"].model), load(tocsin.model, "AutoModelForSeq2SeqLM")
    roberta = load(found["roberta"].model, "AutoModelForSequenceClassification")
    twins = {
        "logrank": lambda text: scoring.logrank(lm, text),
        "fast_detectgpt": lambda text: scoring.fast_detectgpt(lm, text),
        "tocsin": lambda text: scoring.tocsin(lm, bart, text, tocsin.features.damaged(text, rt)),
        "roberta": lambda text: scoring.classifier(roberta, text),
    }
    scores = {}
    for name, twin in twins.items():
        began = time.perf_counter()
        scores[name] = {text: twin(text) for text in set(texts) if lm.ids(text).numel() > 1}
        took[name] = time.perf_counter() - began
    Path(out).write_text(json.dumps([scores, took]))


def seconds(*words):
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main(*overrides):
    with tempfile.TemporaryDirectory() as folder:
        words = [*overrides, f"cache_dir={folder}/cache", f"results_dir={folder}/results"]
        ours, again = (seconds("-m", "detectbench", "run", *words) for _ in range(2))
        print(f"Ours: {ours:.0f} s, and {again:.1f} s from the cache", flush=True)
        slow = seconds(__file__, "plain", f"{folder}/plain.json", *words)
        scores, took = json.loads(Path(folder, "plain.json").read_text())
        print(f"Plain: {slow:.0f} s, which is {slow / ours:.2f}×")
        gaps, same, each = [], {}, Counter()
        for cell in detectbench.load(f"{folder}/results").cells:
            texts, theirs = (
                cell.texts("human") + cell.texts("attacked"),
                scores[cell.name("detector")],
            )
            same |= {text: text in theirs for text in texts}
            pairs = zip(texts, cell.scores()["score"].to_pylist(), strict=True)
            gaps += [abs(s - theirs[t]) / max(1, abs(s)) for t, s in pairs if t in theirs]
            each[cell.name("attack")] = cell.summary.quality.seconds_per_text
    print("Its stages:", ", ".join(f"{name} {value:.0f} s" for name, value in took.items()))
    print("Our attacks:", ", ".join(f"{name} {value:.2f} s/text" for name, value in each.items()))
    print(f"{sum(same.values())} of {len(same)} texts are the same, scored within {max(gaps):.0e}")
    # Rounding can tip a token, and with it the rest of a rewrite.
    assert np.mean([*same.values()]) > 0.9
    assert max(gaps) < 5e-3


if __name__ == "__main__":
    plain(*sys.argv[2:]) if sys.argv[1:2] == ["plain"] else main(*sys.argv[1:])
