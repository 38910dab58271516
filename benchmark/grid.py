"""Runs a job: attacks first, then quality, then detectors, one family of models at a time."""

from __future__ import annotations

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from . import memo
from .cache import Table
from .cells import Scores, make_cell
from .data.dataset import Dataset, Row
from .data.twins import matched
from .errors import UserError
from .fitting import Extra, Fold, cross_folds, transfer_fold
from .identity import identity, models
from .job import Job, Skip
from .methods import Method
from .plugins import Detector, Rewrite, fit, learns
from .quality import Quality
from .results import Cell, Store
from .summaries import of_trial
from .trial import Trial


@dataclass(frozen=True)
class Failure:
    """A method that raised. An error that is not the user's comes with its traceback."""

    what: str
    message: str
    traceback: str = ""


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


class Grid:
    def __init__(self, job: Job, progress: memo.Progress = memo.silent) -> None:
        self.job, self.rt, self.progress = job, job.rt, progress
        self.store = Store(job.settings.results)
        self.outcome = Outcome(skipped=list(job.skipped))
        self._failed: set[str] = set()

    def run(self) -> Outcome:
        """Run every cell. A method that fails takes only its own cells with it."""
        job = self.job
        job.download()
        trials = self.trials()
        if job.suite:
            self.store.save_suite(job.suite.hash, job.suite.dump())
        for family in families(job.detectors):
            self.rt.release(keep=[model for method in family for model, _ in models(method.plugin)])
            self._detect(family, trials)
        self.rt.release()
        order = [detector.name for detector in job.detectors]
        self.outcome.cells.sort(key=lambda cell: order.index(cell.summary["detector"]["name"]))
        return self.outcome

    @contextmanager
    def _guard(self, what: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            ours = isinstance(error, UserError)
            message = str(error) if ours else f"{type(error).__name__}: {error}"
            self.outcome.failures.append(
                Failure(what, message, "" if ours else traceback.format_exc())
            )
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

    def _rewrites(self, attack: Method, name: str, dataset: Dataset) -> list[Rewrite]:
        if getattr(attack.plugin, "replays", False):
            return [Rewrite(row.published or "") for row in dataset.machine]
        texts = [row.text for row in dataset.machine]
        return memo.rewrites(
            self.rt, attack.plugin, texts, self.progress, f"{attack.name} on {name}"
        )

    def _rewrite(self) -> list[tuple[str, Method, list[Rewrite]]]:
        job, found = self.job, {}
        for family in families([*job.attacks, *job.train_attacks]):
            self.rt.release(keep=[model for method in family for model, _ in models(method.plugin)])
            for attack in family:
                tested = any(attack is other for other in job.attacks)
                datasets = job.datasets if tested else job.train_datasets or job.datasets
                with self._guard(f"attack {attack.name}"):
                    for name, dataset in datasets.items():
                        if job.applies(attack, dataset):
                            found[name, id(attack)] = self._rewrites(attack, name, dataset)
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
                replayed = getattr(attack.plugin, "replays", False)
                seconds = (
                    None
                    if replayed
                    else memo.seconds(memo.rewrite_table(rt, attack.plugin), originals)
                )
                yield Trial(name, dataset, attack, rewrites, quality, seconds)

    # Detectors

    def score(self, texts: Sequence[str]) -> list[memo.Scored]:
        """The job's one detector on texts that have no labels."""
        job, (detector,) = self.job, self.job.detectors
        job.download()
        plugin, key = detector.plugin, ["scores", identity(detector.plugin, self.rt)]
        if learns(plugin):
            if not job.train_datasets:
                raise UserError(
                    f"{detector.name} must be fitted; name labelled data with train_dataset="
                )
            training = [(d, self._extra(name, d)) for name, d in job.train_datasets.items()]
            tested = Dataset([Row("", text, "") for text in texts], [])
            fold = transfer_fold(training, list(job.train_datasets.values()), tested)
            plugin, key = self._fitted(detector, fold), [*key, fold.key]
        table = self.rt.cache.table(key)
        self._score_all(plugin, table, memo.missing(table, texts), detector.name)
        return memo.scored(table, texts)

    def _score_all(self, detector: Detector, table: Table, texts: list[str], label: str) -> None:
        with self.progress(label, len(texts)) as tick:
            for chunk in memo.chunks(texts, [detector], 32):
                self.rt.begin_chunk((), ())
                memo.score(self.rt, detector, table, chunk)
                tick(len(chunk))

    def _detect(self, family: list[Method], trials: list[Trial]) -> None:
        rt = self.rt
        texts = list(dict.fromkeys(text for trial in trials for _, text in trial.documents()))
        tables = {
            d.name: rt.cache.table(["scores", identity(d.plugin, rt)])
            for d in family
            if not learns(d.plugin)
        }
        todo = {name: set(memo.missing(table, texts)) for name, table in tables.items()}
        for detector in family:
            if learns(detector.plugin) and (features := getattr(detector.plugin, "features", None)):
                todo[detector.name] = set(memo.missing(memo.step_table(rt, features), texts))
        self._sweep([d for d in family if todo.get(d.name)], todo, tables)
        for detector in family:
            with self._guard(what := f"detector {detector.name}"):
                for trial in [] if what in self._failed else trials:
                    if learns(detector.plugin):
                        scores = self._cross_fit(detector, trial)
                    else:
                        scores = Scores.of(
                            trial,
                            memo.scored(tables[detector.name], (t for _, t in trial.documents())),
                        )
                    self.outcome.cells.append(
                        make_cell(self.job, self.store, trial, detector, scores)
                    )

    def _sweep(
        self, detectors: list[Method], todo: dict[str, set[str]], tables: dict[str, Table]
    ) -> None:
        """Feed bounded chunks of texts to all the detectors in turn, so that they share passes."""
        rt = self.rt
        pending = sorted(set().union(*todo.values()))
        needs = [need for detector in detectors for need in getattr(detector.plugin, "needs", ())]
        with self.progress(
            ", ".join(detector.name for detector in detectors), len(pending)
        ) as tick:
            for chunk in memo.chunks(pending, [detector.plugin for detector in detectors]):
                rt.begin_chunk(chunk, needs)
                for detector in detectors:
                    what, texts = (
                        f"detector {detector.name}",
                        [t for t in chunk if t in todo[detector.name]],
                    )
                    if texts and what not in self._failed:
                        with self._guard(what):
                            if learns(detector.plugin):
                                rt.cached(detector.plugin.features, texts)
                            else:
                                memo.score(rt, detector.plugin, tables[detector.name], texts)
                tick(len(chunk))

    def _cross_fit(self, detector: Method, trial: Trial) -> Scores:
        rt, documents = self.rt, list(trial.documents())
        scored: dict[int, memo.Scored] = {}
        folds = self._folds(trial)
        for number, fold in enumerate(folds, 1):
            table = rt.cache.table(["scores", identity(detector.plugin, rt), fold.key])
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

    def _extra(self, name: str, dataset: Dataset) -> Extra:
        """For each machine text, its rewrites by the training attacks."""
        rewrites = [self._rewrites(attack, name, dataset) for attack in self.job.train_attacks]
        return [[each[i].text for each in rewrites] for i in range(len(dataset.machine))]

    def _folds(self, trial: Trial) -> list[Fold]:
        job, cuts = self.job, trial.summary["protocol"] == "matched"

        def training(name: str, source: Dataset, shown: Dataset) -> tuple[Dataset, Extra]:
            extra = [
                [matched(text, row.text)[0] if cuts else text for text in rewrites]
                for row, rewrites in zip(shown.machine, self._extra(name, source), strict=True)
            ]
            return shown, extra

        if not job.train_datasets:
            shown, extra = training(trial.name, trial.source, trial.shown)
            return cross_folds(shown, extra, job.settings.folds, job.settings.seed)
        others = [
            training(name, d, _matched(name, d) if cuts else d)
            for name, d in job.train_datasets.items()
        ]
        tested = Dataset(
            [*trial.source.human, *trial.shown.human], [*trial.source.machine, *trial.shown.machine]
        )
        sources = list(job.train_datasets.values())
        return [transfer_fold(others, sources, tested)]


def _matched(name: str, dataset: Dataset) -> Dataset:
    if not dataset.paired:
        raise UserError(
            f"protocol=matched needs paired documents, and train_dataset={name} has none"
        )
    rewrites = [Rewrite(row.text) for row in dataset.machine]
    return Trial(
        name, dataset, Method("none", None), rewrites, [Quality()] * len(rewrites), 0, "matched"
    ).shown
