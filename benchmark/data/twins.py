"""The dataset builder: a machine-written twin for each human text (Bao et al., 2024)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ..errors import UserError
from ..plugins import SERVED, Tokenizer, Writer, in_order, versioned
from ..runtime import Chat, Completion, Request, Runtime, Sampling
from ..text import is_blank, is_unspaced, single_spaced, strip_thinking
from .dataset import Dataset


@versioned("twins", 1)
class Twins:
    """Has a model write on from the opening of a human text, or answer a question.

    It has an attack's methods, so each twin is cached as it finishes. A failed one is empty.
    """

    model: Writer
    tokenizer: Tokenizer
    system: str
    prompt: str
    sampling: Sampling
    prefix_tokens: int = 30  # With 0, it is given questions.
    max_tries: int = 3

    def __post_init__(self) -> None:
        if (slot := "{prefix}" if self.prefix_tokens else "{question}") not in self.prompt:
            raise UserError(f"the prompt needs {slot} in it")

    def prefixes(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        """The first tokens of each text, less the last word, which they may have split."""
        tokens = rt.tokens(self.tokenizer)
        openings = (tokens.text(ids[: self.prefix_tokens]) for ids in tokens.plain(texts))
        return [" ".join(opening.split()[:-1]) for opening in openings]

    def stream(self, texts: Sequence[str], rt: Runtime) -> Iterator[tuple[int, str]]:
        prefixes = self.prefixes(texts, rt)
        # A local model's reply is started for it. A served one can only be asked to start so.
        local = not self.model.startswith(SERVED)
        slot, fills = ("{prefix}", prefixes) if self.prefix_tokens else ("{question}", texts)
        chats = [Chat.of(self.prompt.replace(slot, fill), self.system) for fill in fills]
        if local:
            chats = [replace(chat, prefill=p) for chat, p in zip(chats, prefixes, strict=True)]

        def twin(index: int, reply: Completion) -> str:
            prefix, text = prefixes[index], strip_thinking(reply.text)
            if local:
                return prefix + text
            text = text.strip()
            repeats = text.startswith(prefix[:20])
            return text if repeats else f"{prefix} {text}"

        def too_short(finished: Sequence[tuple[int, Sequence[Completion]]]) -> list[bool]:
            return [
                len(tries) < self.max_tries
                and not tries[-1].cut_off
                and len(twin(i, tries[-1]).split()) < len(texts[i].split())
                for i, tries in finished
            ]

        requests = [Request(chat) for chat in chats]
        for index, tries in rt.stream(self.model, requests, self.sampling, retry=too_short):
            text = twin(index, tries[-1])
            # An opening that nothing follows is a human's text, and no twin.
            yield index, text if len(text.split()) > len(prefixes[index].split()) else ""

    def rewrite(self, texts: Sequence[str], rt: Runtime) -> list[str]:
        return in_order(self.stream(texts, rt))


def _cutter(*texts: str) -> Callable[[str], str]:
    """What gives a text single spaces, and cuts it to the length of the shortest of these."""
    if any(map(is_unspaced, texts)):
        characters = min(len(single_spaced(text)) for text in texts)
        return lambda text: single_spaced(text)[:characters].rstrip()
    words = min(len(text.split()) for text in texts)
    return lambda text: " ".join(text.split()[:words])


def matched(*texts: str) -> list[str]:
    """The texts with single spaces, each cut to the length of the shortest.

    Length is in words, or in characters if a text is in a script without spaces.
    """
    return [*map(_cutter(*texts), texts)]


def match(
    dataset: Dataset, rewrites: Sequence[Sequence[str]], counted: Sequence[Sequence[str]]
) -> tuple[Dataset, list[list[str]]]:
    """A paired dataset and each machine text's rewrites, with single spaces and one length.

    That is the length of a document's shortest text, where only the `counted` rewrites count. A
    pair with a blank text is left out, since its other text would be cut to nothing.
    """
    humans, blank = {row.document: row for row in dataset.human}, dataset.with_blanks()
    human, machine, cut_rewrites = [], [], []
    for row, own, counts in zip(dataset.machine, rewrites, counted, strict=True):
        if row.document not in blank:
            twin = humans[row.document]
            cut = _cutter(twin.text, row.text, *(text for text in counts if not is_blank(text)))
            human.append(replace(twin, text=cut(twin.text)))
            machine.append(replace(row, text=cut(row.text)))
            cut_rewrites.append([*map(cut, own)])
    note = f"Matching left out {len(blank)} of {len(humans)} pairs for having a blank text."
    notes = (*dataset.notes, note) if blank else dataset.notes
    return replace(dataset, human=human, machine=machine, notes=notes), cut_rewrites
