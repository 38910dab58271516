"""The tables that each form of `bench.py` prints. A row that fails does not stop the others."""

import gc
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from unittest import SkipTest

import torch

from detectbench.benchmark.errors import first_line
from detectbench.benchmark.runtime.models import heap

import tiny
from speed import gpu_checks, limits, parity, setups
from speed.rows import Bench

ROWS = "parity", *setups.ROWS


def _against_cpu(device, wanted):
    if wanted and "parity" not in wanted:
        return
    print(f"\nAgainst the CPU, on tiny float32 models. {setups.machine(device)}\n")
    print("| Work | CPU, s | This device, s | Largest error |\n|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        yield from parity.rows(device, paths := tiny.build(folder))
        for name, check in gpu_checks.CHECKS.items() if device != "cpu" else ():
            yield name, partial(_passes, name, check, paths)


def _passes(name, check, paths):
    check(paths)
    print(f"| {name} | | | passed |", flush=True)


def _against_twins(setup, wanted):
    bench = Bench(setup())
    if rows := [row for row in wanted or bench.setup.rows if row in setups.ROWS]:
        print(f"\n{bench.setup.describe()}\n")
        print("| Work | Plain, s/text | Batched | Ours | Against plain | Against batched | |")
        print("|---|--:|--:|--:|--:|--:|---|")
    for row in rows:
        yield row, heap.tuned()(getattr(bench, row))


def _twins(setup, *arguments, **options):
    return partial(_against_twins, partial(setup, *arguments, **options))


FORMS = {
    "small": [_twins(setups.small)],
    "bfloat16": [_twins(setups.small, "bfloat16")],
    "limits": [limits.table],
    "gpu": [
        partial(_against_cpu, "cuda"),
        _twins(setups.miniature, "cuda"),  # Only float32 can give the same tokens.
        _twins(setups.gpu, "auto", rows=tuple(row for row in setups.ROWS if row != "binoculars")),
        _twins(setups.gpu, "bfloat16", rows=("scoring", "binoculars", "tocsin")),
    ],
    "tiny": [partial(_against_cpu, "cpu"), _twins(setups.miniature)],
}


def _lacks_a_library(error):
    name = isinstance(error, ModuleNotFoundError) and error.name
    return name and not sys.modules.get(name.partition(".")[0])


@contextmanager
def _noting_errors(name, counts):
    try:
        yield
    except Exception as error:
        skipped = isinstance(error, SkipTest) or _lacks_a_library(error)
        counts[outcome := "skipped" if skipped else "failed"] += 1
        print(f"| {name} | | | {outcome}: {first_line(error)} |", flush=True)
        if not skipped:
            traceback.print_exc()


def _print(rows, counts):
    for name, row in rows:
        with _noting_errors(name, counts):
            row()
            counts["passed"] += 1


def run(tables, wanted=()):
    """Each table yields `(name, row)`, and a row prints itself. Returns the exit status."""
    counts, began = Counter(passed=0, skipped=0, failed=0), time.monotonic()
    for table in tables:
        with _noting_errors("The whole table", counts):
            _print(table(wanted), counts)
        gc.collect()  # The next table needs the memory of this one's models.
        torch.cuda.empty_cache()
    totals = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    print(f"\n{totals}, in {time.monotonic() - began:.0f} s")
    return int(bool(counts["failed"] or not counts["passed"]))
