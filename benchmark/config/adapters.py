"""All that reaches into Hydra and submitit past their public interfaces."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
lazy import submitit

from ..errors import first_line


def sweep(parsed: list[Any]) -> list[list[str]]:
    """The overrides of each job of a sweep, as Hydra's own sweeper makes them."""
    return BasicSweeper.split_arguments(parsed, None)[0]


@contextmanager
def launcher(loader: Any, config: Any, task: Callable[[Any], Any]) -> Iterator[Any]:
    """The launcher that a config chooses. A job that is lost gives the reason as its result.

    submitit's launcher would raise at the first such job, and leave the others unheard. It submits
    and waits in one method, so a subclass could mend that only by repeating all of it.
    """
    results = submitit.Job.results

    def patient(job: Any) -> list[Any]:
        try:
            return results(job)
        except RuntimeError as error:
            return [f"job {job.job_id}: {first_line(error)}; see {job.paths.stdout}"]

    context = HydraContext(loader, Callbacks(config))
    submitit.Job.results = patient  # type: ignore[assignment, method-assign]
    try:
        yield Plugins.instance().instantiate_launcher(context, task, config)
    finally:
        submitit.Job.results = results  # type: ignore[method-assign]
