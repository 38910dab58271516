"""A suite: texts, rewrites, their verdicts and the protocol, frozen under a hash of their content.

The file names each text by a hash, which is also its id in submissions. So a submission can be
checked and ranked without the texts, and texts that can be had again need not be stored.
"""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from ..config.compose import Config
from ..data.dataset import Dataset, Row
from ..errors import UserError, first_line
from ..plugins import Rewrite
from ..quality.gate import Quality
from ..runtime import Runtime
from ..storage.cache import CacheTable
from ..storage.hashes import digest, text_key
from .rebuilding import patched, rebuilt
from .summary import FORMAT, SuiteSummary, TrialSummary, parse
from .trial import Trial

SUFFIX = ".suite.json"
# Hydra would read a folder named suite/ as a group.
BUILT_IN = Path(str(files("detectbench.conf").joinpath("suites")))
# The order of the columns in the file's rows. The first two kinds start with a text's hash, and
# the first may end with the key of its tags.
ROW = "id", "document", "domain"
REWRITE = "tries", "queries", "cut_off"
QUALITY = (
    *("similarity", "similar", "length_ratio", "unchanged", "perplexity", "original_perplexity"),
    *("fluency", "consistency", "invalid"),
)
_SCORED = "human", "machine", "apart"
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
        def timeless(trial: dict[str, Any]) -> dict[str, Any]:
            """The time that an attack took is shown, but is no part of what the suite is."""
            quality = dict(trial["summary"]["quality"])
            del quality["seconds_per_text"]
            return trial | {"summary": trial["summary"] | {"quality": quality}}

        return digest([[*map(timeless, self.data["trials"])], self.data["lists"]])[:16]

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

    def ids(self, attacks: Sequence[str] = (), lists: Sequence[str] = _SCORED) -> set[str]:
        """The texts that a detector must score for these attacks, or for all."""
        keys: set[str] = set()
        for frozen in (self.data["trials"][i] for i in self._positions(attacks)):
            rows = (self.data["lists"][frozen[label]] for label in lists if label in frozen)
            keys.update(row[0] for row in chain(*rows, frozen["rewrites"]))
        return keys

    def is_part_of(self, other: Suite) -> bool:
        """Whether the other has all of its texts and more, so that an entry there counts here."""
        return self._all_ids < other._all_ids

    @cached_property
    def _all_ids(self) -> set[str]:
        return self.ids()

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
        tags = cache(lambda key=None: frozendict(lists[key] if key else ()))

        @cache
        def rows(key: str | None) -> list[Row]:
            return [
                Row(text=text(of), **_named(ROW, row[: len(ROW)]), tags=tags(*row[len(ROW) :]))
                for of, *row in (lists[key] if key else ())
            ]

        @cache
        def dataset(human: str, machine: str, apart: str | None) -> Dataset:
            return Dataset(rows(human), rows(machine), apart=rows(apart))

        every = self.data["trials"]
        aparts = {
            (each["human"], each["machine"]): each["apart"] for each in every if "apart" in each
        }
        for position in self._positions(attacks):
            frozen, summary = every[position], self.summaries[position]
            shown = dataset(frozen["human"], frozen["machine"], frozen.get("apart"))
            classes = frozen["human"], frozen.get("whole", frozen["machine"])
            whole = dataset(*classes, aparts.get(classes))
            rewrites = [
                Rewrite(text(key), **_named(REWRITE, row)) for key, *row in frozen["rewrites"]
            ]
            quality = [Quality(**_named(QUALITY, row)) for row in frozen["quality"]]
            names = summary.dataset.name, summary.attack.name, summary.protocol
            attacked = [rewrite.text for rewrite in rewrites]
            trial = Trial(*names, whole, whole, shown, rewrites, quality, attacked)
            settings = summary.dataset.settings | {"suite": self.hash}
            described = replace(summary.dataset, settings=settings)
            trials[trial] = replace(summary, dataset=described, suite=self.summary)
        return trials

    def texts(self, config: Config, data_dir: Path, rt: Runtime) -> dict[str, str]:
        """Every text by its id: the stored ones, and those that are built again, once."""
        texts = {text_id(text): text for text in self.data["texts"]}
        wanted = sorted(self.ids(lists=(*_SCORED, "whole")) - texts.keys())

        def build(missing: list[str]) -> Iterator[dict[str, list[str]]]:
            again = {text_id(t): t for t in rebuilt(self.data["rebuilt"], config, data_dir, rt)}
            edited = [patched(again.get(key, ""), new) for key, new in self.data.get("patches", ())]
            again |= {text_id(text): text for text in edited}
            if lost := set(missing) - again.keys():
                raise UserError(
                    f"{len(lost)} texts of suite {self.name} do not come out as they were frozen; "
                    "use the release of detectbench that froze it"
                )
            yield {key: [again[key]] for key in missing}

        with rt.cache.used_by(self.name):
            table = rt.cache.table(["texts", self.hash], {"suite": self.name}, own=True)
        table = CacheTable(None) if table.dry and table.missing(wanted) else table
        return texts | {
            key: row[0] for key, row in zip(wanted, table.fill(wanted, build), strict=True)
        }


def _named(names: Sequence[str], row: Sequence[Any]) -> dict[str, Any]:
    """JSON has no NaN, so a figure that was not measured is stored as null."""
    pairs = zip(names, row, strict=True)
    return {n: math.nan if value is None and n != "invalid" else value for n, value in pairs}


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
