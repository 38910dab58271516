"""Runs a sweep's jobs: here, or through a Hydra launcher, and whole or split by text.

Shared work goes in stages that meet in the cache: datasets that a model writes, each distinct
attack, the scores, and the cells. The last is an ordinary run, so it does whatever is left undone.
"""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig

from ..config import compose as config
from ..config.compose import Config
from ..config.inputs import Given
from ..errors import ModelUnavailableError, UserError, first_line
from ..plugins import calls as memo
from ..runtime.models import hardware
from ..storage.cache import digest
from ..storage.privacy import safe_override
from .job import Job, Settings, Skip
from .run import Failure, Grid, Outcome

# Runs tasks side by side. Each is a job's config, with its `stage`, `share` and `only`.
# A task that was cancelled or killed gives the reason in place of its outcome.
Launch = Callable[[list[Config]], list[Outcome | str]]
_OF_HYDRA = re.compile(r"[+~]*hydra[./]")
_TASK = ("stage", "share", "only")


def refuse_secrets(overrides: Sequence[str]) -> None:
    for word in overrides:
        if safe_override(word) != word:
            name = word.partition("=")[0]
            raise UserError(
                f"Hydra's launchers save overrides, and {name} holds a secret; put it in a "
                f"variable, and write '{name}=${{oc.env:VARIABLE}}'"
            )


def run(given: Given, configs: list[Config], progress: memo.Progress) -> list[Outcome]:
    """An outcome per config. One job's failure does not stop the others."""
    words = [word for word in configs[0]["overrides"] if _OF_HYDRA.match(word)]
    shares = max(Settings.of(each).split for each in configs)
    if any(word.startswith("hydra/launcher=") for word in words):
        for each in configs:
            refuse_secrets(each["overrides"])
        launch = partial(_through_launcher, given, words)
        lost = _prepare(given, configs, launch, builds=True)
        kept = [each for i, each in enumerate(configs) if i not in lost]
        done = iter(launch(kept) if kept else ())
        found = [lost.get(i) or next(done) for i in range(len(configs))]
        return [*map(_outcome, configs, found)]
    # Every job is built first, so that a mistake in the last does not come after hours of work.
    jobs = [_job(given, each) for each in configs]
    lost = _prepare(given, configs, partial(_in_processes, given, shares)) if shares > 1 else {}
    outcomes = []
    for position, each in enumerate(configs):
        job = jobs.pop(0)  # Its cache's tables go with it.
        outcomes.append(_outcome(each, lost.get(position) or _cells(job, each, progress)))
    return outcomes


def _name(job_config: Config) -> str:
    own = [safe_override(w) for w in job_config["overrides"] if not _OF_HYDRA.match(w)]
    return f"the job {' '.join(own)}".strip()


def _outcome(job_config: Config, found: Outcome | str) -> Outcome:
    if isinstance(found, Outcome):
        return found
    message = f"it was cancelled or killed ({found}); the same command resumes"
    return Outcome(failures=[Failure(_name(job_config), message)])


def _job(given: Given, job_config: Config) -> Job | Skip:
    try:
        return given.job(job_config)
    except ModelUnavailableError as error:
        if "experiment" not in job_config:
            raise
        return Skip(job_config.get("run_name", "a run"), str(error))


def _cells(job: Job | Skip, job_config: Config, progress: memo.Progress) -> Outcome:
    if isinstance(job, Skip):
        return Outcome(skipped=[job])
    try:
        return Grid(job, progress).run()
    except Exception as error:
        return Outcome(failures=[Failure.of(_name(job_config), error)])


