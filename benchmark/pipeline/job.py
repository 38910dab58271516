"""A job: everything that one run needs, as data. prepare.py makes it, and run.py does it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from ..config.build import Method
from ..config.compose import Config
from ..config.settings import Settings
from ..config.user_files import activate
from ..data.dataset import Dataset
from ..errors import ModelUnavailableError
from ..plugins import needs
from ..quality.gate import Gate
from ..results.suite import Suite, Trials
from ..runtime import Pass, Runtime
from ..runtime.identity import models, parts
from ..runtime.models.names import ModelRef, Role
from .outcome import Skip


@dataclass(frozen=True)
class Job:
    config: Config
    settings: Settings
    rt: Runtime
    gate: Gate
    sources: Sequence[Method]  # What the datasets were loaded by.
    datasets: Mapping[str, Dataset]
    attacked: Mapping[str, frozenset[str]]  # By dataset, the documents of `attack_limit`.
    attacks: Sequence[Method]
    detectors: Sequence[Method]
    train_datasets: Mapping[str, Dataset]
    train_attacks: Sequence[Method]
    suite: Suite | None
    frozen: Trials  # The suite's.
    skipped: Sequence[Skip] = ()

    def methods(self) -> Iterator[tuple[str, Method]]:
        """All that the run will ask a model for, each after its kind, if it is a method."""
        yield from (("attack", attack) for attack in self.attacks)
        yield from (("train_attack", attack) for attack in self.train_attacks)
        if not all(attack.baseline for attack in self.attacks):
            yield "", Method("quality", self.gate)
        yield from (("detector", detector) for detector in self.detectors)


def working_on(method: Method, rt: Runtime) -> AbstractContextManager[None]:
    """Inside, the method imports its own neighbours, and the cache notes what it uses."""
    if method.folder:
        activate(method.folder)
    return rt.cache.used_by(method.name)


def download(method: Method, rt: Runtime) -> None:
    for model, role in models(method.plugin):
        rt.models.fetch(model, role)


def passes(method: Method) -> list[Pass]:
    return [need for part in parts(method.plugin) for need in needs(part)]


def held(method: Method) -> list[tuple[str, Role]]:
    """What a method has in memory. A writer that also scores may be there in two precisions."""
    used = models(method.plugin)
    writers = {model for model, role in used if role.writes}
    return used + [(m, Role.SCORES) for need in passes(method) for m in need.models if m in writers]


def _fit_together(methods: Sequence[Method], rt: Runtime) -> bool:
    try:
        rt.models.check_together([each for method in methods for each in held(method)])
    except ModelUnavailableError:
        return False
    return True


def families(methods: Sequence[Method], rt: Runtime) -> Iterator[list[Method]]:
    """The methods, in groups that share models and fit in memory. Each frees the others' models."""
    groups: list[tuple[set[str], list[Method]]] = []
    for method in methods:
        names = {ModelRef.parse(model).name for model, _ in models(method.plugin)}
        joined = [group for group in groups if group[0] & names]
        members = [*(member for group in joined for member in group[1]), method]
        if joined and not _fit_together(members, rt):
            joined, members = [], [method]
        groups = [group for group in groups if not any(group is other for other in joined)]
        groups.append((names.union(*(group[0] for group in joined)), members))
    for names, members in groups:
        rt.release(keep=names)
        yield members
