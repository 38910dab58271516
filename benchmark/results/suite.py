"""A suite: texts, rewrites, their verdicts and the protocol, frozen under a hash of their content.

The file names each text by a hash, which is also its id in submissions. So a submission can be
checked and ranked without the texts, and texts that can be had again need not be stored.
"""

from __future__ import annotations

import copy
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from ..config import build as methods
from ..config.build import Method
from ..config.compose import Config, defaults, options
from ..data.dataset import Dataset, Row
from ..errors import UserError, first_line
from ..plugins import Rewrite
from ..quality.gate import Quality
from ..runtime import Runtime
from ..storage.cache import digest, text_key
from ..storage.privacy import without_paths
from .trial import Trial

FORMAT = 1
SUFFIX = ".suite.json"
BUILT_IN = Path(
    str(files("detectbench.conf").joinpath("suites"))
)  # Hydra would read suite/ as a group.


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

    @property
    def attacks(self) -> list[str]:
        return list(dict.fromkeys(t["summary"]["attack"]["name"] for t in self.data["trials"]))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What a result says of it. `attacks` has, by dataset, those that an entry must meet."""
        attacks: dict[str, list[str]] = {}
        for summary in (trial["summary"] for trial in self.data["trials"]):
            if not summary["attack"]["about"].get("control"):
                attacks.setdefault(summary["dataset"]["name"], []).append(summary["attack"]["name"])
        path = BUILT_IN / f"{self.name}{SUFFIX}"
        built_in = path.is_file() and json.loads(path.read_bytes())["hash"] == self.hash
        option = self.name if built_in else self.name + SUFFIX
        return {"name": self.name, "hash": self.hash, "option": option, "attacks": attacks}

    def dump(self) -> bytes:
        return json.dumps({**self.data, "hash": self.hash}, separators=(",", ":")).encode() + b"\n"

    def ids(self, attacks: Sequence[str] = ()) -> set[str]:
        """The texts that a detector must score for these attacks, or for all."""
        found: set[str] = set()
        for frozen in (self.data["trials"][i] for i in self._positions(attacks)):
            lists = (self.data["lists"][frozen[label]] for label in ("human", "machine"))
            found.update(row[0] for row in chain(*lists, frozen["rewrites"]))
        return found

    def _positions(self, attacks: Sequence[str]) -> list[int]:
        if unknown := set(attacks) - set(self.attacks):
            raise UserError(
                f"suite {self.name} has no attack {min(unknown)}; it has {', '.join(self.attacks)}"
            )
        names = (frozen["summary"]["attack"]["name"] for frozen in self.data["trials"])
        return [i for i, name in enumerate(names) if not attacks or name in attacks]

    @cached_property
    def _all_by_id(self) -> list[Trial]:
        return self.trials(str)

    def by_id(self, attacks: Sequence[str] = ()) -> list[Trial]:
        """`trials`, with each text's id in its place. All of the suite's entries share them."""
        return [self._all_by_id[i] for i in self._positions(attacks)]

    def trials(self, text: Callable[[str], str], attacks: Sequence[str] = ()) -> list[Trial]:
        """The trials of these attacks, or all. `text` gives the text that an id stands for."""
        lists, found = self.data["lists"], []
        for frozen in (self.data["trials"][i] for i in self._positions(attacks)):
            summary = frozen["summary"]
            human, machine = (
                [Row(name, text(key), *place) for key, name, *place in lists[frozen[label]]]
                for label in ("human", "machine")
            )
            rewrites = [Rewrite(text(key), *cost) for key, *cost in frozen["rewrites"]]
            quality = [*map(_quality, frozen["quality"])]
            dataset = summary["dataset"]
            trial = Trial(
                dataset["name"],
                Dataset(human, machine),
                Method(summary["attack"]["name"], None),
                rewrites,
                quality,
                None,
            )
            dataset = {**dataset, "settings": {**dataset["settings"], "suite": self.hash}}
            trial.summary.update(summary, dataset=dataset, suite=self.summary)
            found.append(trial)
        return found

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


def _quality(row: Sequence[Any]) -> Quality:
    """JSON has no NaN, so a figure that was not measured is stored as null."""
    values: list[Any] = [*(math.nan if value is None else value for value in row[:-1]), row[-1]]
    return Quality(*values)


def _needs_no_model(attack: str) -> bool:
    return str(defaults("attack", attack)["_target_"]).startswith("detectbench.attacks.raid.")


def _is_fixed(dataset: str) -> bool:
    """Whether a dataset's texts are pinned, and need no model."""
    return str(defaults("dataset", dataset)["_target_"]).endswith((".Published", ".Sotu"))


def _rebuilt(
    recipe: Mapping[str, Any], config: Config, data_dir: Path, rt: Runtime
) -> Iterator[str]:
    """The texts of built-in datasets, and their edits. A recipe holds names, and never settings."""
    plain, seeded = (
        {**config, "dataset": {}, "attack": {}},
        Runtime("cpu", seed=int(recipe["seed"])),
    )
    for name in filter(_is_fixed, recipe["datasets"]):
        dataset = methods.build(plain, "dataset", name).plugin.load(data_dir, rt)
        yield from (row.text for row in (*dataset.human, *dataset.machine))
        yield from (row.published for row in dataset.machine if row.published is not None)
        for attack in filter(_needs_no_model, recipe["attacks"]):
            plugin = methods.build(plain, "attack", attack).plugin
            yield from plugin.rewrite([row.text for row in dataset.machine], seeded)


def freeze(
    name: str, trials: Sequence[Trial], config: Config, data_dir: Path, rt: Runtime, lean: bool
) -> Suite:
    """The trials, as detectors are shown them. `lean` leaves out the texts that can be rebuilt."""
    lists: dict[str, Any] = {}

    def listed(rows: Iterable[Row]) -> str:
        found = [[text_id(row.text), row.id, row.document, row.domain] for row in rows]
        lists[key := digest(found)[:16]] = found
        return key

    def plain(value: Any) -> Any:
        return (
            value
            if not isinstance(value, float)
            else None
            if math.isnan(value)
            else float(f"{value:.4g}")
        )

    frozen = [
        {
            "summary": without_paths(trial.summary),
            "human": listed(trial.shown.human),
            "machine": listed(trial.shown.machine),
            "rewrites": [
                astuple(replace(rewrite, text=text_id(text)))
                for rewrite, text in zip(trial.rewrites, trial.attacked, strict=True)
            ],
            "quality": [[*map(plain, astuple(quality))] for quality in trial.quality],
        }
        for trial in trials
    ]
    recipe: dict[str, Any] = {"seed": rt.seed, "datasets": [], "attacks": []}
    if lean:
        datasets = {trial.name for trial in trials} & set(config["dataset"])
        attacks = {trial.attack.name for trial in trials} & set(options("attack"))
        recipe["datasets"] = sorted(filter(_is_fixed, datasets))
        recipe["attacks"] = sorted(filter(_needs_no_model, attacks))
    stored = {text for trial in trials for _, text in trial.documents()}
    stored.difference_update(_rebuilt(recipe, config, data_dir, rt))
    data = {"format": FORMAT, "name": name, "rebuilt": recipe, "lists": lists, "trials": frozen}
    return Suite(json.loads(json.dumps({**data, "texts": sorted(stored, key=text_id)})))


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
        if suite.data["format"] != FORMAT:
            raise UserError(
                f"{path} has a format that this release cannot read; upgrade detectbench"
            )
        if suite.hash != suite.data["hash"]:
            raise UserError(f"{path} was changed after it was frozen; get a fresh copy")
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"{path} is not a suite ({first_line(error)})") from error
    return suite
