"""One run's datasets, methods and settings, built from its config and checked."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from ..config.build import Method, build, instantiate
from ..config.compose import GROUPS, Config, selected
from ..data.dataset import Dataset
from ..errors import UserError
from ..plugins import SERVED, Rewrite, learns
from ..plugins import calls as memo
from ..quality.gate import Gate
from ..results.suite import Suite
from ..results.suite import read as read_suite
from ..results.trial import Trial
from ..runtime import Runtime
from ..runtime.generation.served import Endpoint
from ..runtime.identity import models, parts
from ..runtime.models.hub import Hub
from ..storage.cache import Cache, writable
from ..storage.privacy import safe_override

_SHAPING = {
    "experiment",
    "models",
    "quality",
    "limit",
    "seed",
    "folds",
    "train_dataset",
    "train_attack",
    "train_protocol",
    "dtype",
    "max_tokens",
}
Protocol = Literal["as_is", "matched"]


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "detectbench"


@dataclass(frozen=True)
class Settings:
    """The config's top-level keys. conf/config.yaml explains them."""

    suite: str | None
    suite_attacks: Sequence[str]
    limit: int | None
    seed: int
    fpr: Sequence[float]
    protocol: Sequence[Protocol]
    folds: int
    train_dataset: Sequence[str]
    train_attack: Sequence[str]
    train_protocol: Protocol | None
    split: int
    device: str
    dtype: str
    max_tokens: int
    batch_tokens: int | None
    batch_rows: int | None
    cuda_graphs: bool
    allow_pickle: bool
    endpoint: Endpoint
    results_dir: str
    cache_dir: str | None
    data_dir: str | None

    def __post_init__(self) -> None:
        least = {"limit": 1, "folds": 2, "max_tokens": 8, "batch_tokens": 1, "batch_rows": 1}
        least["split"] = 1
        for key, bound in least.items():
            if (value := getattr(self, key)) is not None and value < bound:
                raise UserError(f"{key} must be at least {bound}, not {value}")
        if not self.fpr or not all(0 < fpr < 1 for fpr in self.fpr):
            raise UserError("fpr takes fractions between 0 and 1, such as fpr=[0.05,0.01]")
        if not self.protocol:
            raise UserError("protocol takes as_is, matched or both")

    @classmethod
    def of(cls, config: Config) -> Settings:
        node = {name: config[name] for name in cls.__dataclass_fields__}
        try:
            settings: Settings = instantiate(config, node, "", cls)
        except UserError as error:
            raise UserError(str(error).lstrip(".: ")) from None
        return settings

    @property
    def cache(self) -> Path:
        return Path(self.cache_dir or default_cache()).expanduser()

    @property
    def data(self) -> Path:
        return Path(self.data_dir).expanduser() if self.data_dir else self.cache / "data"

    @property
    def results(self) -> Path:
        return Path(self.results_dir).expanduser().absolute()


def runtime(config: Config) -> Runtime:
    settings = Settings.of(config)
    return Runtime(
        device=settings.device,
        dtype=settings.dtype,
        seed=settings.seed,
        max_tokens=settings.max_tokens,
        batch_tokens=settings.batch_tokens,
        batch_rows=settings.batch_rows,
        cuda_graphs=settings.cuda_graphs,
        half_on_gpu=config["models"]["half_on_gpu"],
        endpoint=settings.endpoint,
        hub=Hub(settings.allow_pickle),
        cache=Cache(settings.cache),
    )


@dataclass(frozen=True)
class Skip:
    """Cells that will not be run, and why. Only `all` and experiments skip."""

    what: str
    reason: str


def given_rewrites(attack: Method, dataset: Dataset) -> list[Rewrite] | None:
    """The rewrites, if the dataset holds them already. They take no room in the cache."""
    if getattr(attack.plugin, "replays", False):
        return [Rewrite(row.published or "") for row in dataset.machine]
    return [Rewrite(row.text) for row in dataset.machine] if attack.about.get("identity") else None


