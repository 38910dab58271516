"""A dataset that is built here: human texts from anywhere, and a model's twin of each."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..errors import UserError, first_line
from ..plugins import SERVED, Failed, calls
from ..runtime import Runtime
from ..runtime.models.endpoint import Endpoint
from ..runtime.models.names import ModelRef, Role
from ..storage.hashes import text_key
from . import records
from .dataset import Dataset, Source
from .files import HubDataset
from .layouts import text_of
from .twins import Twins, matched

log = logging.getLogger(__name__)
_LONG = 250  # Words. The recipe prefers texts that are longer.
_CANDIDATES = 5000


@dataclass(frozen=True)
class Built:
    """The recipes are those of Bao et al. (2024) and, for questions, Krishna et al. (2023)."""

    writer: Twins
    path: str | None = None  # A file, or what `datasets` can load. It replaces `humans`.
    humans: Source | None = None
    subset: str | None = None
    split: str = "train"
    revision: str | None = None
    text: str = "text"
    question: str = "question"
    documents: int = 150
    limit: int | None = None  # The run's own, so that no twin is written in vain.
    max_tokens: int | None = 512
    cut: Literal["matched", "words", "none"] = "matched"
    endpoints: Mapping[str, Endpoint] = field(default_factory=dict)

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        rt, model = self._runtime(rt), self.writer.model
        if not rt.cache.dry:
            rt.models.check(model, Role.WRITES)
        humans, prompts = zip(*self._chosen(data_dir, rt), strict=True)
        written = calls.rewrite(self.writer, prompts, rt, calls.bar, "twins")
        twins = ["" if isinstance(twin, Failed) else twin.text for twin in written]
        rt.release()
        pairs = [self._cut(*pair) for pair in zip(humans, twins, strict=True) if pair[1].strip()]
        reasons = Counter(
            twin.reason if isinstance(twin, Failed) else "it wrote nothing"
            for twin, text in zip(written, twins, strict=True)
            if not text.strip()
        )
        for reason, count in reasons.items():
            log.warning("%d texts have no twin by %s, and are left out: %s", count, model, reason)
        origin = {"model": ModelRef.parse(model).name, "model_commit": rt.models.revision(model)}
        return replace(
            Dataset.parallel([p[0] for p in pairs], [p[1] for p in pairs]), origin=origin
        )

    def _runtime(self, rt: Runtime) -> Runtime:
        """A provider's own endpoint serves its models, unless the run names another."""
        if rt.endpoint.base_url is None:
            for start, endpoint in self.endpoints.items():
                if self.writer.model.startswith(SERVED + start):
                    own = {k: v for k, v in vars(endpoint).items() if v != getattr(Endpoint, k)}
                    own["api_key_env"] = endpoint.api_key_env  # The run's key is not for them.
                    return replace(rt, endpoint=replace(rt.endpoint, **own))
        return rt

    def _cut(self, human: str, twin: str) -> list[str]:
        if self.cut == "words":  # As the paper's files were: the twin keeps its newlines.
            words = human.split(" "), twin.split(" ")
            return [" ".join(text[: min(map(len, words))]) for text in words]
        return matched(human, twin) if self.cut == "matched" else [human, twin]

    def _read(self, data_dir: Path, rt: Runtime) -> Iterable[tuple[str, str]]:
        """Each human text, and what its twin is written from."""
        asks = not self.writer.prefix_tokens
        if self.path is None:
            if self.humans is None or asks:
                raise UserError("building needs human texts; set its path to a file or OWNER/NAME")
            yield from ((row.text, row.text) for row in self.humans.load(data_dir, rt).human)
            return
        columns = [*map(records.key, (self.text, self.question if asks else self.text))]
        hub = HubDataset(
            path=self.path, subset=self.subset, split=self.split, revision=self.revision
        )
        file, fits = Path(self.path).expanduser(), set(columns).issubset
        try:
            for where, row in records.read(file, fits) if file.is_file() else hub.rows(fits):
                if not fits(row):
                    raise UserError(
                        f"it needs the columns {', '.join(sorted(set(columns)))}, and has "
                        f"{', '.join(row)}; name yours with .text= and .question="
                    )
                yield text_of(where, row, columns[0]), text_of(where, row, columns[1])
        except (UserError, OSError) as error:
            raise UserError(f"{self.path}: {first_line(error)}") from error

    def _chosen(self, data_dir: Path, rt: Runtime) -> list[tuple[str, str]]:
        """A seeded sample of the distinct texts, in which a larger one holds every smaller one."""
        humans: dict[str, str] = {}
        for text, prompt in self._read(data_dir, rt):
            text, prompt = " ".join(text.split()), " ".join(prompt.split())  # noqa: PLW2901
            # A text that is little more than the opening would leave its twin nothing to write.
            if prompt and len(text.split()) > self.writer.prefix_tokens:
                humans.setdefault(prompt, text)
        order = sorted(humans, key=lambda prompt: text_key(f"{rt.seed} {prompt}"))
        if self.path is not None and self.writer.prefix_tokens:
            long = [prompt for prompt in order if len(prompt.split()) > _LONG]
            order = self._short_enough(long, rt) + self._short_enough(order, rt)
        chosen = list(dict.fromkeys(order))[: min(self.documents, self.limit or self.documents)]
        if not chosen:
            raise UserError(
                f"no human text has over {self.writer.prefix_tokens} words and at most "
                f"{self.max_tokens} tokens; change max_tokens, or bring other texts"
            )
        return [(humans[prompt], prompt) for prompt in chosen]

    def _short_enough(self, texts: list[str], rt: Runtime) -> list[str]:
        texts = texts[: max(_CANDIDATES, 4 * self.documents)]
        counts = rt.count_tokens(self.writer.tokenizer, texts)
        return [t for t, n in zip(texts, counts, strict=True) if n <= (self.max_tokens or n)]
