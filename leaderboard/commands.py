"""The command that gives a result again."""

import shlex

from ..benchmark.results.summary import MethodSummary, Summary


def command(summary: Summary) -> str:
    """On a suite it runs every attack, and otherwise the result's own."""

    def choose(group: str, method: MethodSummary) -> list[str]:
        file = method.about.get("file")
        return [f"--{group}", file] if file else [f"{group}={method.name}"]

    if summary.suite:
        words = [f"suite={summary.suite.option}"]
    else:
        words = [f"dataset={summary.dataset.name}"] if summary.built_in else ["--data", "FILE"]
        words += [*choose("attack", summary.attack), f"protocol={summary.protocol}"]
    words += choose("detector", summary.detector)
    words += [f"{key}={value}" for key, value in summary.overrides.items()]
    return shlex.join(["detectbench", "run", *words])
