"""The commands that take one method or dataset, as Python functions."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..benchmark.config.build import instantiate
from ..benchmark.config.compose import jobs
from ..benchmark.config.inputs import UserInputs
from ..benchmark.config.settings import runtime
from ..benchmark.data import sotu
from ..benchmark.data.twins import Twins
from ..benchmark.errors import UserError
from ..benchmark.pipeline import contract
from ..benchmark.pipeline.fitting import fold_for
from ..benchmark.pipeline.job import Job
from ..benchmark.pipeline.prepare import prepare
from ..benchmark.pipeline.scoring import fitted
from ..benchmark.plugins import Saves, provides
from ..benchmark.plugins.calls import bar
from ..benchmark.runtime.models import heap
from ..benchmark.storage.files import output, writable, write_atomic

_PAIRS = ("original", "sampled", "domain")


def job_of(
    method: Any, group: str, overrides: Sequence[str], *others: str, data: Any = None
) -> Job:
    """A job of one method, by its name or as a plugin, and of these other groups."""
    named = isinstance(method, str) and method.isidentifier()
    inputs = UserInputs(data, **{f"{group}s": [] if named else [method]})
    (config,) = inputs.configs([*[f"{group}={method}"] * named, *overrides])
    return prepare(config, inputs, (group, *others))


@heap.tuned()
def train(out: str | Path, detector: Any, *overrides: str) -> str:
    """Fit a detector on `train_dataset`, and save it in the folder `out`.

    Returns the overrides that run the saved detector.
    """
    folder = Path(out).expanduser()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{out} is not empty; choose a new folder")
    writable(folder, "out")
    job = job_of(detector, "detector", overrides)
    if not (fold := fold_for(job, method := job.detectors[0], (), bar)):
        raise UserError(f"{method.name} does not learn; try finetuned")
    if not provides(ready := fitted(method, fold, job.rt, bar), Saves):
        raise UserError(f"{method.name} has no form to be saved in; try finetuned")
    return str(ready.save(folder))


@heap.tuned()
def check(method: Any, *overrides: str, attack: bool = False, data: Any = None) -> contract.Verdict:
    """Run the contract on a detector or an attack: `FILE.py:NAME`, an option's name, or an object.

    It reads 24 documents of the default dataset, unless `overrides` or `data` say otherwise.
    """
    group = "attack" if attack else "detector"
    job = job_of(method, group, ["limit=24", *overrides], "dataset", data=data)
    checked = (job.attacks if attack else job.detectors)[0]
    return contract.check(
        checked.name, checked.plugin, group, next(iter(job.datasets.values())), job.rt
    )


def _rows_of(*columns: str) -> Callable[[bytes], bool]:
    """A test for JSON Lines with these columns."""
    return lambda data: all(json.loads(line).keys() >= {*columns} for line in data.splitlines())


@heap.tuned()
def build_dataset(out: str | Path, *overrides: str) -> None:
    """With `dataset=`, write that dataset's pairs as JSON Lines, which `--data` reads.

    Without, generate the default dataset again. `dataset.sotu.path=OUT` then runs on it.
    """
    if any(word.startswith("dataset=") for word in overrides):
        output(out, _rows_of(*_PAIRS), config := jobs(overrides)[0])
        job = prepare(config, UserInputs(), ["dataset"])
        if not all(dataset.paired for dataset in job.datasets.values()):
            raise UserError("only a dataset of pairs can be written; try dataset=twins")
        rows = (row for name, d in job.datasets.items() for row in d.pairs(name))
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        # Pairs that name no model's commit may be the user's own, unless they are these very ones.
        built = _rows_of(*_PAIRS, "model_commit")
        write_atomic(output(out, lambda old: old == data or built(old)), data)
        return
    (config,) = jobs(["+builder=sotu", *overrides])
    path = output(out, _rows_of("speech", "start", "end", "prefix", "continuation"))
    node = dict(config["builder"])
    documents = node.pop("documents")
    twins = instantiate(config, node, "builder", Twins)
    sotu.rebuild(path, twins, documents, runtime(config))
