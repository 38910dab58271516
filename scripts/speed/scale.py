"""Time and peak memory of the commands as the data grow, with a detector that takes no time.

python scripts/speed/scale.py texts 10000 100000 1000000   texts of 200 words
python scripts/speed/scale.py site 200 30 10               detectors, attacks and datasets
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from detectbench import cli
from detectbench.benchmark.pipeline import prepare, run
from detectbench.benchmark.results import cell, suite

DETECTOR = "def letters(texts):\n    return [t.count('e') + len(t) / 1e4 for t in texts]\n"


def timed(*words):
    """Run a command in a new process. Returns its seconds, its peak GB and its stages' seconds."""
    began = time.perf_counter()
    command = [sys.executable, __file__, "command", *map(str, words)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, words
    stages = json.loads(Path("stages.json").read_text())
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e9, stages


def stages_of(*words):
    stages = Counter(dict.fromkeys(["read", "score", "metrics"], 0))

    def watch(owner, name, stage):
        real = getattr(owner, name)

        def watched(*arguments):
            began = time.perf_counter()
            found = real(*arguments)
            stages[stage] += time.perf_counter() - began
            return found

        setattr(owner, name, watched)

    watch(prepare, "assemble", "read")
    watch(run, "sweep", "score")
    watch(cell, "measure", "metrics")
    status = cli.main(words)
    Path("stages.json").write_text(json.dumps(stages))
    sys.exit(status)


def megabytes(*folders):
    return sum(p.stat().st_size for f in folders for p in Path(f).rglob("*") if p.is_file()) / 1e6


def write_texts(count):
    """Made-up words with Zipf's frequencies, so that they compress about as language does."""
    rng, letters = np.random.default_rng(0), list("etaoinshrdlucmfwyp")
    words = np.array(["".join(rng.choice(letters, n)) for n in rng.integers(2, 9, 30_000)], object)
    with Path("texts.csv").open("w") as file:
        file.write("text,label\n")
        for start in range(0, count, 10_000):
            ranks = (len(words) ** rng.random((min(10_000, count - start), 200))).astype(int) - 1
            for i, row in enumerate(words[ranks].tolist()):
                file.write(f"{' '.join(row)},{'machine' if i % 2 else 'human'}\n")


def texts(*counts):
    Path("mine.py").write_text(DETECTOR)
    words = "run", "--data", "texts.csv", "--detector", "mine.py:letters", "attack=none"
    print("texts run GB read score metrics rerun GB report site MB:cache,cells,texts,site")
    for count in counts:
        write_texts(int(count))
        first, again = (timed(*words, "cache_dir=cache", "device=cpu") for _ in range(2))
        others = timed("report", "results"), timed("leaderboard", "results")
        figures = [*first[:2], *first[2].values(), *again[:2], *(each[0] for each in others)]
        figures += map(megabytes, ("cache", "results/cells", "results/texts", "site"))
        print(count, *(f"{figure:.2f}" for figure in figures), flush=True)
        for folder in "cache", "results", "site":
            shutil.rmtree(folder)


def write_entries(detectors, attacks, datasets):
    """The paper suite's first trial under many names, and entries with random scores."""
    data = suite.read("paper").data
    trials = []
    for dataset in range(datasets):
        for attack in range(attacks):
            trial = json.loads(json.dumps(data["trials"][bool(attack)]))
            trial["summary"]["dataset"]["name"] = f"dataset {dataset}"
            trial["summary"]["attack"]["name"] = f"attack {attack}" if attack else "none"
            for number, rewrite in enumerate(trial["rewrites"] if attack else ()):
                rewrite[0] = f"{attack} {number}"
            trials.append(trial)
    made = suite.Suite({**data, "name": "large", "trials": trials})
    Path("entries").mkdir()
    Path("entries/large.suite.json").write_bytes(made.dump())
    humans = {row[0] for row in data["lists"][trials[0]["human"]]}
    rng, ids = np.random.default_rng(0), sorted(made.ids())
    for number in range(detectors):
        scores = rng.normal([4 * number / detectors * (key not in humans) for key in ids])
        rows = [{"id": key, "score": score} for key, score in zip(ids, scores, strict=True)]
        head = {"format": 1, "suite": made.hash, "name": f"detector {number}"}
        entry = {**head, "training_data": "none", "scores": rows}
        Path(f"entries/{number}.json").write_text(json.dumps(entry))


def site(*sizes):
    from playwright.sync_api import sync_playwright

    write_entries(*map(int, sizes))
    seconds, peak, _ = timed("leaderboard", "entries")
    print(f"built in {seconds:.1f} s and {peak:.2f} GB; {megabytes('site'):.0f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for view in "ranking", "heat", "attacks", "roc":
            page.goto("about:blank")
            began = time.perf_counter()
            page.goto(f"{Path('site/index.html').absolute().as_uri()}#view={view}")
            page.wait_for_selector("[data-shown]")
            page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            print(f"{view} is drawn {time.perf_counter() - began:.2f} s after the page is opened")


if __name__ == "__main__":
    if sys.argv[1] == "command":
        stages_of(*sys.argv[2:])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        {"texts": texts, "site": site}[sys.argv[1]](*sys.argv[2:])
