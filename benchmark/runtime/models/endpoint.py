"""Where served models are."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from ...errors import ModelUnavailableError
from ...storage.hashes import digest

OPENAI = "https://api.openai.com/v1"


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
        """What stands for a served model's commit in cache keys and results."""
        return "endpoint-" + digest([self.public_url, self.extra_sampling])[:12]

    def key(self) -> str:
        key = os.environ.get(self.api_key_env, "").strip()
        if not key and self.url == OPENAI:
            raise ModelUnavailableError(
                f"a served model needs a key in {self.api_key_env}, or endpoint.base_url=URL"
            )
        return key or "no-key"  # Local servers take any key, and the client insists on one.
