"""The first half of a job's work list: which attacks rewrite which datasets."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..config.build import Method
from ..data.dataset import Dataset, Row
from ..plugins import Replays, Rewrite, calls, provides
from ..quality.gate import Quality
from ..results.trial import Trial
from ..runtime import Runtime
from ..storage.cache import CacheTable
from .job import Job, working_on


@dataclass(frozen=True, eq=False)
class Rewriting:
    """One attack on those machine texts of one dataset that it covers."""

    attack: Method
    name: str
    dataset: Dataset
    documents: Container[str] | None = None  # All that an attack may rewrite, if it has to work.

    @cached_property
    def replays(self) -> str | None:
        return self.attack.plugin.replays if provides(self.attack.plugin, Replays) else None

    @cached_property
    def rows(self) -> dict[int, Row]:
        """The machine texts that it covers, by position."""
        rows = enumerate(self.dataset.machine)
        if self.replays:
            return {at: row for at, row in rows if self.replays in row.rewrites}
        if self.documents is None or self.attack.baseline:
            return dict(rows)
        return {at: row for at, row in rows if row.document in self.documents}

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows.values()]

    def table(self, rt: Runtime) -> CacheTable | None:
        """Rewrites that the dataset holds already take no room in the cache, and have none."""
        if self.attack.baseline or self.replays:
            return None
        with working_on(self.attack, rt):
            return rt.table("rewrites", self.attack.plugin, own=True)

    def rewrites(self, rt: Runtime, progress: calls.Progress = calls.silent) -> list[Rewrite]:
        attack = self.attack
        if not self.table(rt):
            rows = self.rows.values()
            return [Rewrite(r.rewrites[self.replays] if self.replays else r.text) for r in rows]
        with working_on(attack, rt):
            return calls.rewrite(
                attack.plugin, self.texts, rt, progress, f"{attack.name} on {self.name}"
            )

    def seconds(self, rt: Runtime) -> float | None:
        """A text. It is unknown for rewrites that came with the data."""
        if table := self.table(rt):
            return table.seconds(self.texts) / len(self.rows)
        return 0.0 if self.attack.baseline else None

    def judge(
        self, job: Job, rewrites: Sequence[Rewrite], progress: calls.Progress
    ) -> list[Quality]:
        uncut = [
            (row.uncut.text, row.uncut.rewrites[self.replays])
            if row.uncut and self.replays
            else None
            for row in self.rows.values()
        ]
        with job.rt.cache.used_by("quality"):
            return job.gate.verdicts(self.texts, rewrites, job.rt, progress, uncut)

    def trials(
        self, job: Job, rewrites: Sequence[Rewrite], quality: Sequence[Quality]
    ) -> list[Trial]:
        """One for each of the job's protocols."""
        judged = dict(zip(self.rows, zip(rewrites, quality, strict=True), strict=True))
        return [
            Trial.of(
                (self.name, self.attack.name, protocol), self.dataset, judged, self.attack.baseline
            )
            for protocol in job.settings.protocol
        ]


def rewritings(job: Job, training: bool = False) -> list[Rewriting]:
    """Those that are tested, or else those that detectors learn from."""
    attacks = job.train_attacks if training else job.attacks
    datasets = (job.train_datasets if training else None) or job.datasets
    limited = {} if training else job.attacked
    every = (Rewriting(a, n, d, limited.get(n)) for n, d in datasets.items() for a in attacks)
    return [each for each in every if each.rows]
