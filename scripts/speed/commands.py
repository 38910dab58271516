"""Times each command in a process of its own, at the size of the standard suite.

    python scripts/speed/commands.py FOLDER [OVERRIDE ...]

The first run fills a cache in FOLDER for eight detectors. Their model is tiny, but has gpt2's
tokenizer, so its token statistics have gpt2's size. Only the run on four texts uses gpt2 itself.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

sys.path.extend(str(Path(__file__).parents[2] / name) for name in ("scripts", "tests"))

import transformers as hf

import detectbench

from speed.setups import conf
from tiny import TEXTS

DETECTORS = "likelihood,logrank,rank,entropy,lrr,gltr,fast_detectgpt,newlines"
EDITED = """
import dataclasses, detectbench

@dataclasses.dataclass(frozen=True)
class Edited:
    model: detectbench.Model = "tiny"

    def score(self, texts, rt):
        return [s.logprob.sum().item() + {} for s in rt.token_stats(self.model, texts)]
"""


def seconds(*words):
    """Before each process, the statistic is edited, and the small run's folder is removed."""
    Path("edited.py").write_text(EDITED.format(time.time()))
    shutil.rmtree("small", ignore_errors=True)
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - began


def prepare():
    gpt2 = detectbench.Runtime().hub.fetch(conf("models", "small")["scorer"])
    if not Path("tiny").exists():
        hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=8, n_layer=1, n_head=1)).save_pretrained("tiny")
        hf.AutoTokenizer.from_pretrained(gpt2).save_pretrained("tiny")
    Path("four.json").write_text(json.dumps({"original": TEXTS[:2], "sampled": TEXTS[-2:]}))


def main(folder, *overrides):
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    prepare()
    suite = ["suite=standard", "cache_dir=cache", "models.scorer=tiny", *overrides]
    words, edited = [*suite, f"detector=[{DETECTORS}]"], [*suite, "results_dir=edited"]
    one = [*suite, "detector=fast_detectgpt", "results_dir=one"]
    four = ["attack=none", "detector=fast_detectgpt", "cache_dir=small/c", "results_dir=small/r"]
    for filled in words, one:
        seconds("-m", "detectbench", "run", *filled)
    commands = {
        "--help": (["--help"], None),
        "list": (["list"], "list_methods()"),
        "run, four new texts": (
            ["run", "--data", "four.json", *four],
            f"run(*{four}, data='four.json').table()",
        ),
        "run, one cached detector": (["run", *one], f"run(*{one}).table()"),
        "run, eight cached detectors": (["run", *words], f"run(*{words}).table()"),
        "run, an edited statistic": (
            ["run", "--detector", "edited.py:Edited", *edited],
            f"run(*{edited}, detectors=['edited.py:Edited']).table()",
        ),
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
    for kept in detectbench.list_cache("cache_dir=cache"):
        if kept.kind == "token statistics":
            print(f"\nThe token statistics of {kept.texts:,} texts take {kept.size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 1 else sys.exit(__doc__)
