"""`run`, and its dry run, as Python functions."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import Any

from ..benchmark.config.build import instantiate
from ..benchmark.config.compose import Config, selected
from ..benchmark.config.inputs import Plugins, UserInputs
from ..benchmark.config.settings import Settings
from ..benchmark.errors import UserError
from ..benchmark.pipeline import launch
from ..benchmark.pipeline.plan import Plan
from ..benchmark.pipeline.prepare import assemble, checked
from ..benchmark.plugins import calls
from ..benchmark.report.tracking import Tracker
from ..benchmark.runtime.models import heap
from ..benchmark.storage import inventory
from ..benchmark.storage.cache import Cache
from ..benchmark.storage.files import writable
from ..benchmark.storage.privacy import without_paths
from ..experiments import experiment
from ..experiments.report import write_report
from .results import Results


def run(
    *overrides: str,
    data: Any = None,
    detectors: Plugins = (),
    attacks: Plugins = (),
    multirun: bool = False,
    progress: bool = True,
    recompute: Sequence[str] = (),
) -> Results:
    """Run every attack against every detector, and store the results in `results_dir`.

    `overrides` are as on the command line. `data` is a path, a list of paths, a dictionary of
    columns, a data frame or a `datasets.Dataset`. It, `detectors` and `attacks` each replace
    their group's default.

    A method that raises is listed in `failures`, and the other cells still run.
    `recompute` names methods whose cached work is cleared first.
    """
    inputs = UserInputs(data, detectors, attacks)
    return run_configs(
        inputs, inputs.configs(overrides, multirun), sweep_name(), progress, recompute
    )


def plan(
    *overrides: str,
    data: Any = None,
    detectors: Plugins = (),
    attacks: Plugins = (),
    multirun: bool = False,
) -> Plan:
    """What `run` would do: its cells, how much of each is cached, and its models' sizes."""
    inputs = UserInputs(data, detectors, attacks)
    configs = [each for c in inputs.configs(overrides, multirun) for each in experiment.runs(c)]
    for each in configs:
        writable(Settings.of(each).results, "results_dir")
    return Plan.of([checked(assemble(each, inputs, dry=True)) for each in configs])


def sweep_name() -> str:
    return f"{datetime.now(UTC):sweep-%Y%m%d-%H%M%S}"


def _forget(inputs: UserInputs, configs: Sequence[Config], names: Sequence[str]) -> None:
    methods = {name.rpartition(":")[2] for name in ([names] if isinstance(names, str) else names)}
    known = {method.name for own in inputs.methods.values() for method in own}
    for config in configs:
        known |= {*selected(config, "attack"), *selected(config, "detector")}
        known |= set(Settings.of(config).train_attack)
    if unknown := methods - known:
        raise UserError(
            f"{min(unknown)} cannot be recomputed; the run has {', '.join(sorted(known))}"
        )
    for folder in {Settings.of(config).cache for config in configs if methods}:
        inventory.clear(Cache(folder), methods, replies=False)


@heap.tuned()
def run_configs(
    inputs: UserInputs,
    configs: Sequence[Config],
    sweep: str,
    progress: bool = True,
    recompute: Sequence[str] = (),
) -> Results:
    """`sweep` groups the jobs' runs in W&B."""
    tracker: Tracker = instantiate(configs[0], configs[0]["wandb"], "wandb", Tracker)
    tracker.check()
    runs = [experiment.runs(each) for each in configs]
    ready = partial(_forget, inputs, configs, recompute)
    outcomes = launch.run_all(
        inputs, [*chain(*runs)], calls.bar if progress else calls.silent, ready
    )
    cells = list({cell.id: cell for outcome in outcomes for cell in outcome.cells}.values())
    failures = list(dict.fromkeys(f for outcome in outcomes for f in outcome.failures))
    skipped = list(dict.fromkeys(skip for outcome in outcomes for skip in outcome.skipped))
    reports, rest = [], iter(outcomes)
    for each, own in zip(configs, runs, strict=True):
        done = [(run_config, next(rest)) for run_config in own]
        if "experiment" in each and any(outcome.cells for _, outcome in done):
            reports.append(write_report(each, done))
    if cells and tracker.mode != "disabled":
        private = Results([replace(cell, summary=without_paths(cell.summary)) for cell in cells])
        ranking = [
            {"fpr": fpr, **asdict(row)} for fpr in private.fprs for row in private.ranking(fpr)
        ]
        tracker.send(private.cells, ranking, Settings.of(configs[0]).results, sweep)
    return Results(cells, failures, skipped, reports)
