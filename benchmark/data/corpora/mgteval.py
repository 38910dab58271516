"""MGTEval (Li and Zhou, 2026): human texts, and two models' paraphrases of human texts."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import PARAPHRASE, Rows

_DOMAINS = {"arxiv": "abstracts", "peerread": "peer_reviews", "reddit": "answers"}
_GENERATORS = {"deepseek_chat": "deepseek-chat", "qwen3_4b": "qwen3-4b"}


@dataclass(frozen=True)
class MgtEval:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("mgteval", data_dir), Rows("mgteval")
        humans = {}  # Some are in both models' files.
        for (corpus, domain), (n, model) in product(_DOMAINS.items(), enumerate(_GENERATORS)):
            *lines, _cut_off = files.path(f"{corpus}.{model}.test.jsonl").read_bytes().split(b"\n")
            for record in map(json.loads, lines):
                key, text = record["id"], record["text"]
                if record["label"]:
                    rows.add_machine(key, text, domain, _GENERATORS[model], n, PARAPHRASE)
                else:
                    humans[key] = text, domain
        for key, (text, domain) in humans.items():
            rows.add_human(key, text, domain)
        return rows.dataset(
            f"All {len(rows.machine)} machine texts are a model's paraphrase of a human text."
        )
