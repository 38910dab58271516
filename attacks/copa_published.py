"""The rewrites that CoPA's authors published with their data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from ..benchmark.errors import UserError
from ..benchmark.runtime import Runtime


@dataclass(frozen=True)
class Published:
    """Stands for a dataset's `paraphrased` list, which the harness replays row by row."""

    replays: ClassVar[bool] = True

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        raise UserError("copa_published replays stored rewrites, so another attack cannot wrap it")
