"""What a result says of itself, beside its per-text scores. docs/formats.md describes the file."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from ..data.surface import Shortcut
from ..storage import migrate
from ..storage.hashes import digest

FORMAT = 3  # Of results and of suites.


class Rate(NamedTuple):
    """A proportion, and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class DatasetSummary:
    name: str
    settings: dict[str, Any]
    n_human: int
    n_machine: int
    public: bool  # Whether a leaderboard may show the texts.
    shortcuts: list[Shortcut]
    notes: list[str] = field(default_factory=list)  # What a reader must know of its texts.
    script: str = ""  # That of most of its letters, unless it is Latin.
    n_apart: int = 0  # Human texts that set no threshold. `none` has them, and `polish`.
    n_uncovered: int = 0  # Machine texts that the attack has no rewrite of, and so are left out.
    tags: list[str] = field(default_factory=list)  # The further columns that its texts have.


@dataclass(frozen=True)
class MethodSummary:
    name: str
    settings: dict[str, Any]
    models: dict[str, str]  # Each model's commit.
    about: dict[str, Any]  # What its YAML file or its entry says of it.
    parts: list[str]  # Hashes of it and of what it wraps.
    targets: list[str]  # Hashes of the detectors that it queries.

    @property
    def baseline(self) -> bool:
        """Whether it is the attack that changes nothing."""
        return bool(self.about.get("identity"))

    @property
    def rewrites_humans(self) -> bool:
        """Whether it is an attack that leaves the machine texts alone, and so has no TPR."""
        return bool(self.about.get("rewrites_humans"))

    @property
    def control(self) -> bool:
        """Whether it is only there to read the others against."""
        return bool(self.about.get("control"))


@dataclass(frozen=True)
class QualitySummary:
    similar: Rate
    valid: Rate
    invalid: dict[str, int]  # The number of rewrites, by reason.
    # Means.
    unchanged: float
    cut_off: float
    tries: float
    queries: float
    seconds_per_text: float | None
    fluency: float | None
    consistency: float | None
    # Medians.
    similarity: float | None
    length_ratio: float | None
    perplexity: float | None
    original_perplexity: float | None


@dataclass(frozen=True)
class SuiteSummary:
    name: str
    hash: str
    option: str  # What `suite=` takes.
    attacks: dict[str, list[str]]  # By dataset, those that an entry must meet.


@dataclass(frozen=True, kw_only=True)
class TrialSummary:
    """What all of a trial's cells have in common."""

    dataset: DatasetSummary
    attack: MethodSummary
    quality: QualitySummary
    protocol: str
    run: dict[str, Any]  # The gate's settings and, in a cell, the seed and `max_tokens`.
    suite: SuiteSummary | None = None
    floor: dict[str, float] = field(default_factory=dict)  # The metrics of `detector=shortcut`.


@dataclass(frozen=True, kw_only=True)
class Summary(TrialSummary):
    """A cell's. That of a leaderboard entry has none of the fields that have defaults."""

    detector: MethodSummary
    queried: bool  # Whether the attack queried this detector.
    unscorable: dict[str, int]  # The number of texts, by reason.
    cut: dict[str, int]  # The number of truncated texts, by class.
    seconds_per_text: float
    fprs: list[float]
    id: str = ""
    metrics: dict[str, Any] = field(default_factory=dict)  # Under their names in CSV.
    scores: str = ""  # The name of its file in cells/.
    texts: dict[str, str] = field(default_factory=dict)  # By kind, the names of those in texts/.
    created: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    built_in: bool = False  # Whether `dataset=` takes its dataset's name.
    runnable: bool = True  # Whether a command can name its methods, which Python objects lack.
    overrides: dict[str, str] = field(default_factory=dict)

    @property
    def has_unexplained_gaps(self) -> bool:
        """Whether a text has no score, other than a rewrite that the gate has found empty."""
        return sum(self.unscorable.values()) > self.quality.invalid.get("empty", 0)

    def __post_init__(self) -> None:
        if not self.id:
            named = [[p.name, p.settings] for p in (self.dataset, self.attack, self.detector)]
            object.__setattr__(self, "id", digest([named, self.protocol, self.run])[:16])


def parse[T: TrialSummary](data: Any, kind: type[T], format: int) -> T:
    """Stored data as a record. It raises `ValueError` or `LookupError` if the data is none."""
    return msgspec.convert(migrate.summary(data) if format == 1 else data, kind)


def plain(summary: TrialSummary) -> dict[str, Any]:
    return dict(msgspec.to_builtins(summary))
