"""What plugins ask of the runtime, and what they get back. Plain data: no torch is imported."""

__lazy_modules__ = ["torch"]

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from torch import Tensor

from ..errors import UserError
from ..storage.keys import versioned

CORE_VERSION = 1  # Raise this when a change in the runtime changes any score or rewrite.
REPLY_VERSION = 1  # Raise this when a served model's cached replies come to be read differently.
type PerToken = Tensor  # A dataclass looks its fields' types up, which would import torch.


def _named(value: object, names: str) -> dict[str, Any]:
    """Stored work is found by these names, so each key spells its own out."""
    return {name: getattr(value, name) for name in names.split()}


class Reduction(Protocol):
    """A further reduction over the vocabulary, computed in the pass of token statistics.

    It must be hashable. It gets the scoring model's log-probabilities and the reference model's
    probabilities, both `[tokens, vocabulary]`, and `draws` uniform numbers per token that depend
    on the text and the seed alone. It returns one row per token.
    """

    @property
    def draws(self) -> int: ...

    def __call__(self, logp: Tensor, q: Tensor, uniform: Tensor) -> Tensor: ...


@dataclass(frozen=True)
class Pass:
    """A pass of token statistics. Without a `reference`, the model is its own reference."""

    model: str
    reference: str | None = None
    reductions: tuple[Reduction, ...] = ()
    prepend_bos: bool = False

    @property
    def models(self) -> tuple[str, str]:
        return self.model, self.reference or self.model


@dataclass(frozen=True)
class TokenStats:
    """One float64 value per token of a text, after the first, which is context only."""

    logprob: PerToken
    rank: PerToken  # The most probable token has rank 1.
    entropy: PerToken
    top_logprob: PerToken
    mean: PerToken  # Of the log-probability, for a token drawn from the reference model.
    variance: PerToken
    extra: Mapping[Reduction, PerToken] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.logprob)


@dataclass(frozen=True)
class Special:
    """A special token in a prompt. The same characters in a plain string stay text."""

    token: str


@dataclass(frozen=True)
class Chat:
    """Turns of `(role, content)`. The reply starts with `prefill`, which is not returned."""

    turns: tuple[tuple[str, str], ...]
    prefill: str = ""

    @classmethod
    def of(cls, user: str, system: str | None = None) -> Self:
        """One user turn, after a system turn if there is one."""
        return cls((("system", system), ("user", user)) if system else (("user", user),))

    @property
    def messages(self) -> list[dict[str, str]]:
        return [{"role": role, "content": content} for role, content in self.turns]


class ChatWithThinking(Chat):
    """A chat in which a local reasoning model thinks as its template has it, before it answers."""


type Prompt = str | Chat | tuple[str | Special, ...]


@versioned("sampling", 1)
class Sampling:
    """Every sampling parameter. None is taken from a checkpoint's own generation config."""

    max_new_tokens: int = 512
    temperature: float = 1.0  # 0 is greedy.
    top_k: int = 0  # 0 is off.
    top_p: float = 1.0
    repetition_penalty: float = 1.0
    min_new_tokens: int = 0

    def __post_init__(self) -> None:
        limits = {
            "max_new_tokens must be at least 1": self.max_new_tokens >= 1,
            "temperature must not be negative": self.temperature >= 0,
            "top_k must not be negative": self.top_k >= 0,
            "top_p must be above 0 and at most 1": 0 < self.top_p <= 1,
            "repetition_penalty must be above 0": self.repetition_penalty > 0,
        }
        for message, holds in limits.items():
            if not holds:
                raise UserError(f"sampling: {message}")

    @property
    def key(self) -> dict[str, Any]:
        return _named(
            self, "max_new_tokens min_new_tokens repetition_penalty temperature top_k top_p"
        )


@dataclass(frozen=True)
class Request:
    """One text to generate. Its randomness comes from the run's seed, its prompt and `draw`."""

    prompt: Prompt
    draw: int = 0
    contrast: Prompt | None = None  # A second prompt that is fed the same tokens.
    max_new_tokens: int | None = None  # Lowers the limit in `Sampling`.
    stop: Special | None = None

    @property
    def key(self) -> str:
        fields = _named(self, "prompt draw contrast max_new_tokens stop")
        return f"Request({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


@dataclass(frozen=True)
class Completion:
    """A generated text. A served model gives no `tokens`."""

    text: str
    cut_off: bool
    tokens: tuple[int, ...] = ()


class NoReplyError(UserError):
    """A request got no finished answer. It costs the text that it was for, and is never cached.

    Results count `reason`. `detail` may quote a server, so it is only shown.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason


def each[T, R](
    work: Callable[[list[T]], Sequence[R]], items: Sequence[T]
) -> Sequence[R | NoReplyError]:
    """`work(items)`, with the error in place of each item for which a request failed.

    Those are found by halving. That sends no request twice, as replies and failures are kept.
    """
    try:
        return work(list(items))
    except NoReplyError as error:
        if len(items) < 2:
            return [error] * len(items)
    half = len(items) // 2
    return [*each(work, items[:half]), *each(work, items[half:])]


@versioned("training", 1)
class Training:
    """How a classifier is fine-tuned. The rate warms up for a tenth of the steps, then decays."""

    epochs: int
    learning_rate: float
    batch: int
    tokens: int  # A longer text gives a random crop of this length in each epoch.
    top_layers: int | None  # The others are frozen. None trains everything.
    names: tuple[str, str] = ("0", "1")  # Of the classes, for the saved config.

    def __post_init__(self) -> None:
        if min(self.epochs, self.batch, self.tokens - 7) < 1 or (self.top_layers or 0) < 0:
            raise UserError("epochs and batch must be at least 1, tokens 8, and top_layers 0")

    @property
    def key(self) -> dict[str, Any]:
        return _named(self, "epochs learning_rate batch tokens top_layers names")


# (logits of the prompt, logits of the contrast prompt, tokens generated so far) -> logits
type Steer = Callable[[Tensor, Tensor, Tensor], Tensor]
# (position of the request, its text so far under each candidate token) -> the candidate to take
type Guide = Callable[[Sequence[tuple[int, Sequence[str]]]], Sequence[int]]
# (position of the request, its text so far) -> whether the reply ends here. Once true, it stays so.
type Until = Callable[[int, str], bool]
# (position of the request, its tries so far), for each that just finished -> whether to try again
type Retry = Callable[[Sequence[tuple[int, Sequence[Completion]]]], Sequence[bool]]
