"""What a detector or an attack is. They are protocols: a plugin needs no base class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeGuard

from ..runtime import Pass, Runtime
from ..runtime import Step as Step
from ..runtime.generation.generator import in_order as in_order
from ..runtime.models.names import SERVED as SERVED
from ..runtime.models.names import Role
from ..runtime.requests import NoReplyError as NoReplyError
from ..runtime.requests import each as each
from ..storage.keys import added as added
from ..storage.keys import versioned as versioned

# A field with one of these types names a model: `owner/name`, `owner/name@revision` or a folder.
# The harness checks it before work starts, puts its commit in cache keys and names it in reports.
Model = Annotated[str, Role.SCORES]
Writer = Annotated[str, Role.WRITES]  # Only its text is used, so it may also be `openai:NAME`.
LocalWriter = Annotated[str, Role.WRITES_LOGITS]
Tokenizer = Annotated[str, Role.TOKENISES]
Files = Annotated[str, Role.HOLDS_FILES]  # No transformers model: `rt.hub.file` gives its files.
STORED = "paraphrased"  # What `Replays` calls the rewrites of a file that has only one set.


@dataclass(frozen=True)
class Unscorable:
    """What a detector returns for a text that it cannot score."""

    reason: str


type Score = float | Unscorable


@dataclass(frozen=True, slots=True)
class Rewrite:
    """An attack's output for one text, with what it cost."""

    text: str
    tries: int = 1
    queries: int = 0
    cut_off: bool = False


@dataclass(frozen=True, slots=True)
class Failed(Rewrite):
    """A text that stays as it was, since a request failed. It earns nothing, and is not cached."""

    reason: str = ""


class Detector(Protocol):
    """Scores texts. Higher means machine. One that learns has `fit(human, machine, rt)` instead."""

    def score(self, texts: Sequence[str], rt: Runtime) -> Sequence[Score]: ...


class Attack(Protocol):
    """Rewrites machine texts."""

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> Sequence[str | Rewrite]: ...


class Similarity(Protocol):
    """Says how much of a text's meaning another text keeps."""

    @property
    def threshold(self) -> float: ...

    def compare(self, pairs: Sequence[tuple[str, str]], rt: Runtime) -> list[float]: ...


class Validity(Protocol):
    """The run's gate, for an attack that tries again. The harness still judges what it returns."""

    def faults(self, pairs: Sequence[tuple[str, str]], rt: Runtime) -> list[str | None]: ...


class SharesPasses(Protocol):
    """A detector that says which token statistics it will ask for, so that one pass serves all."""

    needs: Sequence[Pass]


class HasFeatures(Protocol):
    """A detector that learns from a step, which is run once per text before any fold is fitted."""

    features: Step[Any]


class Saves(Protocol):
    """A fitted detector that can be saved. It returns the overrides that run what it saved."""

    def save(self, folder: Path) -> str: ...


class Streams(Protocol):
    """An attack that yields `(position, rewrite)` in any order, so each is saved as it finishes."""

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, str | Rewrite]]: ...


class StartsLarge(Protocol):
    """An attack that works best on many texts at once, and so is given that many from the start."""

    first_chunk: int


class Queries(Protocol):
    """An attack that is guided by a detector. Results mark that detector as queried."""

    target: Detector


class Replays(Protocol):
    """An attack that stands for the rewrites that came with the data under this name."""

    replays: str


class Mixes(Protocol):
    """An attack that takes text from the human twin. The gate does not judge its meaning."""

    def mix(self, machine: str, human: str, rt: Runtime) -> str: ...


class RewritesHumans(Protocol):
    """An attack on the human texts. Its result is the share of them that is then flagged."""

    rewrites_humans: bool


def provides[T](plugin: object, protocol: type[T]) -> TypeGuard[T]:
    """Whether a plugin has an optional protocol's member. One that is None or false is absent."""
    return all(getattr(plugin, name, None) for name in vars(protocol)["__protocol_attrs__"])


def needs(detector: object) -> tuple[Pass, ...]:
    return tuple(detector.needs) if provides(detector, SharesPasses) else ()


def learns(detector: object) -> bool:
    """Whether the detector is fitted before it scores. A wrapper answers for what it wraps."""
    return bool(getattr(detector, "learns", hasattr(detector, "fit")))


def fit(detector: Any, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Detector:
    """The fitted detector."""
    fitted: Detector = detector.fit(human, machine, rt)
    if not hasattr(fitted, "score"):
        raise TypeError(f"fit() must return the fitted detector, not {type(fitted).__name__}")
    return fitted
