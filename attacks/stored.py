"""Rewrites that came with the data, such as those that CoPA's authors published."""

from collections.abc import Sequence
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.plugins import STORED, versioned
from ..benchmark.runtime import Runtime


@versioned("stored", 1)
class Stored:
    """Stands for a dataset's own rewrites, which the harness replays row by row."""

    replays: ClassVar[str] = STORED

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        raise UserError("stored rewrites are replayed, so another attack cannot wrap them")


@versioned("replayed", 1)
class Replayed:
    """The same, for data that has the rewrites of several attacks, each under a name."""

    replays: str

    rewrite = Stored.rewrite
