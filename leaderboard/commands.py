"""The command that gives a result again."""

import re
import shlex
from pathlib import Path

from ..benchmark.results.summary import MethodSummary, Summary
from ..benchmark.storage.keys import ORIGIN


def command(summary: Summary) -> str:
    """On a suite it runs every attack, and otherwise the result's own. It may have none."""
    overrides = dict(summary.overrides)

    def choose(group: str, method: MethodSummary) -> list[str]:
        if file := method.about.get("file"):
            return [f"--{group}", str(Path(method.settings.get(ORIGIN, ""), file))]
        return [] if group in overrides else [f"{group}={method.name}"]

    if summary.suite:
        words = [f"suite={summary.suite.option}"]
    else:
        words = [f"dataset={summary.dataset.name}"] if summary.built_in else ["--data", "FILE"]
        words = [] if "dataset" in overrides else words
        words += [*choose("attack", summary.attack), f"protocol={summary.protocol}"]
    words += choose("detector", summary.detector)
    if folder := re.fullmatch(r"\['(?:file://)?(.*)'\]", overrides.get("hydra.searchpath", "")):
        del overrides["hydra.searchpath"]
        words += ["--config-dir", folder[1]]
    words += [f"{key}={value}" for key, value in overrides.items()]
    return shlex.join(["detectbench", "run", *words]) * summary.runnable
