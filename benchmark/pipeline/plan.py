"""A dry run: it counts what the cache has of a job's work list, and fetches and runs no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..config.compose import GROUPS
from ..errors import ModelUnavailableError, UserError
from ..plugins import Rewrite
from ..plugins.calls import silent
from ..quality.gate import Quality
from ..report.render import Table, render
from ..results.trial import Trial
from ..runtime.identity import models
from ..runtime.models import hardware
from ..runtime.models.names import SERVED, ModelRef, Role
from ..runtime.models.pool import ModelPool
from ..storage.cache import NotCachedError
from ..storage.hashes import text_key
from .job import Job
from .rewriting import rewritings
from .scoring import scorings, table_of


@dataclass(frozen=True)
class PlannedCell:
    """`rewrites` and `scores` are each `(cached, all)`."""

    dataset: str
    attack: str
    detector: str
    variant: str
    rewrites: tuple[int, int]
    scores: tuple[int, int]


@dataclass(frozen=True)
class PlannedModel:
    """Sizes are in bytes, where known. `problem` says why it cannot run here."""

    name: str
    download: int | None
    memory: float | None
    problem: str | None


@dataclass(frozen=True, repr=False)
class Plan:
    cells: list[PlannedCell]
    models: dict[PlannedModel, list[str]]  # With the methods that use each.

    @classmethod
    def of(cls, jobs: Sequence[Job]) -> Plan:
        common = set.intersection(*(set(job.config["overrides"]) for job in jobs))
        cells: list[PlannedCell] = []
        planned: dict[tuple[str, Role], PlannedModel] = {}
        users: dict[str, dict[str, None]] = defaultdict(dict)
        for job in jobs:
            words = (word for word in job.config["overrides"] if word not in common)
            own = [word for word in words if word.partition("=")[0] not in GROUPS]
            cells += _cells(job, job.config.get("run_name") or " ".join(own))
            for method in *job.sources, *(method for _, method in job.methods()):
                for model, role in models(method.plugin):
                    if (model, role) not in planned:
                        planned[model, role] = _model(job.rt.models, model, role)
                    users[model][method.name] = None
        # A model with several roles is listed at its largest.
        by_size = sorted(planned.items(), key=lambda item: item[1].memory or 0)
        largest = {model: each for (model, _), each in by_size}
        return cls(cells, {largest[model]: list(names) for model, names in users.items()})

    def __repr__(self) -> str:
        def size(count: float | None) -> str:
            return "?" if count is None else f"{count / 1e9:.2f}" if count else "-"

        cells = []
        for c in self.cells:
            counts = ("{} of {}".format(*pair) for pair in (c.rewrites, c.scores))
            cells.append([c.dataset, c.attack, c.detector, c.variant, *counts])
        done = sum(cell.scores[0] == cell.scores[1] for cell in self.cells)
        header = ["Dataset", "Attack", "Detector", "Variant", "Rewrites", "Scores"]
        first = Table(f"{len(cells)} cells, of which {done} are wholly cached", header, cells, 4)
        rows = [
            [m.name, ", ".join(users), size(m.download), size(m.memory)]
            for m, users in self.models.items()
        ]
        total = sum(model.download or 0 for model in self.models)
        unknown = ", and what is marked ?" * any(model.download is None for model in self.models)
        notes = [
            f"To download: {total / 1e9:.2f} GB{unknown}.",
            "Memory is for the weights. Only methods that share a model are in memory together.",
            *dict.fromkeys(f"Cannot run here: {m.problem}" for m in self.models if m.problem),
        ]
        second = Table("Models, in GB", ["Model", "Used by", "Download", "Memory"], rows, 2, notes)
        return "\n\n".join(render(table, "table") for table in (first, second) if table.rows)


def _model(pool: ModelPool, model: str, role: Role) -> PlannedModel:
    name, problem, parameters, download = ModelRef.parse(model).name, None, None, None
    try:
        pool.check(model, role)
    except UserError as error:
        problem = str(error)
    if model.startswith(SERVED) or not role.needs_weights:
        return PlannedModel(name, 0, 0, problem)
    with suppress(UserError):
        parameters = pool.hub.parameters(model)
        parameters, download = pool.hub.sizes(model)
    width = hardware.DTYPES[pool.precision(model, role.writes)]
    return PlannedModel(name, download, parameters and parameters * width, problem)


def _trials(job: Job) -> Iterator[tuple[Trial, int]]:
    """The trials as far as the cache knows them, each with its number of cached rewrites."""
    yield from ((trial, len(trial.rewrites)) for trial in job.frozen)
    for work in rewritings(job):
        texts, cached = work.texts, 0
        rewrites, quality = [Rewrite(text_key(text)) for text in texts], [Quality()] * len(texts)
        # A model that cannot be had has no commit to look up.
        with suppress(UserError, NotCachedError):
            rewrites, table = work.rewrites(job.rt), work.table(job.rt)
            cached = sum(map(bool, table.rows(texts))) if table else len(texts)
            if "matched" in job.settings.protocol:  # Only there do the verdicts change the texts.
                quality = work.judge(job, rewrites, silent)
        for trial in work.trials(job, rewrites, quality):  # Matching may leave texts out.
            yield trial, min(cached, len(trial.rewrites))


def _cells(job: Job, variant: str) -> Iterator[PlannedCell]:
    for trial, rewrites in _trials(job):
        documents = list(trial.documents())
        name = trial.name if trial.protocol == "as_is" else f"{trial.name} (matched)"
        for detector in job.detectors:
            cached = set()
            # Among many detectors, one's failure would not end the run either.
            many = job.config["skip_unavailable"]["detector"] or "experiment" in job.config
            with suppress(UserError if many else ModelUnavailableError, NotCachedError):
                for work in scorings(job, trial, detector):
                    rows = table_of(detector, job.rt, work.fold).rows(work.texts)
                    cached |= {
                        documents[i] for i, row in zip(work.places, rows, strict=True) if row
                    }
            counts = (rewrites, len(trial.rewrites)), (len(cached), len(set(documents)))
            yield PlannedCell(name, trial.attack, detector.name, variant, *counts)
