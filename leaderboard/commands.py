"""The command that gives a result again."""

import shlex
from collections.abc import Mapping
from typing import Any


def command(summary: Mapping[str, Any]) -> str:
    """On a suite it runs every attack, and otherwise the result's own."""

    def choose(group: str) -> list[str]:
        method = summary[group]
        file = method["about"].get("file")
        return [f"--{group}", file] if file else [f"{group}={method['name']}"]

    if "suite" in summary:
        words = [f"suite={summary['suite']['option']}"]
    else:
        dataset = summary["dataset"]
        words = [f"dataset={dataset['name']}"] if summary["built_in"] else ["--data", "FILE"]
        words += [*choose("attack"), f"protocol={summary['protocol']}"]
    words += choose("detector") + [f"{key}={value}" for key, value in summary["overrides"].items()]
    return shlex.join(["detectbench", "run", *words])
