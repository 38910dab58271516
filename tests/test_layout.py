"""The package declares what it holds and what it imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from helpers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
LAYERS = "api", "attacks", "benchmark", "cli", "conf", "detectors", "experiments", "leaderboard"
SOURCES = [path for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]


def canonical(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def test_every_folder_of_source_is_in_the_wheel():
    folders = {".".join(("detectbench", *path.parent.relative_to(ROOT).parts)) for path in SOURCES}
    assert {"detectbench", *folders} == set(PROJECT["tool"]["setuptools"]["packages"])


def test_every_library_that_is_imported_is_a_dependency():
    imported = set()
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    owners, declared = (
        packages_distributions(),
        {*map(canonical, PROJECT["project"]["dependencies"])},
    )
    libraries = imported - sys.stdlib_module_names
    assert {
        name for name in libraries if declared.isdisjoint(map(canonical, owners[name]))
    } == set()
