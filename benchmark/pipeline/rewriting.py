"""The first half of a job's work list: which attacks rewrite which datasets."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..config.build import Method
from ..data.dataset import Dataset, Row
from ..plugins import STORED, Mixes, Replays, Rewrite, RewritesHumans, calls, provides
from ..quality.gate import Quality
from ..results.trial import Trial
from ..runtime import Runtime
from ..storage.cache import CacheTable
from .job import Job, working_on


@dataclass(frozen=True, eq=False)
class Rewriting:
    """One attack on those texts of one dataset that it covers."""

    attack: Method
    name: str
    dataset: Dataset
    documents: Container[str] | None = None  # All that an attack may rewrite, if it has to work.

    @cached_property
    def replays(self) -> str | None:
        return self.attack.plugin.replays if provides(self.attack.plugin, Replays) else None

    @property
    def on_humans(self) -> bool:
        return provides(self.attack.plugin, RewritesHumans)

    @cached_property
    def twins(self) -> dict[str, str] | None:
        """Each document's human text, if the attack takes from it."""
        if not provides(self.attack.plugin, Mixes):
            return None
        return {row.document: row.text for row in sorted(self.dataset.human, key=lambda r: r.text)}

    @cached_property
    def rows(self) -> dict[int, Row]:
        """The texts that it covers, by their position in their class."""
        every = self.dataset.human if self.on_humans else self.dataset.machine
        rows: Iterable[tuple[int, Row]] = enumerate(every)
        if (twins := self.twins) is not None:
            rows = ((at, row) for at, row in rows if row.document in twins)
        if self.replays:
            return {at: row for at, row in rows if self.replays in row.rewrites}
        if self.documents is None or self.attack.baseline:
            return dict(rows)
        return {at: row for at, row in rows if row.document in self.documents}

    @property
    def lack(self) -> str:
        """Why it covers no text, and the remedy."""
        if not self.replays:
            return (
                f"no machine text of {self.name} has a human twin; use parallel lists, or add a "
                "`document` column"
            )
        remedy = "use dataset=xsum, squad or longqa, or a file with a `paraphrased` list"
        if self.replays != STORED:
            remedy = "use dataset=standard, or one of its sources that has them"
        return f"{self.name} has no published rewrites of this attack; {remedy}"

    @property
    def texts(self) -> list[str]:
        return [row.text for row in self.rows.values()]

    def table(self, rt: Runtime) -> CacheTable | None:
        """Rewrites that the dataset holds, or that are made from it at once, have none."""
        if self.attack.baseline or self.replays or self.twins is not None:
            return None
        with working_on(self.attack, rt):
            return rt.table("rewrites", self.attack.plugin, own=True)

    def rewrites(self, rt: Runtime, progress: calls.Progress = calls.silent) -> list[Rewrite]:
        attack, rows = self.attack, self.rows.values()
        if (twins := self.twins) is not None:
            with working_on(attack, rt):
                return [calls.mix(attack.plugin, r.text, twins[r.document], rt) for r in rows]
        if not self.table(rt):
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
        gate = job.gate if self.twins is None else job.gate.without_meaning()
        with job.rt.cache.used_by("quality"):
            return gate.verdicts(self.texts, rewrites, job.rt, progress, uncut)

    def trials(
        self, job: Job, rewrites: Sequence[Rewrite], quality: Sequence[Quality]
    ) -> list[Trial]:
        """One for each of the job's protocols."""
        judged = dict(zip(self.rows, zip(rewrites, quality, strict=True), strict=True))
        if self.on_humans:
            return [Trial.of_humans((self.name, self.attack.name, "as_is"), self.dataset, judged)]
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
    as_is = "as_is" in job.settings.protocol
    return [each for each in every if each.rows and (as_is or not each.on_humans)]
