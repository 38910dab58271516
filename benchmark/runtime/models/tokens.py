"""Text to tokens and back. Characters that spell a special token stay text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ...errors import UserError
from ...text import THINKING
from ..requests import Chat, ChatWithThinking, Prompt, Special

Ids = list[int]
_PLACEHOLDER = "\ue000turn\ue001"
# What takes a reply straight to its answer, by how a reasoning model's template ends.
_TO_ANSWER = {THINKING: "\n</think>\n\n", "<|start|>assistant": "<|channel|>final<|message|>"}


class Tokens:
    """A Hugging Face tokenizer, used so that users' text cannot become a control token."""

    def __init__(self, tokenizer: Any, name: str) -> None:
        self.hf = tokenizer
        self.name = name
        added = tokenizer.added_tokens_decoder
        self._special = {i: token.content for i, token in added.items() if token.special}
        self._special |= dict(
            zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=True)
        )
        # The special tokens that the tokenizer puts before and after a text.
        bare, wrapped = self._raw("a"), tokenizer("a")["input_ids"]
        start = wrapped.index(bare[0])
        self.head: Ids = wrapped[:start]
        self.tail: Ids = wrapped[start + len(bare) :]

    def plain(self, texts: Sequence[str]) -> list[Ids]:
        """The tokens of each text, with no special token."""
        if not texts:
            return []
        encoded = self._call(list(texts))["input_ids"]
        special = self._special.keys() - {self.hf.unk_token_id}
        return [ids if special.isdisjoint(ids) else self._spell(ids, special) for ids in encoded]

    def wrapped(self, texts: Sequence[str], limit: int) -> tuple[list[Ids], list[bool]]:
        """Each text as its model expects it, in at most `limit` tokens, and whether it was cut."""
        room = limit - len(self.head) - len(self.tail)
        bodies = self.plain(texts)
        return (
            [self.head + ids[:room] + self.tail for ids in bodies],
            [len(ids) > room for ids in bodies],
        )

    def paired(self, pairs: Sequence[tuple[str, str]], limit: int) -> list[tuple[Ids, Ids]]:
        """The two segments that a model expects for each pair, in at most `limit` tokens."""
        a, b, both = self._raw("a"), self._raw("b"), self.hf("a", "b")["input_ids"]
        between = both[len(self.head) + len(a) : len(both) - len(b) - len(self.tail)]
        room = limit - len(self.head) - len(between) - len(self.tail)
        firsts, seconds = (self.plain([pair[i] for pair in pairs]) for i in (0, 1))
        return [
            (
                self.head + first[: max(room // 2, room - len(second))] + between,
                second[: max(room // 2, room - len(first))] + self.tail,
            )
            for first, second in zip(firsts, seconds, strict=True)
        ]

    def spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """The characters that each token of `wrapped` covers, without the tail."""
        offsets = self._call(list(texts), return_offsets_mapping=True)["offset_mapping"]
        return [[(0, 0)] * len(self.head) + [tuple(span) for span in row] for row in offsets]

    def prompt(self, prompt: Prompt) -> Ids:
        """The tokens that a model is given for a prompt."""
        if isinstance(prompt, Chat):
            return self._chat(prompt)
        ids = list(self.head)
        for piece in (prompt,) if isinstance(prompt, str) else prompt:
            ids += [self.id(piece)] if isinstance(piece, Special) else self.plain([piece])[0]
        return ids + self.tail

    def id(self, special: Special) -> int:
        token = self.hf.convert_tokens_to_ids(special.token)
        if token is None or self.hf.convert_ids_to_tokens(token) != special.token:
            raise UserError(f"the tokenizer of {self.name} has no token {special.token}")
        return int(token)

    def text(self, ids: Sequence[int], keep_special: bool = False) -> str:
        decoded = self.hf.decode(
            list(ids), skip_special_tokens=not keep_special, clean_up_tokenization_spaces=False
        )
        return str(decoded)

    def _chat(self, chat: Chat) -> Ids:
        if not self.hf.chat_template:
            raise UserError(f"{self.name} has no chat template; name an instruction-tuned model")

        def render(messages: list[dict[str, str]]) -> str:
            template = partial(
                self.hf.apply_chat_template, tokenize=False, add_generation_prompt=True
            )
            if isinstance(chat, ChatWithThinking):
                return str(template(messages))
            # Thinking is turned off, or else closed, so that the limit is spent on the answer.
            text = str(template(messages, enable_thinking=False))
            ends = (to for end, to in _TO_ANSWER.items() if text.rstrip().endswith(end))
            return text + next(ends, "")

        contents = [content for _, content in chat.turns]
        if not any(token in content for token in self._special.values() for content in contents):
            return self._raw(render(chat.messages) + chat.prefill)
        frame = render([{**message, "content": _PLACEHOLDER} for message in chat.messages])
        first, *rest = (frame + chat.prefill).split(_PLACEHOLDER)
        ids = self._raw(first)
        for content, after in zip(self.plain(contents), rest, strict=True):
            ids += content + self._raw(after)
        return ids

    def _raw(self, text: str) -> Ids:
        return list(self.hf(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _call(self, texts: list[str], **options: bool) -> Any:
        return self.hf(
            texts, add_special_tokens=False, split_special_tokens=True, verbose=False, **options
        )

    def _spell(self, ids: Ids, special: set[int]) -> Ids:
        """Spell out special tokens that are also pieces of the vocabulary, as T5's are."""
        spelled: Ids = []
        for token in ids:
            if token in special:
                name = self._special[token]
                halves = self._call([name[:-1], name[-1]])["input_ids"]
                spelled += [piece for half in halves for piece in half]
            else:
                spelled.append(token)
        return spelled
