"""ImBD (Chen et al., 2024): news that GPT-4o continued or polished."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import POLISHED, WRITTEN, Rows

_KINDS = {"generation": WRITTEN, "polish": POLISHED}


@dataclass(frozen=True)
class Imbd:
    tasks: Sequence[Literal["generation", "polish"]] = ("generation", "polish")

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        rows = Rows("imbd")
        for n, task in enumerate(dict.fromkeys(self.tasks)):
            lists = Files("imbd", data_dir).json(f"{task}/gpt-4o/xsum_{task}_gpt-4o.raw_data.json")
            for i, text in enumerate(lists["rewritten"]):
                if not n:  # Both files have the same human texts.
                    rows.add_human(i, lists["original"][i], "news")
                rows.add_machine(i, text, "news", "gpt-4o", task[0], _KINDS[task])
        polished = "150 of the machine texts are human texts that GPT-4o polished."
        return rows.dataset(polished) if "polish" in self.tasks else rows.dataset()
