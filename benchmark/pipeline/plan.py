"""A dry run: the cells, how much of each is cached, and the models. No model is fetched or run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from ..config.build import Method
from ..config.compose import GROUPS
from ..data.dataset import Dataset
from ..errors import UserError
from ..plugins import SERVED, learns, split
from ..plugins import calls as memo
from ..quality.gate import Quality
from ..report.render import Table, render
from ..results.trial import Trial
from ..runtime import Runtime
from ..runtime.identity import models
from ..runtime.models import hardware
from ..storage.cache import text_key
from .fitting import folds_of
from .job import Job, given_rewrites
from .run import Grid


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
        found: dict[tuple[str, str], PlannedModel] = {}
        users: dict[str, dict[str, None]] = defaultdict(dict)
        for job in jobs:
            own = [
                w
                for w in job.config["overrides"]
                if w not in common and w.partition("=")[0] not in GROUPS
            ]
            cells += _cells(job, job.config.get("run_name") or " ".join(own))
            for method in chain(job.sources, *job.methods().values()):
                for model, role in models(method.plugin):
                    if (model, role) not in found:
                        found[model, role] = _model(job.rt, model, role)
                    users[model][method.name] = None
        # A model with several roles is listed at its largest.
        by_size = sorted(found.items(), key=lambda item: item[1].memory or 0)
        largest = {model: planned for (model, _), planned in by_size}
        return cls(cells, {largest[model]: list(names) for model, names in users.items()})

    def __repr__(self) -> str:
        def size(count: float | None) -> str:
            return "?" if count is None else f"{count / 1e9:.2f}" if count else "-"

        cells = [
            [
                c.dataset,
                c.attack,
                c.detector,
                c.variant,
                *("{} of {}".format(*n) for n in (c.rewrites, c.scores)),
            ]
            for c in self.cells
        ]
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


def _model(rt: Runtime, model: str, role: str) -> PlannedModel:
    problem, parameters, download = None, None, None
    try:
        rt.check(model, role)
    except UserError as error:
        problem = str(error)
    if model.startswith(SERVED) or role in ("tokenises", "holds files"):
        return PlannedModel(split(model)[0], 0, 0, problem)
    with suppress(UserError):
        parameters = rt.hub.parameters(model)
        parameters, download = rt.hub.sizes(model)
    width = hardware.DTYPES[rt.precision(model, role.startswith("writes"))]
    return PlannedModel(split(model)[0], download, parameters and parameters * width, problem)


def _trials(job: Job, name: str, dataset: Dataset, attack: Method) -> Iterator[tuple[Trial, int]]:
    """The trials as far as the cache knows them, each with its number of cached rewrites."""
    texts = [row.text for row in dataset.machine]
    rewrites = given_rewrites(attack, dataset)
    cached, quality = len(texts), [Quality()] * len(texts)
    if rewrites is None:
        rewrites, cached = memo.placeholders(texts), 0
        with suppress(UserError):  # A model that cannot be had has no commit to look up.
            rewrites, cached = memo.known_rewrites(job.rt, attack.plugin, texts)
    if "matched" in job.settings.protocol:
        with suppress(memo.NotCachedError):
            pairs = [(text, rewrite.text) for text, rewrite in zip(texts, rewrites, strict=True)]
            quality = job.gate.measure(pairs, job.rt, memo.silent)
    for protocol in job.settings.protocol:
        trial = Trial(name, dataset, attack, rewrites, quality, None, protocol)
        trial.summary["protocol"] = protocol
        yield trial, cached


def _cells(job: Job, variant: str) -> Iterator[PlannedCell]:
    grid, trials = Grid(job), [(trial, len(trial.rewrites)) for trial in job.frozen]
    for name, dataset in job.datasets.items():
        if "matched" in job.settings.protocol:
            dataset.require_pairs(name)
        for attack in job.attacks:
            trials += _trials(job, name, dataset, attack) if job.applies(attack, dataset) else ()
    for trial, rewrites in trials:
        documents = list(dict.fromkeys(trial.documents()))
        name = trial.name if trial.summary["protocol"] == "as_is" else f"{trial.name} (matched)"
        for detector in job.detectors:
            cached = 0
            with suppress(memo.NotCachedError, UserError):
                for fold in folds_of(job, trial) if learns(detector.plugin) else [None]:
                    table = grid.table(detector, fold)
                    held = (
                        text for document, text in documents if not fold or fold.holds(document)
                    )
                    cached += sum(table.get(text_key(text)) is not None for text in held)
            counts = (rewrites, len(trial.rewrites)), (cached, len(documents))
            yield PlannedCell(name, trial.attack.name, detector.name, variant, *counts)
