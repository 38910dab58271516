"""Follows each walk-through as it is written, and finds the output that it shows."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from detectbench.benchmark.config import settings

from helpers import ROOT, code_blocks

pytestmark = pytest.mark.real


@pytest.fixture(autouse=True)
def one_cache(folder, tmp_path_factory, monkeypatch):
    """The pages use the same texts, so each is scored once."""
    monkeypatch.setattr(settings, "default_cache", lambda: tmp_path_factory.getbasetemp() / "pages")


def words(text):
    """Without spacing and times, which are not part of what a page promises."""
    return re.sub(r"it takes .*", "", text).split()


@pytest.mark.parametrize("page", ["data", "detector", "entry"])
def test_a_walk_through(page, cli):
    blocks = code_blocks(ROOT / "docs" / "walkthroughs" / f"{page}.md")
    for (language, block), (next_language, shown) in zip(
        blocks, [*blocks[1:], ("", "")], strict=True
    ):
        if language == "python":
            Path(block.split()[1]).write_text(block)
        for line in block.replace("\\\n", "").splitlines() if language == "sh" else ():
            program, *arguments = shlex.split(line)
            if program == "python":
                runpy.run_path(*arguments)
                continue
            done = cli(*arguments)
            assert done.status == (2 if shown.startswith("error:") else 0), done.err
            if next_language == "text":
                assert " ".join(words(shown)) in " ".join(words(done.out + done.err))


def test_the_readmes_python_example(capsys):
    blocks = code_blocks(ROOT / "README.md")
    at = [language for language, _ in blocks].index("python")
    exec(blocks[at][1], {"__name__": "__main__"})
    assert words(capsys.readouterr().out) == words(blocks[at + 1][1])