@dataclass
class Job:
    """Everything that a run needs. Building one finds the user's mistakes before long work."""

    config: Config
    settings: Settings
    rt: Runtime
    gate: Gate
    datasets: dict[str, Dataset]
    attacks: list[Method]
    detectors: list[Method]
    train_datasets: dict[str, Dataset]
    train_attacks: list[Method]
    skipped: list[Skip] = field(default_factory=list)
    suite: Suite | None = None
    frozen: list[Trial] = field(default_factory=list)  # The suite's trials.
    sources: list[Method] = field(default_factory=list)  # What the datasets were loaded by.

    @classmethod
    def of(
        cls,
        config: Config,
        own: dict[str, list[Method]],
        data: Method | None,
        loaded: dict[str, Dataset],
    ) -> Job:
        """`own` holds the caller's methods, by group. `data` replaces the config's datasets.

        `loaded` keeps the datasets that were read, for the next job.
        """
        settings, rt = Settings.of(config), runtime(config)
        rt.dry = config.get("stage") == "plan"
        chosen = {
            group: [build(config, group, name) for name in selected(config, group)]
            + own.get(group, [])
            for group in GROUPS
        }
        if data:
            chosen["dataset"] = [data]
        suite = read_suite(settings.suite) if settings.suite else None
        if suite:
            given = {word.partition("=")[0].partition(".")[0] for word in config["overrides"]}
            if fixed := given & {"dataset", "attack", "limit", "protocol", "quality"}:
                raise UserError(f"a suite fixes the {min(fixed)}, so leave that out")
            chosen["dataset"] = chosen["attack"] = []
        for group, methods in chosen.items():
            names = [method.name for method in methods]
            if not names and not (suite and group != "detector"):
                raise UserError(f"the run has no {group}; `detectbench list` shows them")
            if twice := [name for name in names if names.count(name) > 1]:
                raise UserError(f"two {group}s are named {twice[0]}; rename one")

        def load(source: Method, limit: int | None) -> tuple[str, Dataset]:
            name = getattr(source.plugin, "name", source.name)
            key = repr([source.plugin, config.get("dataset"), settings.data])
            if key not in loaded or models(
                source.plugin
            ):  # What a model writes depends on the run.
                loaded[key] = source.plugin.load(settings.data, rt)
            whole = loaded[key]
            whole.require_both_classes(name)
            sample = whole.sample(limit, settings.seed)
            sample.require_both_classes(f"{name}, cut to limit={limit},")
            return name, sample

        job = cls(
            config,
            settings,
            rt,
            instantiate(config, config["quality"], "quality", Gate),
            dict(load(source, settings.limit) for source in chosen["dataset"]),
            chosen["attack"],
            chosen["detector"],
            dict(load(_training_source(config, name), None) for name in settings.train_dataset),
            [build(config, "attack", name) for name in settings.train_attack],
        )
        if suite:
            texts = suite.texts(config, settings.data, rt)
            job.suite, job.frozen = suite, suite.trials(texts.__getitem__, settings.suite_attacks)
            if settings.train_attack and not settings.train_dataset:
                raise UserError("with a suite, train_attack needs train_dataset too")
        job.sources = chosen["dataset"]
        if config.get("stage") != "attacks" and not any(learns(d.plugin) for d in job.detectors):
            job.train_datasets, job.train_attacks = {}, []
        if not rt.dry:
            job._check()
        return job

    def overrides(self, attack: str, detector: str) -> dict[str, str]:
        """The overrides that this cell depends on, beside the choice of its three options."""
        own = f"attack.{attack}.", f"detector.{detector}.", "dataset."
        pairs = (safe_override(word).partition("=")[::2] for word in self.config["overrides"])
        return {
            key: value
            for key, value in pairs
            if key.lstrip("+").startswith(own) or key.lstrip("+").partition(".")[0] in _SHAPING
        }

    def applies(self, attack: Method, dataset: Dataset) -> bool:
        replays = getattr(attack.plugin, "replays", False)
        return not replays or all(row.published is not None for row in dataset.machine)

    def rewrites(
        self, attack: Method, name: str, dataset: Dataset, progress: memo.Progress = memo.silent
    ) -> list[Rewrite]:
        if (given := given_rewrites(attack, dataset)) is not None:
            return given
        texts = [row.text for row in dataset.machine]
        return memo.rewrites(self.rt, attack.plugin, texts, progress, f"{attack.name} on {name}")

    def methods(self) -> dict[str, list[Method]]:
        """Everything that the run will ask a model for, by kind."""
        gate = [Method("quality", self.gate)] if self._changes_texts() else []
        attacks = [*self.attacks, *self.train_attacks]
        return {"attack": attacks, "gate": gate, "detector": self.detectors}

    def download(self, *only: Method) -> None:
        """Fetch every model now, so that a failed download does not come after hours of work."""
        for method in only or chain(*self.methods().values()):
            for model, role in models(method.plugin):
                if not model.startswith(SERVED) and role != "holds files":
                    self.rt.hub.fetch(model, weights=role != "tokenises")

    def _changes_texts(self) -> bool:
        return any(attack.name != "none" for attack in self.attacks)

    def _check(self) -> None:
        writable(self.settings.results, "results_dir")
        self.attacks = self._available("attack", self.attacks)
        self.detectors = self._available("detector", self.detectors)
        for attack in self.train_attacks:
            self._check_models(attack, "train_attack")
        if self._changes_texts():
            self._check_models(Method("gate", self.gate), "quality")
        for name, dataset in self.datasets.items():
            if "matched" in self.settings.protocol:
                dataset.require_pairs(name)
            for attack in self.attacks:
                if not self.applies(attack, dataset):
                    error = UserError(
                        f"attack {attack.name}: {name} has no published rewrites; use "
                        "dataset=xsum, squad or longqa, or a file with a `paraphrased` list"
                    )
                    self._skip("attack", f"attack {attack.name} on {name}", error)
        for name, dataset in (self.train_datasets or self.datasets).items():
            if not all(self.applies(attack, dataset) for attack in self.train_attacks):
                raise UserError(f"train_attack: {name} has no published rewrites")
            protocols = (
                [self.settings.train_protocol]
                if self.settings.train_protocol
                else self.settings.protocol
            )
            if "matched" in protocols:
                dataset.require_pairs(name)

    def _available(self, group: str, methods: list[Method]) -> list[Method]:
        kept = []
        for method in methods:
            try:
                self._check_models(method, group)
                kept.append(_label_stand_in(method))
            except UserError as error:
                self._skip(group, f"{group} {method.name}", error)
        return kept

    def _skip(self, group: str, what: str, error: UserError) -> None:
        if not self.config["skip_unavailable"][group] and "experiment" not in self.config:
            raise error
        self.skipped.append(Skip(what, str(error).partition(": ")[2]))

    def _check_models(self, method: Method, group: str) -> None:
        try:
            for model, role in models(method.plugin):
                self.rt.check(model, role)
            for part in parts(method.plugin):
                for need in getattr(part, "needs", ()):
                    self.rt.check_pair(need.model, need.reference or need.model)
        except UserError as error:
            raise UserError(f"{group} {method.name}: {error}") from error


def _training_source(config: Config, name: str) -> Method:
    """A dataset's name, or a file, which is read with the settings of `dataset.file`."""
    if not Path(name).suffix:
        return build(config, "dataset", name)
    return Method(name, replace(build(config, "dataset", "file").plugin, path=name))


def _label_stand_in(method: Method) -> Method:
    """A method that is a trained checkpoint does not keep its bare name with other weights."""
    checkpoint: Any = method.about.get("checkpoint")
    used = getattr(method.plugin, "model", "").partition("@")[0] if checkpoint else None
    if used == checkpoint:
        return method
    return replace(method, about={**method.about, "stand_in": used})
