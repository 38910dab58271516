"""Runs a sweep's jobs: here, or through a Hydra launcher, and whole or split by text.

Shared work goes in stages that meet in the cache: datasets that a model writes, each distinct
attack, the scores, and the cells. The last is an ordinary run, so it does whatever is left undone.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from hydra.core.hydra_config import HydraConfig
lazy from joblib import Parallel, delayed

from ..config import compose
from ..config.compose import GROUPS, Config, selected
from ..config.inputs import UserInputs
from ..config.settings import Settings
from ..errors import ModelUnavailableError, UserError, first_line
from ..plugins import calls
from ..runtime.models import hardware, heap
from ..storage.files import writable
from ..storage.hashes import digest
from ..storage.privacy import safe_override
from .job import Job
from .outcome import Failure, Outcome, Skip
from .prepare import prepare
from .run import run, run_part

_OF_HYDRA = re.compile(r"[+~]*hydra[./]")
# What a sweep may change, and leave an attack's rewrites as they are.
_APART = {"attack", "detector", "overrides", "run_name", "labels", "select", "fpr", "protocol"}


@dataclass(frozen=True)
class Task:
    """A piece of a sweep for one process. It holds no config, since launchers save it to disk."""

    job: int  # The position of its job in the sweep.
    stage: Literal["data", "attacks", "scores", "cells"] = "cells"
    worker: int = 0
    attack: str | None = None


# Runs tasks side by side. One that was cancelled or killed gives the reason for its outcome.
type Launch = Callable[[list[Task]], list[Outcome | str]]


def refuse_secrets(overrides: Sequence[str]) -> None:
    for word in overrides:
        if safe_override(word) != word:
            name = word.partition("=")[0]
            raise UserError(
                f"Hydra's launchers save overrides, and {name} holds a secret; put it in a "
                f"variable, and write '{name}=${{oc.env:VARIABLE}}'"
            )


def run_all(
    inputs: UserInputs, configs: list[Config], progress: calls.Progress, ready: Callable[[], None]
) -> list[Outcome]:
    """An outcome per config. One job's failure does not stop the others.

    `ready` is called once all that can be checked on this machine has been, before any work.
    """
    words = [word for word in configs[0]["overrides"] if _OF_HYDRA.match(word)]
    workers = max(Settings.of(each).split for each in configs)
    if any(word.startswith("hydra/launcher=") for word in words):
        for each in configs:
            refuse_secrets(each["overrides"])
        ready()
        launch: Launch = partial(_through_launcher, inputs, configs, words)
        done = _share_out(inputs, configs, launch, builds=True)
        if rest := [position for position in range(len(configs)) if position not in done]:
            done |= zip(rest, launch([*map(Task, rest)]), strict=True)
    else:
        # Every job is built first, so that a mistake in the last does not come after hours of work.
        jobs = {position: _job(inputs, each) for position, each in enumerate(configs)}
        ready()
        launch = partial(_in_processes, inputs, configs, workers)
        done = _share_out(inputs, configs, launch) if workers > 1 else {}
        # What a process that died has left undone is done here, where a crash can be named.
        done = {
            position: result for position, result in done.items() if not isinstance(result, str)
        }
        for position in [position for position in jobs if position not in done]:
            # A job's cache tables are freed with it.
            done[position] = _cells(jobs.pop(position), configs[position], progress)
    return [_outcome(each, done[position]) for position, each in enumerate(configs)]


def _own(config: Config) -> list[str]:
    return [word for word in config["overrides"] if not _OF_HYDRA.match(word)]


def _name(config: Config) -> str:
    return " ".join(["the job", *map(safe_override, _own(config))])


def _outcome(config: Config, result: Outcome | str) -> Outcome:
    if isinstance(result, Outcome):
        return result
    message = f"it was cancelled or killed ({result}); the same command resumes"
    return Outcome(failures=[Failure(_name(config), message)])


def _job(inputs: UserInputs, config: Config, groups: Sequence[str] = GROUPS) -> Job | Skip:
    writable(Settings.of(config).results, "results_dir")
    try:
        return prepare(config, inputs, groups)
    except ModelUnavailableError as error:
        if "experiment" not in config:
            raise
        return Skip(config.get("run_name", "a run"), str(error))


def _cells(job: Job | Skip, config: Config, progress: calls.Progress) -> Outcome:
    if isinstance(job, Skip):
        return Outcome(skipped=[job])
    try:
        return run(job, progress)
    except Exception as error:
        return Outcome(failures=[Failure.of(_name(config), error)])


def _share_out(
    inputs: UserInputs, configs: list[Config], launch: Launch, builds: bool = False
) -> dict[int, Outcome | str]:
    """Run the stages before the last. Returns the jobs that cannot go on, with the reason.

    `builds` is whether datasets that a model writes are still to be written.
    """
    writers: dict[str, list[int]] = defaultdict(list)
    users: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, each in enumerate(configs):
        shared = {key: value for key, value in each.items() if key not in _APART}
        sources = [each["dataset"][name] for name in selected(each, "dataset")]
        if builds and any("writer" in source for source in sources):
            writers[digest([shared, sources])].append(position)
        names = [*selected(each, "attack"), *(method.name for method in inputs.methods["attack"])]
        for name in dict.fromkeys([*names, *Settings.of(each).train_attack]):
            node = each.get("attack", {}).get(name, {})
            if not node.get("about", {}).get("identity") and not each["suite"]:
                users[digest([shared, sources, node]), name].append(position)
    lost: dict[int, Outcome | str] = {}

    def stage(work: list[tuple[list[int], Task]]) -> None:
        """Each task comes with the jobs that wait for it."""
        tasks = [
            (jobs, replace(task, worker=worker))
            for jobs, task in work
            if not lost.keys() >= set(jobs)
            for worker in range(1 if task.stage == "data" else configs[task.job]["split"])
        ]
        if tasks:
            print(f"{tasks[0][1].stage}: {len(tasks)} tasks", file=sys.stderr)
            for (jobs, task), result in zip(tasks, launch([t for _, t in tasks]), strict=True):
                if isinstance(result, str):
                    lost.update(dict.fromkeys(jobs, result))
                elif result.failures:  # A mistake in the config that the task ran with.
                    lost[task.job] = result

    split = [position for position, each in enumerate(configs) if each["split"] > 1]
    attacks = [(jobs, Task(jobs[0], "attacks", attack=name)) for (_, name), jobs in users.items()]
    stage([(jobs, Task(jobs[0], "data")) for jobs in writers.values()])
    stage([(jobs, task) for jobs, task in attacks if len(jobs) > 1 or task.job in split])
    stage([([position], Task(position, "scores")) for position in split])
    return lost


@heap.tuned()
def _perform(inputs: UserInputs, config: Config, task: Task, progress: calls.Progress) -> Outcome:
    try:
        job = _job(inputs, config, ("dataset", "attack") if task.attack else GROUPS)
        if task.stage == "cells" or isinstance(job, Skip):
            return _cells(job, config, progress)
        if task.stage != "data":  # That is done by building the job.
            run_part(job, task.worker, task.attack, progress)
        return Outcome()
    except Exception as error:
        return Outcome(failures=[Failure.of(_name(config), error)])


def _work(inputs: UserInputs, configs: list[Config], tasks: list[Task]) -> list[Outcome]:
    """One process's tasks, on its own GPU. The first process shows its progress."""
    outcomes = []
    for task in tasks:
        device = hardware.device_of(task.worker, configs[task.job]["device"])
        progress = calls.silent if task.worker else calls.bar
        outcomes.append(_perform(inputs, configs[task.job] | {"device": device}, task, progress))
    return outcomes


