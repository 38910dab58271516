"""Installed outside the checkout, the main job runs from any folder."""

import re
import shlex
import shutil
import site
import subprocess
import sys
import venv

import pytest

import tiny
from helpers import ROOT, code_blocks


def call(*words, **options):
    done = subprocess.run(
        [*map(str, words)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository, under another name, of the files as they are now."""
    copy = tmp_path_factory.mktemp("source") / "my-clone"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "build")
    shutil.copytree(ROOT, copy, ignore=ignored)
    shutil.rmtree(copy / "results", ignore_errors=True)
    call("git", "init", "-q", copy)
    call("git", "add", ".", cwd=copy)
    call(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-qm",
        "all",
        cwd=copy,
    )
    return copy


def follow_the_docs(command, folder):
    """The path from a function to a ranked entry, as the docs give it."""
    blocks = code_blocks(ROOT / "docs" / "walkthroughs" / "entry.md")
    (folder / "mine.py").write_text(blocks[0][1])
    for line in (
        line for language, block in blocks if language == "sh" for line in block.splitlines()
    ):
        words = shlex.split(line)[1:]
        call(command, *words, *["cache_dir=cache"] * (words[0] == "run"))
    ranking = (folder / "site" / "downloads" / "1-0-5-gated.csv").read_text()
    assert re.search(r"sotu,1,binoculars(.*\n)+sotu,\d+,Repeated words,", ranking)
    assert (folder / "site" / "app.js").is_file()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_from_an_installed_copy(repository, folder, paths, source):
    pip, wanted = (sys.executable, "-m", "pip", "-q"), f"git+{repository.as_uri()}"
    if source == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", "dist", repository)
        (wanted,) = folder.glob("dist/*.whl")
    venv.create(folder / "env")
    python = folder / "env" / "bin" / "python"
    call(*pip, "--python", python, "install", "--no-deps", wanted)
    # The dependencies are borrowed from this environment. Its own .pth files are not followed.
    (packages,) = folder.glob("env/lib/*/site-packages")
    assert sorted(p.name.split("-")[0] for p in packages.iterdir()) == ["detectbench"] * 2
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert call(python, "-c", "import detectbench; print(detectbench.__file__)").startswith(
        str(packages)
    )

    grid = ["none", "copa", "raidar_a"], ["logrank", "fast_detectgpt", "tocsin", "roberta"]
    command = python.with_name("detectbench")
    assert "fast_detectgpt" in call(
        command, "run", "limit=4", "cache_dir=cache", *tiny.overrides(paths, *grid)
    )
    assert len(call(command, "report", "results", "--format", "csv").splitlines()) == 13
    call(command, "report", "results", "--examples", "page.html")

    if source == "wheel":
        follow_the_docs(command, folder)
        call(
            *pip, "--python", python, "install", "--no-deps", repository / "docs" / "plugin_package"
        )
        assert "How well the text compresses" in call(command, "list", "compression")
        assert "compression keeps the contract" in call(command, "check", "compression")
        sweep = "detector=glob(comp*)", "detector.compression.level=1,9", "attack=none"
        assert "compression (level=9)" in call(command, "run", "-m", *sweep, "cache_dir=cache")
