"""A suite: texts, rewrites, their verdicts and the protocol, frozen under a hash of their content.

The file names each text by a hash, which is also its id in submissions. So a submission can be
checked and ranked without the texts, and texts that can be had again need not be stored.
"""

import copy
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from ..config.build import build
from ..config.compose import Config, defaults, options
from ..data.dataset import Dataset, Row
from ..errors import UserError, first_line
from ..plugins import Rewrite
from ..quality.gate import Quality
from ..runtime import Runtime
from ..storage import migrate
from ..storage.hashes import digest, text_key
from ..storage.privacy import without_paths
from .summary import FORMAT, SuiteSummary, TrialSummary, parse, plain
from .trial import Trial

SUFFIX = ".suite.json"
# Hydra would read a folder named suite/ as a group.
BUILT_IN = Path(str(files("detectbench.conf").joinpath("suites")))
# The order of the columns in the file's rows. The first two kinds start with a text's hash.
_ROW = "id", "document", "domain"
_REWRITE = "tries", "queries", "cut_off"
_QUALITY = (
    *("similarity", "similar", "length_ratio", "unchanged", "perplexity", "original_perplexity"),
    *("fluency", "consistency", "invalid"),
)
type Trials = dict[Trial, TrialSummary]


def text_id(text: str) -> str:
    return text_key(text)[:16]


@dataclass(frozen=True, eq=False)
class Suite:
    """`data` is the file's content, which docs/formats.md describes."""

    data: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.data["name"])

    @cached_property
    def hash(self) -> str:
        # The time that an attack took is shown, but is no part of what the suite is.
        trials = copy.deepcopy(self.data["trials"])
        for trial in trials:
            del trial["summary"]["quality"]["seconds_per_text"]
        return digest([trials, self.data["lists"]])[:16]

    @cached_property
    def summaries(self) -> list[TrialSummary]:
        stored = (trial["summary"] for trial in self.data["trials"])
        return [parse(summary, TrialSummary, self.data["format"]) for summary in stored]

    @cached_property
    def summary(self) -> SuiteSummary:
        attacks: dict[str, list[str]] = {}
        for trial in self.summaries:
            if not trial.attack.control and not trial.attack.baseline:
                attacks.setdefault(trial.dataset.name, []).append(trial.attack.name)
        path = BUILT_IN / f"{self.name}{SUFFIX}"
        built_in = path.is_file() and json.loads(path.read_bytes())["hash"] == self.hash
        return SuiteSummary(self.name, self.hash, self.name + SUFFIX * (not built_in), attacks)

    def dump(self) -> bytes:
        return json.dumps({**self.data, "hash": self.hash}, separators=(",", ":")).encode() + b"\n"

    def ids(self, attacks: Sequence[str] = ()) -> set[str]:
        """The texts that a detector must score for these attacks, or for all."""
        keys: set[str] = set()
        for frozen in (self.data["trials"][i] for i in self._positions(attacks)):
            lists = (self.data["lists"][frozen[label]] for label in ("human", "machine"))
            keys.update(row[0] for row in chain(*lists, frozen["rewrites"]))
        return keys

    def _positions(self, attacks: Sequence[str]) -> list[int]:
        names = [summary.attack.name for summary in self.summaries]
        if unknown := set(attacks) - set(names):
            known = ", ".join(dict.fromkeys(names))
            raise UserError(f"suite {self.name} has no attack {min(unknown)}; it has {known}")
        return [i for i, name in enumerate(names) if not attacks or name in attacks]

    @cached_property
    def _all_by_id(self) -> list[tuple[Trial, TrialSummary]]:
        return list(self.trials(str).items())

    def by_id(self, attacks: Sequence[str] = ()) -> Trials:
        """`trials`, with each text's id in its place. All of the suite's entries share them."""
        return dict(self._all_by_id[i] for i in self._positions(attacks))

    def trials(self, text: Callable[[str], str], attacks: Sequence[str] = ()) -> Trials:
        """The trials of these attacks, or all. `text` gives the text that an id stands for."""
        lists, trials = self.data["lists"], {}
        for position in self._positions(attacks):
            frozen, summary = self.data["trials"][position], self.summaries[position]
            human, machine = (
                [Row(text=text(key), **_named(_ROW, row)) for key, *row in lists[frozen[label]]]
                for label in ("human", "machine")
            )
            rewrites = [
                Rewrite(text(key), **_named(_REWRITE, row)) for key, *row in frozen["rewrites"]
            ]
            quality = [Quality(**_named(_QUALITY, row)) for row in frozen["quality"]]
            names = summary.dataset.name, summary.attack.name, summary.protocol
            shown, attacked = Dataset(human, machine), [rewrite.text for rewrite in rewrites]
            dataset = replace(
                summary.dataset, settings=summary.dataset.settings | {"suite": self.hash}
            )
            trial = Trial(*names, shown, rewrites, quality, shown, attacked)
            trials[trial] = replace(summary, dataset=dataset, suite=self.summary)
        return trials

    def texts(self, config: Config, data_dir: Path, rt: Runtime) -> dict[str, str]:
        """Every text by its id: the stored ones, and those that are built again."""
        texts = {text_id(text): text for text in self.data["texts"]}
        if wanted := self.ids() - texts.keys():
            again = _rebuilt(self.data["rebuilt"], config, data_dir, rt)
            texts |= {key: text for text in again if (key := text_id(text)) in wanted}
        if lost := wanted - texts.keys():
            raise UserError(
                f"{len(lost)} texts of suite {self.name} do not come out as they were frozen; "
                "use the release of detectbench that froze it"
            )
        return texts


