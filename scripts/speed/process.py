"""Times the main job as a whole process, beside two programs that do the same.

    python scripts/speed/process.py [OVERRIDE ...]      such as limit=24

The plain program takes one text at a time, and the batched one uses stock transformers with care.
Both draw our random numbers, so all three must agree. They get our settings of the allocator, score
each distinct text once, as we do, and are spared our quality gate, metrics and plot.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

sys.path.extend(str(Path(__file__).parents[2] / name) for name in ("scripts", "tests"))

import numpy as np
import torch

import detectbench
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.inputs import UserInputs
from detectbench.benchmark.pipeline.prepare import prepare
from detectbench.benchmark.runtime.models import heap

from plain import Plain, scoring
from speed import batched
from speed.baselines import OneAtATime, Stock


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


def _plain_scores(texts, lm, bart, roberta, damaged):
    return {
        "logrank": [scoring.logrank(lm, text) for text in texts],
        "fast_detectgpt": [scoring.fast_detectgpt(lm, text) for text in texts],
        "tocsin": [scoring.tocsin(lm, bart, text, damaged(text)) for text in texts],
        "roberta": [scoring.classifier(roberta, text) for text in texts],
    }


def _batched_scores(texts, lm, bart, roberta, damaged):
    both = batched.statistics(lm, texts, [batched.logrank, batched.fast_detectgpt])
    logrank, bases = zip(*both, strict=True)
    pairs = zip(texts, bases, strict=True)
    return {
        "logrank": logrank,
        "fast_detectgpt": bases,
        "tocsin": [batched.tocsin(bart, base, text, damaged(text)) for text, base in pairs],
        "roberta": batched.classifier(roberta, texts),
    }


PROGRAMS = {
    "batched": (partial(Stock, seeded=True), _batched_scores),
    "plain": (OneAtATime, _plain_scores),
}


@torch.inference_mode()
def program(name, out, *overrides):
    job = prepare(compose.jobs(overrides)[0], UserInputs())
    (dataset,), found = job.datasets.values(), {m.name: m.plugin for m in job.attacks}
    found |= {method.name: method.plugin for method in job.detectors}
    heap.keep(*heap.WORKING)

    def load(model, kind="AutoModelForCausalLM"):
        return Plain.load(job.rt.hub.fetch(model), kind, job.rt.device)

    (writer, score), copa, tocsin, took = PROGRAMS[name], found["copa"], found["tocsin"], {}
    similarity = Cosine(load(copa.similarity.model, "AutoModel"), copa.similarity.threshold)
    rt, machine = writer(load(copa.model)), [row.text for row in dataset.machine]
    texts = [*(row.text for row in dataset.human), *machine]
    attacks = {"copa": replace(copa, similarity=similarity), "raidar_a": found["raidar_a"]}
    for label, attack in attacks.items():
        began = time.perf_counter()
        texts += [rewrite.text for rewrite in attack.rewrite(machine, rt)]
        took[label] = time.perf_counter() - began
    lm, bart = load(found["logrank"].model), load(tocsin.model, "AutoModelForSeq2SeqLM")
    roberta = load(found["roberta"].model, "AutoModelForSequenceClassification")
    texts, began = [t for t in dict.fromkeys(texts) if lm.ids(t).numel() > 1], time.perf_counter()
    scores = score(texts, lm, bart, roberta, partial(tocsin.features.damaged, rt=rt))
    took["detectors"] = time.perf_counter() - began
    scores = {label: dict(zip(texts, values, strict=True)) for label, values in scores.items()}
    Path(out).write_text(json.dumps([scores, took]))


def seconds(*words):
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def _agreement(cells, scores):
    gaps, same = [], {}
    for cell in cells:
        texts, theirs = cell.texts("human") + cell.texts("attacked"), scores[cell.name("detector")]
        same |= {text: text in theirs for text in texts}
        pairs = zip(texts, cell.scores()["score"].to_pylist(), strict=True)
        gaps += [abs(s - theirs[t]) / max(1, abs(s)) for t, s in pairs if t in theirs]
    print(
        f"  {sum(same.values())} of {len(same)} texts are the same, scored within {max(gaps):.0e}"
    )
    # Rounding can tip a token, and with it the rest of a rewrite.
    assert np.mean([*same.values()]) > 0.9
    assert max(gaps) < 5e-3


def main(*overrides):
    with tempfile.TemporaryDirectory() as folder:
        words = [
            "dtype=float32",
            "attack.copa.retry=similarity",  # The baselines have no gate.
            *overrides,
            *(f"{k}_dir={folder}/{k}" for k in ("cache", "results")),
        ]
        ours, again = (seconds("-m", "detectbench", "run", *words) for _ in range(2))
        cells = detectbench.load(f"{folder}/results").cells
        each = {cell.name("attack"): cell.summary.quality.seconds_per_text for cell in cells}
        print(f"Ours: {ours:.0f} s, and {again:.1f} s from the cache")
        print(
            " ", ", ".join(f"{name} {value:.2f} s/text" for name, value in each.items()), flush=True
        )
        for name in PROGRAMS:
            slow = seconds(__file__, name, f"{folder}/{name}.json", *words)
            scores, took = json.loads(Path(folder, f"{name}.json").read_text())
            print(f"The {name} program: {slow:.0f} s, which is {slow / ours:.2f}×")
            print(" ", ", ".join(f"{stage} {value:.0f} s" for stage, value in took.items()))
            _agreement(cells, scores)


if __name__ == "__main__":
    (program if set(sys.argv[1:2]) & PROGRAMS.keys() else main)(*sys.argv[1:])
