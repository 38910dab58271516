"""Which texts a detector is fitted on, and which texts each fitted copy then scores."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..config.build import Method
from ..data.dataset import Dataset, Row
from ..data.twins import match
from ..errors import UserError
from ..plugins import learns
from ..plugins.calls import Progress, silent
from ..results.trial import Trial
from ..storage.hashes import fingerprint, text_key
from ..text import normalise
from .job import Job
from .rewriting import Rewriting

log = logging.getLogger(__name__)
# Per machine text of a dataset, the rewrites that join it in training.
type Extra = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Fold:
    """Training texts, and the documents that were held out from them. None stands for all."""

    human: Sequence[str]
    machine: Sequence[str]
    held_out: frozenset[str] | None = None

    @cached_property
    def key(self) -> list[str]:
        return [fingerprint(self.human), fingerprint(self.machine)]

    def holds(self, document: str) -> bool:
        return self.held_out is None or document in self.held_out


def _fold(
    datasets: Sequence[tuple[Dataset, Extra]], excluded: Sequence[set[str]]
) -> tuple[list[str], list[str]]:
    human, machine = [], []
    for (dataset, extra), documents in zip(datasets, excluded, strict=True):
        human += [row.text for row in dataset.human if row.document not in documents]
        for row, rewrites in zip(dataset.machine, extra, strict=True):
            machine += [] if row.document in documents else [row.text, *rewrites]
    # Sorted, so that the order of a file's rows does not change the fit.
    human, machine = (sorted(text for text in texts if text.strip()) for texts in (human, machine))
    return human, machine


def _families(dataset: Dataset) -> dict[str, str]:
    """Each document's representative, where documents that share a text are one family."""
    parent: dict[str, str] = {}

    def root(document: str) -> str:
        while parent.setdefault(document, document) != document:
            parent[document] = parent[parent[document]]
            document = parent[document]
        return document

    owners: dict[str, str] = {}
    for row in (*dataset.human, *dataset.machine):
        other = owners.setdefault(row.text, row.document) if row.text.strip() else row.document
        first, second = root(row.document), root(other)
        parent[first] = second
    return {document: root(document) for document in list(parent)}


def cross_folds(dataset: Dataset, extra: Extra, count: int, seed: int) -> list[Fold]:
    """Folds in which no document, and no text, is on both sides. Classes are spread evenly."""
    family = _families(dataset)
    labels: dict[str, set[int]] = defaultdict(set)
    order: dict[str, str] = {}
    for label, rows in enumerate((dataset.human, dataset.machine)):
        for row in rows:
            name, key = family[row.document], text_key(f"fold {seed} {row.text}")
            labels[name].add(label)
            order[name] = min(order.get(name, key), key)
    ranked = sorted(labels, key=lambda name: (sorted(labels[name]), order[name]))
    number: Mapping[str, int] = {name: i % count for i, name in enumerate(ranked)}
    folds = []
    for index in range(min(count, len(ranked))):
        held_out = {document for document, name in family.items() if number[name] == index}
        human, machine = _fold([(dataset, extra)], [held_out])
        if min(len(human), len(machine)) < 2:
            raise UserError(
                "there are too few documents to cross-fit; raise limit, or set train_dataset"
            )
        folds.append(Fold(human, machine, frozenset(held_out)))
    return folds


def transfer_fold(
    training: Sequence[tuple[Dataset, Extra]], sources: Sequence[Dataset], tested: Dataset
) -> Fold:
    """One fold of other datasets, less any document that shares a text with the tested one.

    `sources` are the training datasets as they were read, before a protocol cut them.
    """
    texts = {row.text for row in (*tested.human, *tested.machine) if row.text.strip()}
    shared = [
        {row.document for row in (*dataset.human, *dataset.machine) if row.text in texts}
        for dataset in sources
    ]
    human, machine = _fold(training, shared)
    if min(len(human), len(machine)) < 2:
        raise UserError(
            "train_dataset has the tested texts and too few others; name another dataset"
        )
    if count := sum(map(len, shared)):
        log.warning("%d training documents are left out, because their texts are tested", count)
    return Fold(human, machine)


def _training(
    job: Job, name: str, source: Dataset, shown: Dataset, protocol: str, progress: Progress
) -> tuple[Dataset, Extra]:
    rewrites = [Rewriting(a, name, source).rewrites(job.rt, progress) for a in job.train_attacks]
    extra = [[each[i].text for each in rewrites] for i in range(len(source.machine))]
    if (job.settings.train_protocol or protocol) != "matched":
        return shown, extra
    shown.require_pairs(name)
    least = job.gate.min_length_ratio  # A rewrite that is too short to be valid sets no length.
    whole = [
        [text for text in own if len(normalise(text)) >= least * len(normalise(row.text))]
        for row, own in zip(shown.machine, extra, strict=True)
    ]
    return match(shown, extra, whole)


def fold_for(job: Job, detector: Method, texts: Sequence[str], progress: Progress) -> Fold | None:
    """What a detector is fitted on, if it learns, before it scores texts that have no labels."""
    if not learns(detector.plugin):
        return None
    if not job.train_datasets:
        raise UserError(f"{detector.name} must be fitted; name labelled data with train_dataset=")
    unlabelled = Dataset([Row("", text, "") for text in texts], [])
    return _transfer(job, unlabelled, job.settings.protocol[0], progress)


def _transfer(job: Job, tested: Dataset, protocol: str, progress: Progress) -> Fold:
    """The fold of the job's `train_dataset`."""
    sources = job.train_datasets
    training = [_training(job, name, d, d, protocol, progress) for name, d in sources.items()]
    return transfer_fold(training, list(sources.values()), tested)


def folds_of(job: Job, trial: Trial) -> list[Fold]:
    """The folds that score a trial's texts."""
    settings, protocol = job.settings, trial.protocol
    source, shown = trial.source, trial.shown
    if job.train_datasets:
        tested = Dataset([*source.human, *shown.human], [*source.machine, *shown.machine])
        return [_transfer(job, tested, protocol, silent)]
    own = source if settings.train_protocol == "as_is" else shown
    dataset, extra = _training(job, trial.name, source, own, protocol, silent)
    return cross_folds(dataset, extra, settings.folds, settings.seed)
