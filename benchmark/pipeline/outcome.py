"""What became of a job: its cells, and what failed or was left out."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .. import crashes
from ..errors import UserError
from ..results.cell import Cell


@dataclass(frozen=True)
class Failure:
    """A method that raised. An error that is not the user's comes with its traceback."""

    what: str
    message: str
    traceback: str = ""

    @classmethod
    def of(cls, what: str, error: BaseException) -> Failure:
        if isinstance(error, UserError):
            return cls(what, str(error))
        trace = "".join(traceback.format_exception(error))
        return cls(what, f"{type(error).__name__}: {error}", trace)


@dataclass(frozen=True)
class Skip:
    """Cells that will not be run, and why. Only `all` and experiments skip."""

    what: str
    reason: str


@dataclass
class Outcome:
    cells: list[Cell] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

    @contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """An error inside is noted as a failure of `what`, and the run goes on."""
        try:
            with crashes.blaming(what):
                yield
        except (Exception, SystemExit) as error:
            self.failures.append(Failure.of(what, error))

    def failed(self, what: str) -> bool:
        return any(failure.what == what for failure in self.failures)
