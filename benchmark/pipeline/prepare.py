"""Builds a job from its config, and finds the user's mistakes before any long work."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..config.build import Method, build, instantiate
from ..config.compose import GROUPS, Config, selected
from ..config.inputs import UserInputs
from ..config.settings import Settings, runtime
from ..data.dataset import Dataset
from ..errors import UserError
from ..plugins import learns
from ..quality.gate import Gate
from ..results import suite as suites
from ..runtime import Runtime
from ..runtime.identity import models
from .job import Job, held, passes
from .outcome import Skip
from .rewriting import Rewriting


def prepare(config: Config, inputs: UserInputs, groups: Collection[str] = GROUPS) -> Job:
    """The job, once it is known that it can run. It has only the options of these groups."""
    return checked(assemble(config, inputs, groups))


def assemble(
    config: Config, inputs: UserInputs, groups: Collection[str] = GROUPS, dry: bool = False
) -> Job:
    """Build the plugins and read the data."""
    settings, rt = Settings.of(config), runtime(config, dry)
    suite = suites.read(settings.suite) if settings.suite else None
    if suite:
        _check_suite(config, settings, groups)
    wanted = ["detector"] if suite else groups  # A suite has its own texts and rewrites.
    chosen = {g: _methods(config, inputs, g) if g in wanted else [] for g in GROUPS}

    def load(sources: list[Method], limit: int | None) -> dict[str, Dataset]:
        return {name: read(name, source, limit) for name, source in _named(sources).items()}

    def read(name: str, source: Method, limit: int | None) -> Dataset:
        key = repr([source.plugin, config.get("dataset"), settings.data])
        # What a model writes depends on the run.
        if key not in inputs.loaded or models(source.plugin):
            with rt.cache.used_by(name):
                inputs.loaded[key] = source.plugin.load(settings.data, rt)
        inputs.loaded[key].require_both_classes(name)
        sample = inputs.loaded[key].sample(limit, settings.seed)
        sample.require_both_classes(f"{name}, cut to limit={limit},")
        return sample

    datasets = load(chosen["dataset"], settings.limit)
    job = Job(
        config,
        settings,
        rt,
        instantiate(config, config["quality"], "quality", Gate),
        chosen["dataset"],
        datasets,
        {name: _attacked(d, settings) for name, d in datasets.items() if settings.attack_limit},
        chosen["attack"],
        chosen["detector"],
        load([_training_source(config, name) for name in settings.train_dataset], None),
        [build(config, "attack", name) for name in settings.train_attack],
        suite,
        suite.trials(suite.texts(config, settings.data, rt).__getitem__, settings.suite_attacks)
        if suite
        else {},
    )
    if "matched" in settings.protocol:
        for name, dataset in job.datasets.items():
            dataset.require_pairs(name)
    if job.detectors and not any(learns(detector.plugin) for detector in job.detectors):
        return replace(job, train_datasets={}, train_attacks=[])
    return job


def _attacked(dataset: Dataset, settings: Settings) -> frozenset[str]:
    """A sample of the documents with a machine text, and one of the rest for an attack on those."""
    written = {row.document for row in dataset.machine}
    parts = (
        dataset.where(lambda row: row.document in written),
        dataset.where(lambda row: row.document not in written),
    )
    samples = (part.sample(settings.attack_limit, settings.seed) for part in parts)
    return frozenset(row.document for each in samples for row in (*each.human, *each.machine))


def _check_suite(config: Config, settings: Settings, groups: Collection[str]) -> None:
    given = {word.partition("=")[0].partition(".")[0] for word in config["overrides"]}
    if len(groups) < len(GROUPS):
        raise UserError("suite= goes with `run` alone, so leave it out")
    if fixed := given & {"dataset", "attack", "limit", "attack_limit", "protocol", "quality"}:
        raise UserError(f"a suite fixes the {min(fixed)}, so leave that out")
    if settings.train_attack and not settings.train_dataset:
        raise UserError("with a suite, train_attack needs train_dataset too")


def _methods(config: Config, inputs: UserInputs, group: str) -> list[Method]:
    if group == "dataset" and (sources := inputs.sources(config)):
        return sources
    methods = [build(config, group, name) for name in selected(config, group)]
    methods += inputs.methods.get(group, [])
    if not (names := [method.name for method in methods]):
        raise UserError(f"the run has no {group}; `detectbench list` shows them")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"two {group}s are named {twice[0]}; rename one")
    return methods


def _named(sources: list[Method]) -> dict[str, Method]:
    """Each dataset under a name of its own. Files of one name are told apart by their paths."""
    names = [getattr(source.plugin, "name", source.name) for source in sources]
    paths = [Path(getattr(source.plugin, "path", None) or "").absolute() for source in sources]
    for depth in range(1, max((len(path.parts) for path in paths), default=0) + 1):
        for i in [i for i, name in enumerate(names) if names.count(name) > 1]:
            if getattr(sources[i].plugin, "path", None):  # No slash, or it would pass for a path.
                names[i] = ":".join(paths[i].parts[1:][-depth:])
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"the dataset {twice[0].rpartition(':')[2]} is given twice; name it once")
    return dict(zip(names, sources, strict=True))


def _training_source(config: Config, name: str) -> Method:
    """A dataset's name, or a file, which is read with the settings of `dataset.file`."""
    if not Path(name).suffix:
        return build(config, "dataset", name)
    return Method(name, replace(build(config, "dataset", "file").plugin, path=name, borrowed=True))


