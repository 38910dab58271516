"""Generation through an OpenAI-compatible endpoint."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import cached_property
from queue import SimpleQueue
from threading import Thread
from typing import Any

from ...errors import ModelUnavailableError, UserError, first_line
from ...storage.cache import REPLIES, Cache
from ...storage.hashes import digest
from ...text import strip_thinking
from ..models.endpoint import OPENAI, Endpoint
from ..requests import Chat, Completion, NoReplyError, Request, Retry, Sampling

log = logging.getLogger(__name__)
type Body = dict[str, Any]
type Reply = dict[str, Any]  # The fields of a `Completion`.
_TRIES = 3
_CONTINUE = "Continue this text from where it stops. Reply with the continuation alone.\n\n"
_CUT_OFF = {"length", "max_tokens", "model_length"}
_FINISHED = {"", "stop", "stop_sequence", "end_turn", "eos", "eos_token", "complete", *_CUT_OFF}
_REFUSED = "the model refused"
_FILTERED = "a content filter stopped the reply"
_NO_ROOM = "the token limit came before any answer (raise endpoint.thinking_tokens)"
_MALFORMED = "the reply was not an OpenAI-compatible one"
_GONE = re.compile(r"model_not_found|model_decommissioned|invalid_model")
_REMEDIES = {
    "temperature": "endpoint.send_temperature=false",
    "top_p": "endpoint.send_top_p=false",
    "seed": "endpoint.send_seed=false",
    "reasoning_effort": "another endpoint.reasoning_effort",
    "top_k": "endpoint.extra_sampling=false",
    "repetition_penalty": "endpoint.extra_sampling=false",
}


class Served:
    """Sends requests a bounded number at a time. Every finished answer is cached as it arrives.

    A request that fails is noted in `failed`, and is not sent again while it is there.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        name: str,
        cache: Cache,
        seed: int,
        failed: dict[str, NoReplyError],
    ) -> None:
        self._endpoint, self._name, self._seed = endpoint.of(name), name, seed
        self._replies = cache.table([REPLIES, endpoint.revision, name], {"model": name})
        self._failed = failed
        self._stop: BaseException | None = None  # Once it is set, nothing more is sent.

    @cached_property
    def _client(self) -> Any:
        import openai

        # The client retries 408, 409, 429, 5xx and time-outs, with back-off and Retry-After.
        return openai.OpenAI(
            base_url=self._endpoint.url,
            api_key=self._endpoint.key(),
            timeout=self._endpoint.timeout,
            max_retries=self._endpoint.retries,
        )

    def stream(
        self, requests: Sequence[Request], sampling: Sampling, retry: Retry | None
    ) -> Iterator[tuple[int, list[Completion]]]:
        """If a request failed, `NoReplyError` is raised once all the others have been yielded."""
        tries: list[list[Completion]] = [[] for _ in requests]
        sent: dict[str, Future[Reply]] = {}
        pending: dict[int, str] = {}
        failures: list[NoReplyError] = []
        queue: SimpleQueue[tuple[Future[Reply], Body] | None] = SimpleQueue()
        workers: list[Thread] = []

        def send(index: int) -> None:
            body = self._body(requests[index], sampling, len(tries[index]))
            key, reply = self._cached(body)
            pending[index] = key
            if key in sent:
                return
            future: Future[Reply] = Future()
            if reply:
                future.set_result(reply)
            elif key in self._failed:
                future.set_exception(self._failed[key])
            else:
                if len(workers) < max(self._endpoint.concurrency, 1):
                    # Daemons, so that Ctrl-C does not wait for the replies that are out.
                    workers.append(
                        Thread(target=self._work, args=(queue, self._client), daemon=True)
                    )
                    workers[-1].start()
                queue.put((future, body))
            sent[key] = future

        try:
            for index in range(len(requests)):
                send(index)
            while pending:
                wait({sent[key] for key in pending.values()}, return_when=FIRST_COMPLETED)
                arrived = []
                for index in [i for i, key in pending.items() if sent[key].done()]:
                    key = pending.pop(index)
                    if isinstance(error := sent[key].exception(), NoReplyError):
                        failures.append(self._note(key, error))
                    else:
                        self._replies.put(key, reply := sent[key].result())
                        tries[index].append(Completion(**reply))
                        arrived.append(index)
                self._replies.commit()
                done = [(i, tries[i]) for i in arrived]
                again = retry(done) if retry and done else [False] * len(done)
                for index, more in zip(arrived, again, strict=True):
                    if more:
                        send(index)
                    else:
                        yield index, tries[index]
        except Exception as error:
            self._stop = error
            wait(sent.values())  # What is paid for is kept, also when the rest cannot go on.
            raise
        finally:
            self._stop = self._stop or InterruptedError()
            for _ in workers:
                queue.put(None)
            for key, future in sent.items():
                if future.done() and future.exception() is None:
                    self._replies.put(key, future.result())
            self._replies.commit()
            if workers:
                self._client.close()
        if failures:
            raise failures[0].with_traceback(None)

    def _cached(self, body: Body) -> tuple[str, Reply | None]:
        """A stored value never changes, so one without an answer passes on to a further key."""
        key = digest(body)
        while reply := self._replies.get(key):
            if (text := _answer(reply["text"], body)).strip():
                return key, reply | {"text": text}
            key = digest(key)
        return key, None

    def _note(self, key: str, error: NoReplyError) -> NoReplyError:
        if all(other.reason != error.reason for other in self._failed.values()):
            log.warning("a request to %s failed, and the others go on: %s", self._name, error)
        return self._failed.setdefault(key, error)

    def _work(self, queue: SimpleQueue[tuple[Future[Reply], Body] | None], client: Any) -> None:
        while item := queue.get():
            future, body = item
            try:
                future.set_result(self._ask(body, client))
            except NoReplyError as error:
                future.set_exception(error)
            except BaseException as error:
                self._stop = self._stop or error
                future.set_exception(error)

    def _body(self, request: Request, sampling: Sampling, attempt: int) -> Body:
        """The request in full, by which its reply is found. `_suited` is what is sent."""
        prompt = request.prompt
        if not isinstance(prompt, Chat) or prompt.prefill or request.contrast is not None:
            raise UserError(f"this method needs a local model, and openai:{self._name} is served")
        chat = {"turns": prompt.turns, "prefill": prompt.prefill}  # The seed is in the reply's key.
        body: Body = {
            "model": self._name,
            "messages": prompt.messages,
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            "seed": int(digest([self._seed, chat, request.draw, attempt])[:7], 16),
        }
        body[self._limit] = min(
            sampling.max_new_tokens, request.max_new_tokens or sampling.max_new_tokens
        )
        if self._endpoint.extra_sampling:
            body["extra_body"] = {
                "top_k": sampling.top_k,
                "repetition_penalty": sampling.repetition_penalty,
            }
        return body

    @property
    def _limit(self) -> str:
        """OpenAI has deprecated max_tokens, but it is the name that other servers know."""
        return "max_completion_tokens" if self._endpoint.url == OPENAI else "max_tokens"

    def _suited(self, body: Body, attempt: int) -> Body:
        endpoint, sent = self._endpoint, body | {"seed": body["seed"] + attempt}
        sent[self._limit] += endpoint.thinking_tokens or 0
        if endpoint.reasoning_effort:
            sent["reasoning_effort"] = endpoint.reasoning_effort
        for name in "temperature", "top_p":
            # 1 is the API's default, but vLLM would put the checkpoint's own in its place.
            default = sent[name] == 1 and not endpoint.extra_sampling
            if default or getattr(endpoint, f"send_{name}") is False:
                del sent[name]
        if not endpoint.send_seed:
            del sent["seed"]
        *earlier, last = sent["messages"]
        if last["role"] == "assistant":  # Current models refuse to go on from their own turn.
            sent["messages"] = [*earlier, {"role": "user", "content": _CONTINUE + last["content"]}]
        return sent

    def _ask(self, body: Body, client: Any) -> Reply:
        attempt = 0
        while not self._stop:
            data = self._post(self._suited(body, attempt), client)
            try:
                return _read(data, body)
            except NoReplyError as error:
                attempt += 1
                if attempt == _TRIES or error.reason in (_REFUSED, _FILTERED, _NO_ROOM):
                    raise NoReplyError(error.reason, self._masked(error.detail)) from None
        raise self._stop

    def _post(self, sent: Body, client: Any) -> bytes:
        """`NoReplyError` is for this request's own fault, and `UserError` for a shared one."""
        import openai

        try:
            return bytes(client.chat.completions.with_raw_response.create(**sent).content)
        except UnicodeEncodeError:
            raise NoReplyError("the text is not valid Unicode") from None
        except openai.OpenAIError as error:  # It is dropped: servers quote the key in it.
            status, cause = getattr(error, "status_code", None), self._masked(first_line(error))
        where = f"{self._endpoint.public_url} gave no reply for {self._name} ({cause})"
        if status in (404, 410) or _GONE.search(cause):
            raise ModelUnavailableError(f"{where}; name a model that is served there")
        if status in (400, 422):
            if "max_completion_tokens" in cause and "max_tokens" in sent:
                sent["max_completion_tokens"] = sent.pop("max_tokens")
                return self._post(sent, client)
            for name, remedy in _REMEDIES.items():
                given = name in sent | sent.get("extra_body", {})
                if given and name in cause and name not in str(sent["messages"]):
                    raise UserError(f"{where}; try {remedy}")
        own = status in (400, 403, 413, 422, 451)
        if own or (status not in (401, 402, 429) and self._is_up(client)):
            what = f"status {status}" if status else "no response"
            raise NoReplyError(f"the request failed with {what}", cause)
        raise UserError(f"{where}; replies so far are cached, so run again to resume")

    def _is_up(self, client: Any) -> bool:
        """Whether a tiny request gets through, which tells one text's fault from an outage."""
        import openai

        with suppress(openai.OpenAIError):
            client.with_options(max_retries=0).chat.completions.with_raw_response.create(
                model=self._name, messages=Chat.of("Say OK.").messages, **{self._limit: 16}
            )
            return True
        return False

    def _masked(self, message: str) -> str:
        return message.replace(self._endpoint.key(), "***")[:500]