def _in_processes(
    inputs: UserInputs, configs: list[Config], count: int, tasks: list[Task]
) -> list[Outcome | str]:
    parts = [[task for task in tasks if task.worker == worker] for worker in range(count)]
    try:
        done = Parallel(count, batch_size=1)(delayed(_work)(inputs, configs, own) for own in parts)
    except BrokenExecutor as error:
        return [first_line(error)] * len(tasks)
    return [done[task.worker].pop(0) for task in tasks]


def _launched(inputs: UserInputs, tasks: list[Task], composed: Any) -> Outcome:
    hydra = HydraConfig.get()
    config = compose.resolve(composed) | {"overrides": list(hydra.overrides.task)}
    return _perform(inputs, config, tasks[hydra.job.num], calls.bar)


def _through_launcher(
    inputs: UserInputs, configs: list[Config], words: list[str], tasks: list[Task]
) -> list[Outcome | str]:
    overrides = [compose.expand_all(_own(configs[task.job])) for task in tasks]
    folder = f"results_dir={compose.quoted(str(Settings.of(configs[tasks[0].job]).results))}"
    with compose.launcher([*words, folder], partial(_launched, inputs, tasks)) as launcher:
        logs = launcher.config.hydra.sweep.dir
        print(f"Waiting for {len(tasks)} jobs, with logs in {logs}", file=sys.stderr)
        try:
            returns = launcher.launch(overrides, 0)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise UserError(f"the jobs cannot be launched ({cause})") from error
    return [each if isinstance(each, str) else each.return_value for each in returns]
