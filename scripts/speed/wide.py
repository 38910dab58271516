"""Times every method through `detectbench.run`, and how near the machine's limit it runs.

    python scripts/speed/wide.py WORDS DOCUMENTS [METHOD ...]

The texts have that many words. The limit is the time that the method's linear layers would take at
the machine's matrix-multiply rate. Loading is left out. CoPA and the searches use little effort.
"""

import sys
import tempfile
import time
from pathlib import Path

sys.path.extend(str(Path(__file__).parents[2] / name) for name in ("scripts", "tests"))

import detectbench
from detectbench.benchmark.pipeline import run
from detectbench.benchmark.pipeline.rewriting import Rewriting
from detectbench.benchmark.runtime.models import linear
from detectbench.benchmark.runtime.models.loading import Loaded
from detectbench.benchmark.runtime.models.pool import ModelPool

from speed.rows import matmul_rate
from tiny import TEXTS

EFFORT = {
    "copa": ["max_tries=1"],
    "raft": ["rate=0.03"],
    "redteam_genetic": ["population=2", "max_generations=3"],
    "redteam_prompt": ["examples=2", "rounds=1", "candidates=2"],
    "adversarial_paraphrase": ["sampling.top_k=2", "sampling.max_new_tokens=60"],
}


def documents(words, count):
    texts = [" ".join(" ".join((TEXTS * 2)[i:]).split()[:words]) for i in range(0, 200, 3)]
    return {"original": texts[:count], "sampled": texts[-count:]}


class Meter:
    """Counts the seconds and the linear layers' operations of some stages of a run."""

    def __init__(self):
        self.flop = 0
        forward = linear.CpuLinear.forward

        def counted(layer, x):
            self.flop += 2 * x.numel() * layer.weight.shape[0]
            return forward(layer, x)

        linear.CpuLinear.forward = counted
        self.watch("attack", Rewriting, "rewrites")
        self.watch("detector", run, "sweep")
        self.watch("detector", run, "score_texts")
        self.loading = 0
        for owner, name in (ModelPool, "load"), (ModelPool, "tokens"), (Loaded, "ready_to_write"):
            self.leave_out(owner, name)

    def leave_out(self, owner, name):
        real = getattr(owner, name)

        def loading(*arguments, **options):
            began, result = time.perf_counter(), real(*arguments, **options)
            self.loading += time.perf_counter() - began
            return result

        setattr(owner, name, loading)

    def watch(self, group, owner, stage):
        real = getattr(owner, stage)

        def watched(*arguments):
            began, before = time.perf_counter() - self.loading, self.flop
            result = real(*arguments)
            self.totals[group][0] += time.perf_counter() - self.loading - began
            self.totals[group][1] += self.flop - before
            return result

        setattr(owner, stage, watched)

    def run(self, group, name, data):
        self.totals = {"attack": [0, 0], "detector": [0, 0]}
        words = {"attack": "none", "detector": "newlines", group: name}
        with tempfile.TemporaryDirectory() as folder:
            results = detectbench.run(
                *(f"{key}={value}" for key, value in words.items()),
                *(f"{group}.{name}.{setting}" for setting in EFFORT.get(name, ())),
                *(f"{key}_dir={folder}/{key}" for key in ("cache", "results")),
                "folds=2",
                "device=cpu",
                "dtype=float32",
                data=data,
                progress=False,
            )
        if results.failures:
            raise detectbench.UserError(results.failures[0].message)
        return self.totals[group]


def main(words, count, *names):
    data, meter, rate = documents(int(words), int(count)), Meter(), matmul_rate(2048)
    print(f"{rate / 1e9:.0f} GFLOP/s\n\n| Method | s/text | Of the limit | Whole call, s |")
    print("|---|--:|--:|--:|")
    for entry in detectbench.list_methods():
        if entry.group in ("attack", "detector") and (not names or entry.name in names):
            began, texts = time.perf_counter(), int(count) * (1 + (entry.group == "detector"))
            try:
                seconds, flop = meter.run(entry.group, entry.name, data)
            except detectbench.UserError as error:
                print(f"| `{entry.name}` | {str(error)[:60]} | | |", flush=True)
                continue
            share, whole = f"{flop / rate / seconds:.0%}" * bool(flop), time.perf_counter() - began
            print(f"| `{entry.name}` | {seconds / texts:.4f} | {share} | {whole:.1f} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