def checked(job: Job) -> Job:
    """The job without the methods that cannot run here, where it may go without them."""
    kept: dict[str, list[Method]] = {"attack": [], "detector": []}
    skipped = []

    def skip(group: str, name: str, reason: str, where: str = "") -> None:
        may = job.config["skip_unavailable"].get(group) or "experiment" in job.config
        if group not in kept or not may:
            raise UserError(f"{group} {name}: {reason}".lstrip())
        skipped.append(Skip(f"{group} {name}{where}", reason))

    for group, method in job.methods():
        try:
            if not job.rt.cache.dry:  # A dry run lists what keeps each model from running.
                _check_models(method, job.rt)
        except UserError as error:
            skip(group, method.name, str(error))
        else:
            kept.get(group, []).append(_label_stand_in(method))
    for name, dataset in job.datasets.items():
        for work in (Rewriting(attack, name, dataset) for attack in kept["attack"]):
            if not work.rows:
                skip("attack", work.attack.name, work.lack, f" on {name}")
            elif work.on_humans and "as_is" not in job.settings.protocol:
                skip("attack", work.attack.name, "it rewrites human texts; use protocol=as_is")
    for name, dataset in (job.train_datasets or job.datasets).items():
        for work in (Rewriting(attack, name, dataset) for attack in job.train_attacks):
            if work.on_humans:
                raise UserError(f"train_attack: {work.attack.name} rewrites no machine text")
            if not work.rows:
                raise UserError(f"train_attack: {work.lack}")
        protocol = job.settings.train_protocol
        if "matched" in ([protocol] if protocol else job.settings.protocol):
            dataset.require_pairs(name)
    return replace(job, attacks=kept["attack"], detectors=kept["detector"], skipped=skipped)


def _check_models(method: Method, rt: Runtime) -> None:
    for model, role in models(method.plugin):
        rt.models.check(model, role)
    rt.models.check_together(held(method))
    for need in passes(method):
        rt.models.check_pair(*need.models)


def _label_stand_in(method: Method) -> Method:
    """A method that is a trained checkpoint does not keep its bare name with other weights."""
    checkpoint: Any = method.about.get("checkpoint")
    used = getattr(method.plugin, "model", "").partition("@")[0] if checkpoint else None
    if used == checkpoint:
        return method
    return replace(method, about={**method.about, "stand_in": used})
