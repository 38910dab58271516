"""Times each command in a process of its own, at the size of the CoPA paper's Table 1.

    python scripts/speed/commands.py FOLDER [OVERRIDE ...]

That is 3 datasets of 150 documents, 4 attacks and 8 detectors. The first run fills a cache in
FOLDER, on tiny models; no command that is timed runs a model.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

sys.path.extend(str(Path(__file__).parents[2] / name) for name in ("scripts", "tests"))

import tiny

ATTACKS = ["none", "dipper", "raidar_a", "copa"]
DETECTORS = "logrank detectgpt dna_gpt fast_detectgpt raidar tocsin roberta r_detect"


def seconds(*words):
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began


def main(folder, *overrides):
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    if not Path("models").exists():
        tiny.build("models")
    paths = {path.name: str(path.absolute()) for path in Path("models").iterdir()}
    words = [*tiny.overrides(paths, ATTACKS, DETECTORS.split()), "cache_dir=cache", *overrides]
    words += ["dataset=[xsum,squad,longqa]", "detector.detectgpt.perturber.max_tries=1"]
    seconds("-m", "detectbench", "run", *words)
    commands = {
        "--help": (["--help"], None),
        "list": (["list"], "list_methods()"),
        "run, cached": (["run", *words], f"run(*{words}).table()"),
        "run --dry-run": (["run", "--dry-run", *words], f"plan(*{words})"),
        "report": (["report", "results"], "load('results').table()"),
        "report --scores": (["report", "results", "--scores"], "load('results').csv('scores')"),
        "compare": (["compare", "results", "detector"], "load('results').compare('detector')"),
        "leaderboard": (["leaderboard", "results"], "build_leaderboard(['results'], 'site')"),
        "leaderboard --accepted": (
            ["leaderboard", "results", "--accepted"],
            "build_leaderboard(['results'], 'site', accepted=True)",
        ),
    }
    print("| Command | Command line, s | Python, s |\n|---|--:|--:|")
    for name, (command, call) in commands.items():
        ways = [["-m", "detectbench", *command]]
        ways += [["-c", f"import detectbench; detectbench.{call}"]] if call else []
        took = [f"{median(seconds(*way) for _ in range(3)):.2f}" for way in ways]
        print(f"| `{name}` | {' | '.join(took)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
