"""Measures the gate's errors and its speed, on documents that its limits were not chosen on.

    python scripts/gate/errors.py [DOCUMENTS|speed] [OVERRIDE ...]

Half of the documents are spoilt as they stand, and half after a real rewrite that was valid.
`standard` itself has the shares of real rewrites that pass.
"""

import random
import sys
import time
from collections import Counter
from statistics import fmean

from detectbench.benchmark.config.build import build, instantiate
from detectbench.benchmark.config.compose import jobs
from detectbench.benchmark.config.settings import Settings, runtime
from detectbench.benchmark.metrics.rates import wilson
from detectbench.benchmark.plugins.calls import bar
from detectbench.benchmark.quality.gate import Gate
from detectbench.benchmark.runtime.models import heap
from detectbench.benchmark.storage.cache import Cache
from detectbench.benchmark.text import sentences

from damage import KINDS


def show(kind, *groups):
    def share(reasons):
        rejected = fmean(reason is not None for reason in reasons)
        low, high = wilson(rejected, len(reasons))
        return f"{100 * rejected:.0f} [{100 * low:.0f}–{100 * high:.0f}]"

    every = [reason for group in groups for reason in group]
    usual = Counter(filter(None, every)).most_common(1)
    parts = " | ".join(f"{100 * fmean(map(bool, g)):.0f}" if g else "" for g in groups)
    print(f"| {kind} | {len(every)} | {share(every)} | {parts} | {usual[0][0]} |", flush=True)


@heap.tuned()
def main(documents, overrides):
    (config,) = jobs(overrides)
    rt, gate = runtime(config), instantiate(config, config["quality"], "quality", Gate)
    standard = build(config, "dataset", "standard").plugin.load(Settings.of(config).data, rt)
    rng, half = random.Random(1), documents // 2
    rows = rng.sample(standard.machine, len(standard.machine))

    def reasons(pairs):
        return [quality.invalid for quality in gate.measure(pairs, rt, bar)]

    whole = (" ".join(sentences(row.text)[:-1]) for row in rows)
    plain = [(text, text) for text in whole if len(sentences(text)) > 4][:half]
    real = [(r.uncut.text, t) for r in rows if r.uncut for t in r.uncut.rewrites.values()]
    some = [p for p in real if len(p[0].split()) < 230 and len(sentences(p[1])) > 4][: 2 * half]
    valid = [pair for pair, reason in zip(some, reasons(some), strict=True) if not reason][:half]
    print("| Damage | Texts | Rejected, % | Of originals | Of rewrites | Usual reason |")
    print("|---|--:|--:|--:|--:|---|")
    for kind, spoil in KINDS.items():
        groups = (
            [(a, new) for a, b in pairs if (new := spoil(b, rng.choice(rows).text, rng)) != b]
            for pairs in (plain, valid)
        )
        show(kind, *map(reasons, groups))
    humans = {row.document: row.text for row in standard.human}
    twins = [row for row in rows if row.tags["source"] in ("copa", "gecscore", "dna", "outfox")]
    show(
        "a person's text on its subject",
        reasons([(r.text, humans[r.document]) for r in twins[:half]]),
        [],
    )


@heap.tuned()
def speed(overrides):
    (config,) = jobs(overrides)
    rt, gate = runtime(config), instantiate(config, config["quality"], "quality", Gate)
    standard = build(config, "dataset", "standard").plugin.load(Settings.of(config).data, rt)
    real = (
        (r.uncut.text, t) for r in standard.machine if r.uncut for t in r.uncut.rewrites.values()
    )
    first, *pairs = [pair for pair in real if 185 <= len(pair[0].split()) <= 215][::4][:33]
    rt.cache = Cache()
    gate.measure([first], rt, bar)
    began = time.perf_counter()
    gate.measure(pairs, rt, bar)
    print(f"{(time.perf_counter() - began) / len(pairs):.2f} s for a rewrite of 200 words")


if __name__ == "__main__":
    words = [word for word in sys.argv[1:] if "=" in word]
    if "speed" in sys.argv:
        speed(words)
    else:
        main(next((int(word) for word in sys.argv[1:] if word.isdigit()), 100), words)
