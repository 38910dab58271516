"""The second half of a job's work list: which texts each detector scores, and how it does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..config.build import Method
from ..plugins import Detector, HasFeatures, calls, fit, learns, needs, provides
from ..plugins.calls import Progress, Scored
from ..results.trial import Trial
from ..runtime import Runtime
from ..storage.cache import CacheTable
from .fitting import Fold, folds_of
from .job import Job, working_on
from .outcome import Outcome

# JSON has no infinity, so the cache has it as a reason. It is a score, past all the finite ones.
_INFINITE = {f"{calls.NOT_A_NUMBER} inf": 1e307, f"{calls.NOT_A_NUMBER} -inf": -1e307}


@dataclass(frozen=True)
class Scoring:
    """Some of a trial's texts, with their places in it, and the fold that scores them."""

    label: str
    fold: Fold | None
    places: Sequence[int]
    texts: Sequence[str]


def scorings(job: Job, trial: Trial, detector: Method) -> Iterator[Scoring]:
    """Between them they hold each of `trial.documents()` once."""
    if not learns(detector.plugin):
        texts = [text for _, text in trial.documents()]
        yield Scoring(detector.name, None, range(len(texts)), texts)
        return
    for number, fold in enumerate(folds := folds_of(job, trial), 1):
        held = {
            i: text for i, (document, text) in enumerate(trial.documents()) if fold.holds(document)
        }
        yield Scoring(
            f"{detector.name}, fold {number} of {len(folds)}", fold, [*held], [*held.values()]
        )


def table_of(detector: Method, rt: Runtime, fold: Fold | None = None) -> CacheTable:
    with working_on(detector, rt):
        return rt.table("scores", detector.plugin, *([fold.key] if fold else []), own=True)


def fitted(detector: Method, fold: Fold, rt: Runtime, progress: Progress) -> Detector:
    """The fold's detector. Only the latest is kept, since one may take much of a GPU."""
    if rt.scratch.get(fitted, [None])[0] != (key := (detector.name, *fold.key)):
        rt.scratch.pop(fitted, None)
        with working_on(detector, rt):
            if provides(plugin := detector.plugin, HasFeatures):
                calls.step(
                    plugin.features, [*fold.human, *fold.machine], rt, progress, detector.name
                )
            rt.scratch[fitted] = key, fit(plugin, fold.human, fold.machine, rt)
    ready: Detector = rt.scratch[fitted][1]
    return ready


def score_texts(
    detector: Method,
    texts: Sequence[str],
    rt: Runtime,
    progress: Progress,
    fold: Fold | None = None,
    label: str = "",
) -> list[Scored]:
    """Score any texts, through the cache. A detector that learns is fitted on `fold`."""
    table = table_of(detector, rt, fold)
    if None in (rows := table.rows(texts)):
        plugin = fitted(detector, fold, rt, progress) if fold else detector.plugin
        todo = table.missing(texts)
        with working_on(detector, rt):
            for chunk in calls.chunks(todo, rt, progress(label or detector.name, len(todo))):
                calls.score(plugin, table, chunk, rt)
        rows = table.rows(texts)
    return [
        Scored(_INFINITE[r[1]], None, *r[2:]) if r[1] in _INFINITE else Scored(*r) for r in rows
    ]


def sweep(
    family: Sequence[Method],
    texts: Sequence[str],
    rt: Runtime,
    outcome: Outcome,
    progress: Progress,
) -> None:
    """Feed bounded chunks of texts to all the detectors in turn, so that they share passes.

    Of a detector that learns, only the features can be had before it is fitted.
    """
    todo: dict[str, set[str]] = {}
    for detector in (d for d in family if not outcome.failed(f"detector {d.name}")):
        with outcome.guard(f"detector {detector.name}"), working_on(detector, rt):
            if not learns(detector.plugin):
                todo[detector.name] = set(table_of(detector, rt).missing(texts))
            elif provides(detector.plugin, HasFeatures):
                todo[detector.name] = set(rt.table("step", detector.plugin.features).missing(texts))
    detectors = [detector for detector in family if todo.get(detector.name)]
    pending = [text for text in texts if any(text in each for each in todo.values())]
    bar = progress(", ".join(detector.name for detector in detectors), len(pending))
    for chunk in calls.chunks(pending, rt, bar):
        live = [
            detector for detector in detectors if not outcome.failed(f"detector {detector.name}")
        ]
        shares = [[text for text in chunk if text in todo[detector.name]] for detector in live]
        for detector, own in zip(live, shares, strict=True):
            rt.expect(needs(detector.plugin), own)
        for detector, own in zip(live, shares, strict=True):
            if own:
                with outcome.guard(f"detector {detector.name}"), working_on(detector, rt):
                    if learns(detector.plugin):
                        rt.cached(detector.plugin.features, own)
                    else:
                        calls.score(detector.plugin, table_of(detector, rt), own, rt)
