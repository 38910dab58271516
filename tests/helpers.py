"""What several test files share."""

import csv
import io
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path

import detectbench
from detectbench.benchmark.runtime.generation.local import job_seed

from tiny import TEXTS

ROOT = Path(__file__).parents[1]
# The published datasets and their reference scores, where a folder beside the checkout has them.
SHARED = Path(os.environ.get("DETECTBENCH_SHARED") or ROOT.parent / "shared")


def first_try(prompt):
    return job_seed(0, prompt, 0, 0)


def code_blocks(page):
    """The language and the text of each block of code on a Markdown page."""
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def pairs(count):
    """Parallel lists of distinct texts."""
    return {"original": TEXTS[:count], "sampled": TEXTS[100 : 100 + count]}


def assert_same(folder, other):
    """Two results folders have the same cells and rewrites, and the same scores up to rounding."""
    import pytest  # The benchmarks use this file on machines that lack it.

    first, second = ({c.id: c for c in detectbench.load(f).cells} for f in (folder, other))
    assert first.keys() == second.keys()
    for a, b in ((first[key], second[key]) for key in first):
        assert a.summary.texts == b.summary.texts
        assert a.scores()["invalid"] == b.scores()["invalid"]
        scores = [cell.scores()["score"].to_pylist() for cell in (a, b)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-4)
        assert a.metrics["tpr_gated_at_5"] == b.metrics["tpr_gated_at_5"]


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def refusal(self):
        """The one line of a run that was refused."""
        assert self.status == 2, self.err
        assert self.out == ""
        (line,) = self.err.splitlines()
        assert line.startswith("error: ")
        return line


@contextmanager
def serving(handler):
    """A local HTTP server, and its address."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server, f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def process(*words, **options):
    """`detectbench WORDS` in a process of its own."""
    command = [sys.executable, "-m", "detectbench", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    return Printed(done.returncode, done.stdout, done.stderr)
