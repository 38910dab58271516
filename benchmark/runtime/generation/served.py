"""Generation through an OpenAI-compatible endpoint."""

from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

from ...errors import UserError, first_line
from ...storage.cache import REPLIES, Cache
from ...storage.hashes import digest
from ..models.endpoint import OPENAI, Endpoint
from ..requests import Chat, Completion, Request, Retry, Sampling

_EMPTY_TRIES = 3


class Served:
    """Sends requests a bounded number at a time. Every reply is cached as it arrives."""

    def __init__(self, endpoint: Endpoint, name: str, cache: Cache, seed: int) -> None:
        import openai

        self._endpoint, self._name, self._seed = endpoint, name, seed
        self._replies = cache.table([REPLIES, endpoint.revision, name], {"model": name})
        self._error = openai.OpenAIError
        # The client retries 408, 409, 429, 5xx and time-outs, with back-off and Retry-After.
        self._client = openai.OpenAI(
            base_url=endpoint.url,
            api_key=endpoint.key(),
            timeout=endpoint.timeout,
            max_retries=endpoint.retries,
        )

    def stream(
        self, requests: Sequence[Request], sampling: Sampling, retry: Retry | None
    ) -> Iterator[tuple[int, list[Completion]]]:
        tries: list[list[Completion]] = [[] for _ in requests]
        sent: dict[str, Future[Any]] = {}
        pending: dict[int, str] = {}
        pool = ThreadPoolExecutor(self._endpoint.concurrency)

        def send(index: int) -> None:
            body = self._body(requests[index], sampling, len(tries[index]))
            key = pending[index] = digest(body)
            if key not in sent:
                if (reply := self._replies.get(key)) is None:
                    sent[key] = pool.submit(self._ask, body)
                else:
                    sent[key] = Future()
                    sent[key].set_result(reply)

        try:
            for index in range(len(requests)):
                send(index)
            while pending:
                wait({sent[key] for key in pending.values()}, return_when=FIRST_COMPLETED)
                arrived = [i for i, key in pending.items() if sent[key].done()]
                for index in arrived:
                    key = pending.pop(index)
                    reply = sent[key].result()
                    self._replies.put(key, reply)
                    tries[index].append(Completion(**reply))
                self._replies.commit()
                again = retry([(i, tries[i]) for i in arrived]) if retry else [False] * len(arrived)
                for index, more in zip(arrived, again, strict=True):
                    if more:
                        send(index)
                    else:
                        yield index, tries[index]
        finally:  # What was paid for is kept, also when another request failed.
            pool.shutdown(cancel_futures=True)
            for key, future in sent.items():
                if not future.cancelled() and future.exception() is None:
                    self._replies.put(key, future.result())
            self._replies.commit()
            self._client.close()

    def _body(self, request: Request, sampling: Sampling, attempt: int) -> dict[str, Any]:
        prompt = request.prompt
        if not isinstance(prompt, Chat) or prompt.prefill or request.contrast is not None:
            raise UserError(f"this method needs a local model, and openai:{self._name} is served")
        chat = {"turns": prompt.turns, "prefill": prompt.prefill}  # The seed is in the reply's key.
        body: dict[str, Any] = {
            "model": self._name,
            "messages": prompt.messages,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": int(digest([self._seed, chat, request.draw, attempt])[:7], 16),
        }
        # OpenAI has deprecated max_tokens, but it is the name that other servers know.
        limit = "max_completion_tokens" if self._endpoint.url == OPENAI else "max_tokens"
        body[limit] = min(
            sampling.max_new_tokens, request.max_new_tokens or sampling.max_new_tokens
        )
        if self._endpoint.extra_sampling:
            body["extra_body"] = {
                "top_k": sampling.top_k,
                "repetition_penalty": sampling.repetition_penalty,
            }
        return body

    def _ask(self, body: dict[str, Any]) -> dict[str, Any]:
        for attempt in range(_EMPTY_TRIES):
            sent = {**body, "seed": body["seed"] + attempt}
            if not self._endpoint.send_seed:
                del sent["seed"]
            try:
                response = self._client.chat.completions.create(**sent)
            except self._error as error:
                cause = first_line(error).replace(self._endpoint.key(), "***")
                # The original error is dropped: servers quote the key in it.
                raise UserError(
                    f"{self._endpoint.public_url} gave no reply for {self._name} ({cause}); "
                    "replies so far are cached, so run again to resume"
                ) from None
            if not hasattr(response, "choices"):
                raise UserError(f"{self._endpoint.public_url} is not an OpenAI-compatible endpoint")
            choice = response.choices[0] if response.choices else None
            text = (choice.message.content if choice else None) or ""
            cut_off = choice is not None and choice.finish_reason == "length"
            if text.strip() or cut_off:
                break
        return {"text": text, "cut_off": cut_off}
