"""What a detector or an attack is. They are protocols: a plugin needs no base class."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from ..runtime import Runtime

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# A field with one of these types names a model: `owner/name`, `owner/name@revision` or a folder.
# The harness checks it before work starts, puts its commit in cache keys and names it in reports.
Model = Annotated[str, "scores"]
Writer = Annotated[str, "writes"]  # Only its text is used, so it may also be `openai:NAME`.
LocalWriter = Annotated[str, "writes logits"]
Tokenizer = Annotated[str, "tokenises"]
Files = Annotated[str, "holds files"]  # No transformers model: `rt.hub.file` gives its files.
SERVED = "openai:"


def split(model: str) -> tuple[str, str | None]:
    """`owner/name@revision` as its two parts."""
    if model.startswith(SERVED) or Path(model).expanduser().is_dir():
        return model, None
    name, _, revision = model.partition("@")
    return name, revision or None


@dataclass(frozen=True)
class Unscorable:
    """What a detector returns for a text that it cannot score."""

    reason: str


Score = float | Unscorable


@dataclass(frozen=True, slots=True)
class Rewrite:
    """An attack's output for one text, with what it cost."""

    text: str
    tries: int = 1
    queries: int = 0
    cut_off: bool = False


class Detector(Protocol):
    """Scores texts. Higher means machine.

    Optional members: `needs`, the token statistics that it will ask for, so that they share a
    pass; `fit(human, machine, rt)`, which returns a fitted detector; and `features`, a `Step`
    that is run once per text before any fold is fitted.
    """

    def score(self, texts: Sequence[str], rt: Runtime) -> Sequence[Score]: ...


class Attack(Protocol):
    """Rewrites machine texts.

    Optional member: `stream(texts, rt)`, which yields `(position, rewrite)` in any order, so that
    each rewrite is saved as it finishes.
    """

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> Sequence[str | Rewrite]: ...


class Step(Protocol[T_co]):
    """Per-text work with JSON results, which `Runtime.cached` does once and keeps on disk."""

    def __call__(self, texts: Sequence[str], rt: Runtime) -> Sequence[T_co]: ...


class Similarity(Protocol):
    """Says how much of a text's meaning another text keeps."""

    @property
    def threshold(self) -> float: ...

    def compare(self, pairs: Sequence[tuple[str, str]], rt: Runtime) -> list[float]: ...


def learns(detector: object) -> bool:
    """Whether the detector is fitted before it scores. A wrapper answers for what it wraps."""
    return bool(getattr(detector, "learns", hasattr(detector, "fit")))


def fit(detector: Any, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Detector:
    """The fitted detector."""
    fitted: Detector = detector.fit(human, machine, rt)
    if not hasattr(fitted, "score"):
        raise TypeError(f"fit() must return the fitted detector, not {type(fitted).__name__}")
    return fitted


def in_order(stream: Iterable[tuple[int, T]]) -> list[T]:
    """The items of a stream of `(position, item)`, sorted by position."""
    return [item for _, item in sorted(stream, key=lambda pair: pair[0])]