def _prepare(
    given: Given, configs: list[Config], launch: Launch, builds: bool = False
) -> dict[int, Outcome | str]:
    """Run the stages before the last. Returns the jobs that cannot go on, with the reason.

    `builds` is whether datasets that a model writes are still to be written.
    """
    writers: dict[str, list[int]] = defaultdict(list)
    users: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for position, each in enumerate(configs):
        # All that a rewrite can depend on, less what a sweep of detectors or attacks changes.
        apart = (
            "attack",
            "detector",
            "overrides",
            "run_name",
            "labels",
            "select",
            "fpr",
            "protocol",
        )
        shared = {key: value for key, value in each.items() if key not in apart}
        sources = [each["dataset"][name] for name in config.selected(each, "dataset")]
        if builds and any("writer" in source for source in sources):
            writers[digest([shared, sources])].append(position)
        own = each.get("attack", {})
        for name in dict.fromkeys(
            [*config.selected(each, "attack"), *given.attacks(), *Settings.of(each).train_attack]
        ):
            if name != "none" and not each["suite"]:
                users[digest([shared, sources, name, own.get(name)])].append((position, name))
    lost: dict[int, Outcome | str] = {}

    def stage(name: str, work: list[tuple[list[int], Config]]) -> None:
        tasks = [
            (owners, each | {"stage": name, "share": share})
            for owners, each in work
            if not lost.keys() >= set(owners)
            for share in range(1 if name == "data" else each["split"])
        ]
        if tasks:
            print(f"{name}: {len(tasks)} tasks", file=sys.stderr)
            for (owners, _), found in zip(tasks, launch([t for _, t in tasks]), strict=True):
                if isinstance(found, str):
                    lost.update(dict.fromkeys(owners, found))
                elif found.failures:  # A mistake in the config, which is its first owner's.
                    lost[owners[0]] = found

    attacks: list[tuple[list[int], Config]] = [
        ([position for position, _ in jobs], configs[jobs[0][0]] | {"only": jobs[0][1]})
        for jobs in users.values()
    ]
    stage("data", [(jobs, configs[jobs[0]]) for jobs in writers.values()])
    stage("attacks", [(jobs, each) for jobs, each in attacks if len(jobs) > 1 or each["split"] > 1])
    stage("scores", [([i], c) for i, c in enumerate(configs) if c["split"] > 1])
    return lost


def _perform(given: Given, task: Config, progress: memo.Progress = memo.bar) -> Outcome:
    try:
        job = _job(given, task)
        if "stage" in task and isinstance(job, Job):
            if task["stage"] != "data":  # That is done by building the job.
                Grid(job, progress).prepare(task["share"], task.get("only"))
            return Outcome()
        return _cells(job, task, progress)
    except Exception as error:
        return Outcome(failures=[Failure.of(_name(task), error)])


def _share(given: Given, tasks: list[Config]) -> list[Outcome]:
    """One process's tasks, on its own GPU. The first process shows its progress."""
    found = []
    for task in tasks:
        device = hardware.device_of(task["share"], task["device"])
        progress = memo.silent if task["share"] else memo.bar
        found.append(_perform(given, task | {"device": device}, progress))
    return found


def _in_processes(given: Given, count: int, tasks: list[Config]) -> list[Outcome | str]:
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed

    shares = [[task for task in tasks if task["share"] == share] for share in range(count)]
    try:
        done = Parallel(count, batch_size=1)(delayed(_share)(given, own) for own in shares)
    except BrokenExecutor as error:
        return [first_line(error)] * len(tasks)
    return [done[task["share"]].pop(0) for task in tasks]


def _launched(given: Given, composed: Any) -> Outcome:
    words = [w for w in HydraConfig.get().overrides.task if w[1:].partition("=")[0] not in _TASK]
    return _perform(given, config.resolve(composed) | {"overrides": words})


def _through_launcher(given: Given, words: list[str], tasks: list[Config]) -> list[Outcome | str]:
    from unittest.mock import patch

    import submitit

    def result(job: Any, results: Any = submitit.Job.results) -> list[Any]:
        # The launcher would raise at the first job that is lost, and leave the others unheard.
        try:
            return list(results(job))
        except RuntimeError as error:
            return [f"job {job.job_id}: {first_line(error)}; see {job.paths.stdout}"]

    overrides = [
        [
            *config.expand_all([w for w in task["overrides"] if not _OF_HYDRA.match(w)]),
            *(f"+{key}={config.quoted(task[key])}" for key in _TASK if key in task),
        ]
        for task in tasks
    ]
    folder = f"results_dir={config.quoted(str(Settings.of(tasks[0]).results))}"
    with (
        config.launcher([*words, folder], partial(_launched, given)) as launcher,
        patch.object(submitit.Job, "results", result),
    ):
        print(
            f"Waiting for {len(tasks)} jobs, with logs in {launcher.config.hydra.sweep.dir}",
            file=sys.stderr,
        )
        try:
            returns = launcher.launch(overrides, 0)
        except RuntimeError as error:
            cause = " ".join(str(error).split())
            raise UserError(f"the jobs cannot be launched ({cause})") from error
    return [each if isinstance(each, str) else each.return_value for each in returns]
