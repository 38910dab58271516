"""How a setting names a model, and what the model is wanted for."""

from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Self

SERVED = "openai:"


class Role(Enum):
    SCORES = auto()
    WRITES = auto()  # Only its text is used, so it may be served.
    WRITES_LOGITS = auto()
    TOKENISES = auto()
    HOLDS_FILES = auto()

    @property
    def writes(self) -> bool:
        return self in (Role.WRITES, Role.WRITES_LOGITS)

    @property
    def needs_weights(self) -> bool:
        return self not in (Role.TOKENISES, Role.HOLDS_FILES)


class ModelRef(NamedTuple):
    name: str
    revision: str | None = None

    @classmethod
    def parse(cls, model: str) -> Self:
        """`owner/name@revision`. A folder or a served model has no revision."""
        if model.startswith(SERVED) or Path(model).expanduser().is_dir():
            return cls(model)
        name, _, revision = model.partition("@")
        return cls(name, revision or None)
