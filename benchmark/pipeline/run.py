"""Does a job's work: attacks first, then quality, then detectors, a family of models at a time."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from .. import crashes
from ..config.build import Method
from ..data.dataset import Dataset
from ..plugins import Rewrite
from ..plugins.calls import Progress, Scored
from ..quality.gate import Quality
from ..results.cell import Cell
from ..results.store import Store
from ..results.suite import Trials
from ..results.summary import TrialSummary
from ..results.trial import Trial
from ..runtime.identity import models
from ..storage.hashes import text_key
from . import summaries
from .contract import saturation
from .job import Job, download, families
from .outcome import Failure, Outcome
from .rewriting import Rewriting, rewritings
from .scoring import Scoring, score_texts, scorings, sweep

log = logging.getLogger(__name__)


@crashes.traced()
def run(job: Job, progress: Progress) -> Outcome:
    """Run and store every cell. A method that fails takes only its own cells with it."""
    outcome, store = _start(job), Store(job.settings.results)
    for group, method in job.methods():  # Now, so that no download fails after hours of work.
        with outcome.guard(_what(group, method)):
            download(method, job.rt)
    for failure in outcome.failures:
        log.warning("%s: %s; the other cells go on", failure.what, failure.message)
    tested, save_texts = trials(job, outcome, progress), cache(store.save_texts)
    if job.suite:
        store.save_suite(job.suite.hash, job.suite.dump())

    def save(trial: Trial, cell: Cell) -> None:
        summary = summaries.completed(job, cell, save_texts(trial))
        outcome.cells.append(store.save(summary, cell.table))

    score(job, tested, save, outcome, progress)
    order = [detector.name for detector in job.detectors]
    outcome.cells.sort(key=lambda cell: order.index(cell.name("detector")))
    return outcome


def score(
    job: Job,
    tested: Trials,
    take: Callable[[Trial, Cell], object],
    outcome: Outcome,
    progress: Progress,
) -> None:
    """Give `take` each detector's cell on each trial, as soon as it is ready."""
    texts = _texts(tested)
    for family in families(job.detectors, job.rt):
        sweep(family, texts, job.rt, outcome, progress)
        for detector in [d for d in family if not outcome.failed(f"detector {d.name}")]:
            for trial, work in _work(job, tested, detector, outcome, progress):
                with outcome.guard(f"detector {detector.name}"):
                    take(trial, _cell(job, trial, tested[trial], detector, work, progress))
    job.rt.release()


@crashes.traced()
def run_part(job: Job, worker: int, attack: str | None, progress: Progress) -> None:
    """Put one worker's part of the work in the cache, for `run` to find.

    That is the named attack's rewrites and their quality, or else the detectors' scores.
    """

    def mine(text: str) -> bool:
        return int(text_key(text), 16) % job.settings.split == worker

    def part(datasets: Mapping[str, Dataset]) -> dict[str, Dataset]:
        return {name: d.where(lambda row: mine(row.text)) for name, d in datasets.items()}

    outcome = _start(job)  # What fails here fails again in `run`, which reports it.
    if attack:
        own = replace(
            job,
            datasets=part(job.datasets),
            train_datasets=part(job.train_datasets),
            attacks=[method for method in job.attacks if method.name == attack],
            train_attacks=[method for method in job.train_attacks if method.name == attack],
        )
        list(_judged(own, outcome, progress))
    else:
        texts = list(filter(mine, _texts(trials(job, outcome, progress))))
        for family in families(job.detectors, job.rt):
            sweep(family, texts, job.rt, outcome, progress)
    job.rt.release()


def trials(job: Job, outcome: Outcome, progress: Progress) -> Trials:
    """Rewrite and judge, unless a suite has done that."""
    return job.frozen | {
        trial: summaries.of_trial(job, trial, work.attack, work.seconds(job.rt))
        for work, rewrites, quality in list(_judged(job, outcome, progress))
        for trial in work.trials(job, rewrites, quality)
    }


def _judged(
    job: Job, outcome: Outcome, progress: Progress
) -> Iterator[tuple[Rewriting, list[Rewrite], list[Quality]]]:
    tested, done = rewritings(job), {}
    work = [*tested, *rewritings(job, training=True)]
    for family in families([*job.attacks, *job.train_attacks], job.rt):
        for attack in [a for a in family if not outcome.failed(f"attack {a.name}")]:
            with outcome.guard(f"attack {attack.name}"):
                for each in (each for each in work if each.attack is attack):
                    done[each] = each.rewrites(job.rt, progress)
    job.rt.release(keep=[model for model, _ in models(job.gate)])
    for each in filter(done.__contains__, tested):
        with outcome.guard(f"quality of {each.attack.name} on {each.name}"):
            yield each, done[each], each.judge(job, done[each], progress)


def _what(group: str, method: Method) -> str:
    """The name under which a method of `Job.methods` fails."""
    return f"{group.removeprefix('train_')} {method.name}".lstrip()


def _start(job: Job) -> Outcome:
    """A method that has crashed this command's process is not tried again."""
    names = {_what(group, method) for group, method in job.methods()}
    crashed = [Failure(what, why) for what, why in crashes.known().items() if what in names]
    return Outcome(failures=crashed, skipped=list(job.skipped))


def _texts(tested: Iterable[Trial]) -> list[str]:
    return list(dict.fromkeys(text for trial in tested for _, text in trial.documents()))


def _work(
    job: Job, tested: Trials, detector: Method, outcome: Outcome, progress: Progress
) -> Iterable[tuple[Trial, list[Scoring]]]:
    """Each trial's scorings. Attacks share folds, so those are done first, fold by fold."""
    work = {}
    for trial in tested:
        with outcome.guard(f"detector {detector.name}"):
            work[trial] = list(scorings(job, trial, detector))
    folded = [(each.fold.key, trial, each) for trial in work for each in work[trial] if each.fold]
    for _, trial, each in sorted(folded, key=lambda item: item[0]):
        if todo := work.pop(trial, None):  # It is put back unless the detector fails on it.
            with outcome.guard(f"detector {detector.name}"):
                score_texts(detector, each.texts, job.rt, progress, each.fold, each.label)
                work[trial] = todo
    return [(trial, work[trial]) for trial in tested if trial in work]


def _cell(
    job: Job,
    trial: Trial,
    shared: TrialSummary,
    detector: Method,
    todo: list[Scoring],
    progress: Progress,
) -> Cell:
    scored = [Scored(None)] * sum(len(work.places) for work in todo)
    for work in todo:
        scores = score_texts(detector, work.texts, job.rt, progress, work.fold, work.label)
        for place, score in zip(work.places, scores, strict=True):
            scored[place] = score
    settings = {"seed": job.rt.seed, "max_tokens": job.rt.max_tokens} | shared.run
    described = summaries.of_detector(job, detector)
    cell = Cell.of(trial, replace(shared, run=settings), described, scored, job.settings.fpr)
    if cell.summary.has_unexplained_gaps:
        failed = sum(cell.summary.unscorable.values())
        first = cell.table.filter(cell.table["reason"].is_valid()).slice(0, 1).to_pylist()[0]
        log.warning(
            "%s could not score %d of %d texts of %s under %s, such as %s text %s: %s",
            *(detector.name, failed, len(cell.table), trial.name, trial.attack),
            *(first[name] for name in ("label", "id", "reason")),
        )
    clean = cell.samples.clean
    tied = saturation(np.r_[clean.human, clean.machine])
    if tied and not cell.summary.detector.control:
        log.warning("%s on %s: %s", detector.name, trial.name, tied)
    return cell