def _named(names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    """JSON has no NaN, so a figure that was not measured is stored as null."""
    pairs = zip(names, row, strict=True)
    return {n: math.nan if value is None and n != "invalid" else value for n, value in pairs}


def _row(record: object, names: Sequence[str]) -> list[Any]:
    values = (getattr(record, name) for name in names)
    return [
        (None if math.isnan(v) else float(f"{v:.4g}")) if isinstance(v, float) else v
        for v in values
    ]


def _fixed(group: str, names: Iterable[str]) -> list[str]:
    """Those options whose YAML says that they give the same texts anywhere, and need no model."""
    return [name for name in names if defaults(group, name).get("about", {}).get("fixed")]


def _rebuilt(
    recipe: Mapping[str, Any], config: Config, data_dir: Path, rt: Runtime
) -> Iterator[str]:
    """The texts of built-in datasets, and their edits. A recipe holds names, and never settings."""
    bare: Config = config | {"dataset": {}, "attack": {}}
    seeded = Runtime("cpu", seed=int(recipe["seed"]))
    named = {
        name: build(bare, "attack", name).plugin for name in _fixed("attack", recipe["attacks"])
    }
    # A text is known by its hash, so an edit's former defaults can be tried beside today's.
    former = (replace(named[name], **old) for name, old in migrate.FORMER.items() if name in named)
    edits = [*named.values(), *former]
    for name in _fixed("dataset", recipe["datasets"]):
        dataset = build(bare, "dataset", name).plugin.load(data_dir, rt)
        yield from (row.text for row in (*dataset.human, *dataset.machine))
        yield from (text for row in dataset.machine for text in row.rewrites.values())
        for edit in edits:
            yield from edit.rewrite([row.text for row in dataset.machine], seeded)


def freeze(
    name: str, trials: Trials, config: Config, data_dir: Path, rt: Runtime, lean: bool
) -> Suite:
    """The trials, as detectors are shown them. `lean` leaves out the texts that can be rebuilt."""
    lists: dict[str, Any] = {}

    def listed(rows: Iterable[Row]) -> str:
        columns = [[text_id(row.text), *_row(row, _ROW)] for row in rows]
        lists[key := digest(columns)[:16]] = columns
        return key

    frozen = [
        {
            "summary": without_paths(plain(summary)),
            "human": listed(trial.shown.human),
            "machine": listed(trial.shown.machine),
            "rewrites": [
                [text_id(text), *_row(rewrite, _REWRITE)]
                for rewrite, text in zip(trial.rewrites, trial.attacked, strict=True)
            ],
            "quality": [_row(quality, _QUALITY) for quality in trial.quality],
        }
        for trial, summary in trials.items()
    ]
    recipe: dict[str, Any] = {"seed": rt.seed, "datasets": [], "attacks": []}
    if lean:
        datasets = {trial.name for trial in trials} & set(config["dataset"])
        attacks = {trial.attack for trial in trials} & set(options("attack"))
        recipe["datasets"] = _fixed("dataset", sorted(datasets))
        recipe["attacks"] = _fixed("attack", sorted(attacks))
    stored = {text for trial in trials for _, text in trial.documents()}
    stored.difference_update(_rebuilt(recipe, config, data_dir, rt))
    data = {"format": FORMAT, "name": name, "rebuilt": recipe, "lists": lists, "trials": frozen}
    return Suite(json.loads(json.dumps({**data, "texts": sorted(stored, key=text_id)})))


def is_suite(data: bytes) -> bool:
    """Whether `freeze` wrote this."""
    suite = Suite(json.loads(data))
    return bool(suite.hash == suite.data["hash"])


def read(name: str | Path) -> Suite:
    """A built-in suite by its name, or a suite's file."""
    path = Path(name).expanduser()
    if not path.is_file() and not (path := BUILT_IN / f"{name}{SUFFIX}").is_file():
        known = ", ".join(p.name.removesuffix(SUFFIX) for p in sorted(BUILT_IN.glob(f"*{SUFFIX}")))
        raise UserError(
            f"there is no suite {name}; name a file that `detectbench freeze` wrote"
            + (known and f", or {known}")
        )
    try:
        suite = Suite(json.loads(path.read_bytes()))
        if suite.data["format"] not in range(1, FORMAT + 1):
            raise UserError(
                f"{path} has a format that this release cannot read; upgrade detectbench"
            )
        if suite.hash != suite.data["hash"]:
            raise UserError(f"{path} was changed after it was frozen; get a fresh copy")
        suite.ids()  # This reads, and so checks, all of it.
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{path} is not a suite ({first_line(error)})") from error
    return suite
