"""The first half of a job's work list: which attacks rewrite which datasets."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..config.build import Method
from ..data.dataset import Dataset
from ..plugins import Replays, Rewrite, calls, provides
from ..quality.gate import Quality
from ..results.trial import Trial
from ..runtime import Runtime
from ..storage.cache import CacheTable
from .job import Job, working_on


def applies(attack: Method, dataset: Dataset) -> bool:
    replays = provides(attack.plugin, Replays)
    return not replays or all(attack.plugin.replays in row.rewrites for row in dataset.machine)


@dataclass(frozen=True, eq=False)
class Rewriting:
    """One attack on the machine texts of one dataset."""

    attack: Method
    name: str
    dataset: Dataset

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.dataset.machine]

    def table(self, rt: Runtime) -> CacheTable | None:
        """Rewrites that the dataset holds already take no room in the cache, and have none."""
        if self.attack.baseline or provides(self.attack.plugin, Replays):
            return None
        with working_on(self.attack, rt):
            return rt.table("rewrites", self.attack.plugin, own=True)

    def rewrites(self, rt: Runtime, progress: calls.Progress = calls.silent) -> list[Rewrite]:
        attack = self.attack
        if not self.table(rt):
            return [
                Rewrite(r.text if attack.baseline else r.rewrites[attack.plugin.replays])
                for r in self.dataset.machine
            ]
        with working_on(attack, rt):
            return calls.rewrite(
                attack.plugin, self.texts, rt, progress, f"{attack.name} on {self.name}"
            )

    def seconds(self, rt: Runtime) -> float | None:
        """A text. It is unknown for rewrites that came with the data."""
        if table := self.table(rt):
            return table.seconds(self.texts) / len(self.dataset.machine)
        return 0.0 if self.attack.baseline else None

    def judge(
        self, job: Job, rewrites: Sequence[Rewrite], progress: calls.Progress
    ) -> list[Quality]:
        with job.rt.cache.used_by("quality"):
            return job.gate.verdicts(self.texts, rewrites, job.rt, progress)

    def trials(
        self, job: Job, rewrites: Sequence[Rewrite], quality: Sequence[Quality]
    ) -> list[Trial]:
        """One for each of the job's protocols."""
        return [
            Trial.of(self.name, self.attack.name, protocol, self.dataset, rewrites, quality)
            for protocol in job.settings.protocol
        ]


def rewritings(job: Job, training: bool = False) -> list[Rewriting]:
    """Those that are tested, or else those that detectors learn from."""
    attacks = job.train_attacks if training else job.attacks
    datasets = (job.train_datasets if training else None) or job.datasets
    return [Rewriting(a, name, d) for name, d in datasets.items() for a in attacks if applies(a, d)]
