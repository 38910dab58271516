"""Runs a job: attacks first, then quality, then detectors, one family of models at a time."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from ..config.build import Method
from ..data.dataset import Dataset, Row
from ..errors import UserError
from ..plugins import Detector, Rewrite, fit, learns
from ..plugins import calls as memo
from ..results.cell import Scores, make_cell
from ..results.store import Cell, Store
from ..results.trial import Trial
from ..runtime.identity import identity, models
from ..storage.cache import Table, text_key
from .fitting import Fold, folds_of, transfer_of
from .job import Job, Skip
from .summaries import of_trial

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    """A method that raised. An error that is not the user's comes with its traceback."""

    what: str
    message: str
    traceback: str = ""

    @classmethod
    def of(cls, what: str, error: BaseException) -> Failure:
        if isinstance(error, UserError):
            return cls(what, str(error))
        trace = "".join(traceback.format_exception(error))
        return cls(what, f"{type(error).__name__}: {error}", trace)


@dataclass
class Outcome:
    cells: list[Cell] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)


def families(methods: Sequence[Method]) -> list[list[Method]]:
    """The methods, grouped so that those that share a model are together."""
    groups: list[tuple[set[str], list[Method]]] = []
    for method in methods:
        names = {model for model, _ in models(method.plugin)}
        joined = [group for group in groups if group[0] & names]
        groups = [group for group in groups if not group[0] & names]
        members = [member for group in joined for member in group[1]]
        groups.append((names.union(*(group[0] for group in joined)), [*members, method]))
    return [members for _, members in groups]


def _texts(trials: Sequence[Trial]) -> list[str]:
    return list(dict.fromkeys(text for trial in trials for _, text in trial.documents()))


