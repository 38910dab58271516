"""AGT-2025: answers to HC3's questions by people, GPT-4.5 and DeepSeek R1."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...runtime import Runtime
from .. import records
from ..dataset import Dataset
from .pins import Files
from .rows import Rows

_GENERATORS = {"GPT4.5": "gpt-4.5", "DeepSeek R1": "deepseek-r1"}


@dataclass(frozen=True)
class Agt:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        def read(name: str) -> Iterator[tuple[int, Mapping[str, Any]]]:
            table = records.read(Files("agt", data_dir).path(name), lambda row: "answer" in row)
            return enumerate(record for _, record in table if record["answer"])

        rows = Rows("agt")
        for i, record in read("hc3_en_human_sample.csv"):  # A few questions have two answers.
            rows.add_human(record["id"], record["answer"], "answers", i)
        for i, record in read("AGT2025_fromHC3_english_GPT4.5&DSR1.xlsx"):
            generator = _GENERATORS[record["model"]]
            rows.add_machine(record["id"] or f"row{i}", record["answer"], "answers", generator, i)
        return rows.dataset(
            "Most of AGT's human answers have spaces before their punctuation, and its machine "
            "answers have curly quotes. Both give the class away."
        )
