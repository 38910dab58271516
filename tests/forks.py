"""Runs a command many times, kills it at a random moment each time, and runs it again.

Every run is a fork of this process, which has imported torch but never used it. That saves each
of them several seconds. It prints, per round, the statuses of both runs.
"""

import contextlib
import json
import os
import random
import shutil
import signal
import sys
import time

import sklearn.linear_model  # noqa: F401
import transformers

from detectbench import Results, cli
from detectbench.benchmark.runtime.generation import local  # noqa: F401
from detectbench.benchmark.runtime.scoring import stats  # noqa: F401


def run(words, name, kill_after=None):
    """The run's exit status, or minus the signal that ended it."""
    if not (child := os.fork()):
        os.dup2(os.open(f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        os.dup2(2, 1)
        os._exit(cli.main([*words, f"cache_dir={name}/cache", f"results_dir={name}/results"]))
    if kill_after is not None:
        time.sleep(kill_after)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    rounds, words, rng = int(sys.argv[1]), sys.argv[2:], random.Random(0)
    for name in "AutoTokenizer", "GPT2LMHeadModel", "LlamaForCausalLM", "BertModel":
        getattr(transformers, name)
    Results.plot = lambda *_: None  # Drawing would be most of a run, and stores no result.
    began = time.monotonic()
    assert run(words, "whole") == 0
    took = time.monotonic() - began
    statuses = []
    for name in map(str, range(rounds)):
        share = (int(name) + rng.random()) / rounds
        while not (first := run(words, name, took * share)):  # It ended first, so aim earlier.
            shutil.rmtree(name)
            took *= 0.9
        statuses.append((first, run(words, name)))
    print(json.dumps(statuses))
