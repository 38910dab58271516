"""HART (Bao et al., 2025): machine texts that commercial humanizers rewrote, or people edited."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from . import dna
from .pins import Files, unpickled
from .rows import HUMAN_EDIT, HUMANIZER, UNKNOWN, Rows

BORROWED = (
    "HART's files have no human texts, so its machine texts stand against unrelated ones of their "
    "domain: news and abstracts from DNA-DetectLLM, stories from GECScore and essays from OUTFOX."
)
_DOMAINS = {"news": "news", "arxiv": "abstracts", "writing": "stories", "essay": "essays"}
_TOOLS = {
    "https://undetectable.ai/": "undetectable",
    "https://humbot.ai/": "humbot",
    "https://bypassgpt.ai/": "bypassgpt",
}
_BATCHES = [
    *(("external tools", f"{split}{n}") for split, n in product(("test", "dev"), range(3))),
    *(("human editting", f"test{n}") for n in range(5)),
]
_FIELD = re.compile(r"(?m)^# (id|domain|url|title or prompt|generation)$")


def _records(path: Path) -> Iterator[dict[str, str]]:
    for record in filter(str.strip, path.read_text("utf-8").split("========")):
        _, *parts = map(str.strip, _FIELD.split(record))
        yield dict(zip(parts[::2], parts[1::2], strict=True))


def _lent(data_dir: Path) -> dict[str, list[str]]:
    stories = Files("gecscore", data_dir).json("writing.GPT-4o.normal.test_data.json")[::2]
    return dna.human_texts(data_dir) | {
        "stories": [record["text"] for record in stories],
        "essays": unpickled(Files("outfox", data_dir).path("common/test/test_humans.pkl")),
    }


@dataclass(frozen=True)
class Hart:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("hart", data_dir), Rows("hart")
        for way, batch in _BATCHES:
            originals, annotated = (
                _records(files.path(f"humanizing ({way})/{side}/humanize.{batch}.txt"))
                for side in ("origin", "annotated")
            )
            rewritten = {record["id"]: record["generation"] for record in annotated}
            for i, record in enumerate(originals):
                tool, new = _TOOLS.get(record.get("url", "")), rewritten.get(record["id"])
                rows.add_machine(
                    f"{batch if tool else batch.replace('test', 'edit')}.{i}",
                    record["generation"],
                    _DOMAINS[record["domain"]],
                    UNKNOWN,
                    rewrites={HUMANIZER if tool else HUMAN_EDIT: new} if new else {},
                    tags={HUMANIZER: tool} if tool else {},
                )
        sizes = Counter(row.domain for row in rows.machine)
        for domain, texts in _lent(data_dir).items():
            for i, text in enumerate(texts[::-1][: sizes[domain]]):
                rows.add_human(f"{domain}{i}", text, domain)
        return rows.dataset(BORROWED, dna.LICENCE)
