import subprocess
import sys

from helpers import ROOT

# Stands for a machine that has only torch, transformers and what they need. Its Python may
# be too old for lazy imports.
BARE = """
import runpy, sys
absent = "hydra omegaconf wandb datasets pyarrow pandas sklearn scipy rapidfuzz nltk pytest"
absent += " msgspec openai confusable_homoglyphs"
sys.modules |= dict.fromkeys(absent.split())
sys.set_lazy_imports_filter(lambda importer, *_: not str(importer).startswith("detectbench"))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_benchmark_runs_on_a_bare_machine_and_its_two_sides_agree():
    command = [sys.executable, "-c", BARE, ROOT / "scripts" / "speed" / "bench.py", "tiny"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    assert (done.stdout.count("scores within"), done.stdout.count("same tokens")) == (7, 4)
