"""An experiment's config, and the runs that it stands for. docs/experiments.md has the keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..benchmark.config import compose as config
from ..benchmark.config.build import instantiate
from ..benchmark.config.compose import Config, quoted
from ..benchmark.errors import UserError
from ..benchmark.plugins import SERVED
from ..benchmark.runtime.models.names import ModelRef

type View = Literal["tpr", "lines", "roc", "scores", "examples", "quality", "transfer"]


def short(model: str) -> str:
    """A model's name without its owner or commit."""
    return ModelRef.parse(model).name.removeprefix(SERVED).rstrip("/").rpartition("/")[2]


@dataclass(frozen=True)
class Run:
    """Some of the experiment's options, with `set` applied, once for each of `values`."""

    select: Mapping[str, Sequence[str]] = field(default_factory=dict)
    without: Mapping[str, Sequence[str]] = field(default_factory=dict)  # All options but these.
    set: Mapping[str, Any] = field(default_factory=dict)
    texts: str = ""  # What tables must say beside the name of its dataset.
    axis: str = ""
    vary: str | None = None
    values: Any = None  # For `vary`: a list, or values by label. Without it: settings by label.
    presets: Mapping[str, Any] = field(default_factory=dict)  # `values`, by preset.

    def cases(self, preset: str | None) -> Iterator[tuple[Any, Mapping[str, Any]]]:
        """Each label, with its settings."""
        values = self.presets.get(str(preset), self.values)
        if values is None:
            yield None, {}
        elif isinstance(values, Mapping):
            yield from ((k, {self.vary: v} if self.vary else v) for k, v in values.items())
        else:
            for value in values if isinstance(values, list) else [values]:
                yield short(value) if isinstance(value, str) else value, {str(self.vary): value}


@dataclass(frozen=True)
class Paper:
    """Published figures, in %. A row has a name for each of `rows`, then a value per column."""

    models: str = ""
    claim: str = ""
    columns: Sequence[str] = ()
    values: Sequence[Sequence[Any]] = ()


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    rows: Mapping[str, str]  # Of dataset, attack, run and setting, with their headings.
    views: Sequence[View] = ("tpr",)
    fpr: float = 0.05
    defaults: Mapping[str, Any] = field(default_factory=dict)  # Unless the user sets them.
    runs: Mapping[str, Run] = field(default_factory=lambda: {"": Run()})
    paper: Paper = field(default_factory=Paper)
    note: str = ""
    ratings: Sequence[str] = ()
    transfer_to: str = ""

    def __post_init__(self) -> None:
        if not self.name.isidentifier():
            raise UserError("name takes letters, digits and underscores")
        if not {"tpr", "scores", "quality", "transfer"} & set(self.views):
            raise UserError("views needs one that gives a table, such as tpr")
        if unknown := set(self.rows) - {"dataset", "attack", "run", "setting"}:
            raise UserError(f"rows has {min(unknown)}; it takes dataset, attack, run and setting")

    @classmethod
    def of(cls, job: Config) -> Experiment:
        experiment: Experiment = instantiate(job, job["experiment"], "experiment", cls)
        if experiment.fpr not in (job["fpr"] if isinstance(job["fpr"], list) else [job["fpr"]]):
            raise UserError(f"{experiment.name} is at an FPR of {experiment.fpr}; add that to fpr=")
        return experiment


def _applies(key: str, job: Config) -> bool:
    group, *path = key.split(".")
    return group not in config.GROUPS or not path or path[0] in job.get(group, {})


def runs(job: Config) -> list[Config]:
    """The job itself or, for an experiment, a job for each of its runs and settings."""
    if "experiment" not in job:
        return [job]
    jobs, spec = [], Experiment.of(job)
    given = {word.partition("=")[0] for word in job["overrides"]}
    defaults = {key: value for key, value in spec.defaults.items() if key not in given}
    for name, run in spec.runs.items():
        # The user may have narrowed a group, and a run that is left with nothing is dropped.
        select = {g: [n for n in names if n in job.get(g, {})] for g, names in run.select.items()}
        select |= {g: [n for n in job.get(g, {}) if n not in out] for g, out in run.without.items()}
        # So is one that brings its own options of a group, if the user has chosen others.
        if not all(select.values()) or given & run.set.keys() & set(config.GROUPS):
            continue
        for label, own in run.cases(job["models"].get("preset")):
            title = name if label is None else f"{name} {label}"
            # A setting of an option that the user has left out goes with it.
            settings = {k: v for k, v in {**defaults, **run.set, **own}.items() if _applies(k, job)}
            words = [
                *job["overrides"],
                *(f"{key}={quoted(value)}" for key, value in settings.items()),
                *(f"+select.{group}=[{','.join(names)}]" for group, names in select.items()),
                f"+run_name={quoted(title)}",
            ]
            labels = {"run": name, "setting": label, "axis": run.axis, "texts": run.texts}
            jobs.append(config.jobs(words)[0] | {"labels": labels})
    if not jobs:
        raise UserError("these options leave the experiment nothing to run; leave them out")
    return jobs
