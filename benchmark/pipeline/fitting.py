"""Which texts a detector is fitted on, and which texts each fitted copy then scores."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from ..config.build import Method
from ..data.copies import joined, originals
from ..data.dataset import Dataset, Row, per_dataset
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


@per_dataset
def _families(dataset: Dataset) -> dict[str, str]:
    """Each document's representative, where documents with copies of a text are one family."""
    rows = *dataset.human, *dataset.machine
    owners: dict[int, str] = {}
    return joined(
        (row.document, row.document if text is None else owners.setdefault(text, row.document))
        for row, text in zip(rows, originals(row.text for row in rows), strict=True)
    )


def cross_folds(
    dataset: Dataset, extra: Extra, count: int, seed: int, source: Dataset | None = None
) -> list[Fold]:
    """Folds in which no document, and no copy of a text, is on both sides.

    Classes are spread evenly. `source` is the dataset as it was read, before a protocol cut it.
    """
    family = joined(chain(_families(dataset).items(), _families(source or dataset).items()))
    labels: dict[str, set[int]] = defaultdict(set)
    order: dict[str, str] = {}
    for label, rows in enumerate((dataset.human, dataset.machine)):
        for row in rows:
            name, key = family[row.document], text_key(f"fold {seed} {row.text}")
            labels[name].add(label)
            order[name] = min(order.get(name, key), key)
    ranked = sorted(labels, key=lambda name: (sorted(labels[name]), order[name]))
    number: Mapping[str, int] = {name: i % count for i, name in enumerate(ranked)}
    count, folds = min(count, len(ranked)), []
    apart = {row.document for row in dataset.apart} - family.keys()
    for index in range(count):
        # A document that matching left out of training is still tested.
        held_out = {document for document, name in family.items() if number.get(name, 0) == index}
        held_out |= {document for document in apart if int(text_key(document), 16) % count == index}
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
    """One fold of other datasets, less any document that has a copy of a tested text.

    `sources` are the training datasets as they were read, before a protocol cut them.
    """
    texts = list(dict.fromkeys(row.text for row in (*tested.human, *tested.machine)))
    learned = [
        (place, row.document, text)
        for place, (source, (dataset, extra)) in enumerate(zip(sources, training, strict=True))
        for row, own in chain(
            ((row, [row.text]) for row in (*source.human, *source.machine)),
            zip(dataset.machine, extra, strict=True),
        )
        for text in own
    ]
    numbers = originals(chain(texts, (text for *_, text in learned)))
    seen = set(numbers[: len(texts)]) - {None}
    shared: list[set[str]] = [set() for _ in sources]
    for (place, document, _), number in zip(learned, numbers[len(texts) :], strict=True):
        if number in seen:
            shared[place].add(document)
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
    extra: list[list[str]] = [[] for _ in source.machine]
    for work in (Rewriting(attack, name, source) for attack in job.train_attacks):
        for at, rewrite in zip(work.rows, work.rewrites(job.rt, progress), strict=True):
            extra[at].append(rewrite.text)
    if shown is not source:  # Matching may have left pairs out.
        of_document = {row.document: own for row, own in zip(source.machine, extra, strict=True)}
        extra = [of_document[row.document] for row in shown.machine]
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
    """The folds that score a trial's texts. They do not depend on what its attack covers."""
    settings, protocol = job.settings, trial.protocol
    source, shown = trial.source, trial.whole
    if job.train_datasets:
        attacked = (Row("", text, "") for text in trial.attacked)
        tested = Dataset(
            [*source.human, *shown.human, *shown.apart],
            [*source.machine, *shown.machine, *attacked],
        )
        return [_transfer(job, tested, protocol, silent)]
    own = source if settings.train_protocol == "as_is" else shown
    dataset, extra = _training(job, trial.name, source, own, protocol, silent)
    return cross_folds(dataset, extra, settings.folds, settings.seed, source)