def _answer(text: str, body: Body) -> str:
    """A reply without its thinking, unless the prompt has such tags too."""
    if "think>" not in text or "think>" in str(body["messages"]):
        return text
    return strip_thinking(text).strip()


def _read(data: bytes, body: Body) -> Reply:
    """The finished answer in a response."""
    try:
        response = json.loads(data)
        if error := response.get("error") or response["choices"][0].get("error"):
            raise NoReplyError("the endpoint reported an error", str(error))
        choice = response["choices"][0]
        finish = str(choice.get("finish_reason") or "").lower()
        if finish.startswith("content_filter"):
            raise NoReplyError(_FILTERED)
        message = choice.get("message") or {}
        content = message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        kinds = [part.get("type", "text") for part in parts]
        if message.get("refusal") or "refusal" in (finish, *kinds):
            raise NoReplyError(_REFUSED)
        texts = (part["text"] for part, kind in zip(parts, kinds, strict=True) if kind == "text")
        text = _answer("".join(texts), body)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise NoReplyError(_MALFORMED) from None
    if finish not in _FINISHED:
        raise NoReplyError("the reply was not finished", f"its finish_reason is {finish}")
    if not text.strip():
        raise NoReplyError(_NO_ROOM if finish in _CUT_OFF else "the reply had no answer")
    return {"text": text, "cut_off": finish in _CUT_OFF}
