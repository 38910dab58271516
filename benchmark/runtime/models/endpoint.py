"""Where served models are."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self
from urllib.parse import urlsplit

from ...errors import ModelUnavailableError, UserError
from ...storage.hashes import digest
from .names import SERVED

OPENAI = "https://api.openai.com/v1"
_FIXED: dict[str, Any] = {"send_temperature": False, "send_top_p": False}
_THINKS: dict[str, Any] = {"thinking_tokens": 4096}
# What a model needs, by the start of its name, as its provider documents it. The first match holds.
_NEEDS: dict[str, dict[str, Any]] = {
    r"gpt-6-(luna|sol)": {"reasoning_effort": "none"},  # They then take sampling settings.
    r"gpt-[5-9]|o[134]\b": _FIXED | _THINKS,
    r"claude-opus-4[-.][78]\b": _FIXED,
    r"claude-[a-z]+-[5-9]": _FIXED | _THINKS,
    r"gemini-[3-9]": _THINKS,
}


def any_served(settings: Mapping[str, Any]) -> bool:
    """Whether a method's flat settings name a served model."""
    return any(isinstance(value, str) and value.startswith(SERVED) for value in settings.values())


@dataclass(frozen=True)
class Endpoint:
    """Where `openai:NAME` models are served. The key is read from the environment alone."""

    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    concurrency: int = 8
    timeout: float = 120.0
    retries: int = 5
    # top_k and repetition_penalty are not in OpenAI's API. vLLM takes them as extra fields.
    extra_sampling: bool = False
    send_seed: bool = True  # Gemini's endpoint refuses a request that has one.
    # For these four, None is whatever suits the model: see `of`.
    send_temperature: bool | None = None
    send_top_p: bool | None = None
    reasoning_effort: str | None = None
    thinking_tokens: int | None = None  # Added to each request's limit, which thinking uses up too.

    def __post_init__(self) -> None:
        if (self.thinking_tokens or 0) < 0:
            raise UserError("thinking_tokens must not be negative")

    def of(self, model: str) -> Self:
        """The endpoint with what this model is known to need, wherever the user has set nothing."""
        name = model.removeprefix(SERVED).rpartition("/")[2]
        needs = next((each for start, each in _NEEDS.items() if re.match(start, name)), {})
        if needs and self.reasoning_effort and name.startswith("gpt-"):
            needs = {} if self.reasoning_effort == "none" else _FIXED | _THINKS
        return replace(self, **{k: v for k, v in needs.items() if getattr(self, k) is None})

    @property
    def url(self) -> str:
        return (self.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI).rstrip("/")

    @property
    def public_url(self) -> str:
        """The address without any user name, password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def revision(self) -> str:
        """What stands for a served model's commit in cache keys and results.

        It spells out how requests depart from a method's settings, so that every report says so.
        """
        departures = {
            "no-temperature": self.send_temperature is False,
            "no-top_p": self.send_top_p is False,
            f"effort-{self.reasoning_effort}": self.reasoning_effort,
            f"thinking-{self.thinking_tokens}": self.thinking_tokens,
        }
        address = "endpoint-" + digest([self.public_url, self.extra_sampling])[:12]
        return "+".join([address, *(name for name, holds in departures.items() if holds)])

    def key(self) -> str:
        key = os.environ.get(self.api_key_env, "").strip()
        if not key and self.url == OPENAI:
            raise ModelUnavailableError(
                f"a served model needs a key in {self.api_key_env}, or endpoint.base_url=URL"
            )
        return key or "no-key"  # Local servers take any key, and the client insists on one.