class Grid:
    def __init__(self, job: Job, progress: memo.Progress = memo.silent) -> None:
        self.job, self.rt, self.progress = job, job.rt, progress
        self.store = Store(job.settings.results)
        self.outcome = Outcome(skipped=list(job.skipped))
        self._failed: set[str] = set()

    def run(self) -> Outcome:
        """Run every cell. A method that fails takes only its own cells with it."""
        job = self.job
        for group, methods in job.methods().items():
            for method in methods:
                with self._guard(f"{group} {method.name}"):
                    job.download(method)
        for failure in self.outcome.failures:
            log.warning("%s; the other cells go on", failure.message)
        texts = _texts(trials := self.trials())
        if job.suite:
            self.store.save_suite(job.suite.hash, job.suite.dump())
        for family in families(job.detectors):
            self._keep(family)
            self._sweep(family, texts)
            for detector in family:
                self._store_cells(detector, trials)
        self.rt.release()
        order = [detector.name for detector in job.detectors]
        self.outcome.cells.sort(key=lambda cell: order.index(cell.summary["detector"]["name"]))
        return self.outcome

    def prepare(self, share: int, attack: str | None) -> None:
        """Put a share of the work in the cache, for `run` to find.

        That is the named attack's rewrites and their quality, or else the detectors' scores.
        """
        job = self.job

        def mine(text: str) -> bool:
            return int(text_key(text), 16) % job.settings.split == share

        def part(datasets: dict[str, Dataset]) -> dict[str, Dataset]:
            return {name: d.where(lambda row: mine(row.text)) for name, d in datasets.items()}

        if attack:
            self.job = replace(
                job,
                datasets=part(job.datasets),
                train_datasets=part(job.train_datasets),
                attacks=[method for method in job.attacks if method.name == attack],
                train_attacks=[method for method in job.train_attacks if method.name == attack],
            )
            list(self._judge(self._rewrite()))
        else:
            texts = list(filter(mine, _texts(self.trials())))
            for family in families(job.detectors):
                self._keep(family)
                self._sweep(family, texts)
        self.rt.release()

    def _keep(self, family: Sequence[Method]) -> None:
        self.rt.release(keep=[model for method in family for model, _ in models(method.plugin)])

    @contextmanager
    def _guard(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            self.outcome.failures.append(Failure.of(what, error))
            self._failed.add(what)

    # Attacks

    def trials(self) -> list[Trial]:
        """Rewrite and judge, unless a suite has done that."""
        job, judged = self.job, list(self._judge(self._rewrite()))
        trials = [
            replace(t, protocol=protocol) for t in judged for protocol in job.settings.protocol
        ]
        for trial in trials:
            trial.summary.update(of_trial(trial, job.gate, self.rt))
        return [*job.frozen, *trials]

    def _rewrite(self) -> list[tuple[str, Method, list[Rewrite]]]:
        job, found = self.job, {}
        for family in families([*job.attacks, *job.train_attacks]):
            self._keep(family)
            for attack in (a for a in family if f"attack {a.name}" not in self._failed):
                tested = any(attack is other for other in job.attacks)
                datasets = job.datasets if tested else job.train_datasets or job.datasets
                with self._guard(f"attack {attack.name}"):
                    for name, dataset in datasets.items():
                        if job.applies(attack, dataset):
                            found[name, id(attack)] = job.rewrites(
                                attack, name, dataset, self.progress
                            )
        return [
            (name, attack, found[name, id(attack)])
            for name in job.datasets
            for attack in job.attacks
            if (name, id(attack)) in found
        ]

    def _judge(self, rewritten: list[tuple[str, Method, list[Rewrite]]]) -> Iterator[Trial]:
        job, rt = self.job, self.rt
        rt.release(keep=[model for model, _ in models(job.gate)])
        for name, attack, rewrites in rewritten:
            with self._guard(f"quality of {attack.name} on {name}"):
                dataset = job.datasets[name]
                originals = [row.text for row in dataset.machine]
                pairs = [
                    (text, rewrite.text) for text, rewrite in zip(originals, rewrites, strict=True)
                ]
                quality = job.gate.measure(pairs, rt, self.progress)
                seconds = 0.0 if attack.about.get("identity") else None
                if seconds is None and not getattr(attack.plugin, "replays", False):
                    seconds = memo.seconds(memo.rewrite_table(rt, attack.plugin), originals)
                yield Trial(name, dataset, attack, rewrites, quality, seconds)

    # Detectors

    def score(self, texts: Sequence[str]) -> list[memo.Scored]:
        """The job's one detector on texts that have no labels."""
        plugin, table = self.ready(texts)
        self._score_all(plugin, table, memo.missing(table, texts), self.job.detectors[0].name)
        return memo.scored(table, texts)

    def ready(self, tested: Sequence[str] = ()) -> tuple[Detector, Table]:
        """The job's one detector, fitted on train_dataset if it learns, and its scores."""
        job, (detector,) = self.job, self.job.detectors
        job.download()
        if not learns(detector.plugin):
            return detector.plugin, self.table(detector)
        if not job.train_datasets:
            raise UserError(
                f"{detector.name} must be fitted; name labelled data with train_dataset="
            )
        unlabelled = Dataset([Row("", text, "") for text in tested], [])
        fold = transfer_of(job, unlabelled, job.settings.protocol[0], self.progress)
        return self._fitted(detector, fold), self.table(detector, fold)

    def table(self, detector: Method, fold: Fold | None = None) -> Table:
        key = ["scores", identity(detector.plugin, self.rt)]
        return self.rt.cache.table([*key, fold.key] if fold else key)

    def _score_all(self, detector: Detector, table: Table, texts: list[str], label: str) -> None:
        with self.progress(label, len(texts)) as tick:
            for chunk in memo.chunks(texts, self.rt):
                self.rt.begin_chunk((), ())
                memo.score(self.rt, detector, table, chunk)
                tick(len(chunk))

    def _sweep(self, family: list[Method], texts: list[str]) -> None:
        """Feed bounded chunks of texts to all the detectors in turn, so that they share passes.

        Of a detector that learns, only the features can be had before it is fitted.
        """
        rt, tables = self.rt, {}
        for detector in (d for d in family if f"detector {d.name}" not in self._failed):
            with self._guard(f"detector {detector.name}"):
                if not learns(detector.plugin):
                    tables[detector.name] = self.table(detector)
                elif features := getattr(detector.plugin, "features", None):
                    tables[detector.name] = memo.step_table(rt, features)
        todo = {name: set(memo.missing(table, texts)) for name, table in tables.items()}
        detectors = [detector for detector in family if todo.get(detector.name)]
        pending = [text for text in texts if any(text in each for each in todo.values())]
        needs = [need for detector in detectors for need in getattr(detector.plugin, "needs", ())]
        with self.progress(", ".join(d.name for d in detectors), len(pending)) as tick:
            for chunk in memo.chunks(pending, rt):
                rt.begin_chunk(chunk, needs)
                for detector in detectors:
                    own = [text for text in chunk if text in todo[detector.name]]
                    if own and (what := f"detector {detector.name}") not in self._failed:
                        with self._guard(what):
                            if learns(detector.plugin):
                                rt.cached(detector.plugin.features, own)
                            else:
                                memo.score(rt, detector.plugin, tables[detector.name], own)
                tick(len(chunk))

    def _store_cells(self, detector: Method, trials: list[Trial]) -> None:
        for trial in [] if f"detector {detector.name}" in self._failed else trials:
            with self._guard(f"detector {detector.name}"):
                if learns(detector.plugin):
                    scores = self._cross_fit(detector, trial)
                else:
                    texts = (text for _, text in trial.documents())
                    scores = Scores.of(trial, memo.scored(self.table(detector), texts))
                self.outcome.cells.append(make_cell(self.job, self.store, trial, detector, scores))

    def _cross_fit(self, detector: Method, trial: Trial) -> Scores:
        documents = list(trial.documents())
        scored: dict[int, memo.Scored] = {}
        folds = folds_of(self.job, trial)
        for number, fold in enumerate(folds, 1):
            table = self.table(detector, fold)
            held = {i: text for i, (document, text) in enumerate(documents) if fold.holds(document)}
            if todo := memo.missing(table, held.values()):
                label = f"{detector.name}, fold {number} of {len(folds)}"
                self._score_all(self._fitted(detector, fold), table, todo, label)
            scored.update(zip(held, memo.scored(table, held.values()), strict=True))
        return Scores.of(trial, [scored[i] for i in range(len(documents))])

    def _fitted(self, detector: Method, fold: Fold) -> Detector:
        """The fold's detector. It is kept while its family runs, since attacks share folds."""
        key = ("fitted", detector.name, *fold.key)
        if key not in self.rt.scratch:
            if features := getattr(detector.plugin, "features", None):
                memo.step_in_chunks(
                    self.rt, features, [*fold.human, *fold.machine], self.progress, detector.name
                )
            self.rt.scratch[key] = fit(detector.plugin, fold.human, fold.machine, self.rt)
        fitted: Detector = self.rt.scratch[key]
        return fitted
