"""Glimpse (Bao et al., 2025): news by Claude 3 and Gemini 1.5, and two other languages."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import Rows

_FILES = {
    "english": {
        "exp_main/data/xsum_claude-3-opus-20240229": "claude-3-opus",
        "exp_main/data/xsum_claude-3-sonnet-20240229": "claude-3-sonnet",
        "exp_main/data/xsum_gemini-1.5-pro": "gemini-1.5-pro",
    },
    "chinese": {"exp_langs/data/chinese_chatgpt": "gpt-3.5-turbo"},
    "indonesian": {"exp_langs/data/indonesian_chatgpt": "gpt-3.5-turbo"},
}


@dataclass(frozen=True)
class Glimpse:
    language: Literal["english", "chinese", "indonesian"] = "english"

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        rows, domain = Rows("glimpse"), "answers" if self.language == "chinese" else "news"
        for n, (name, generator) in enumerate(_FILES[self.language].items()):
            lists = Files("glimpse", data_dir).json(f"{name}.raw_data.json")
            for i, (human, twin) in enumerate(
                zip(lists["original"], lists["sampled"], strict=True)
            ):
                rows.add_human(f"{self.language}{i}", human, domain, n)
                rows.add_machine(f"{self.language}{i}", twin, domain, generator, n)
        repeated = (
            "Each of the 150 articles is there three times, cut to the length of each twin. They "
            "are the articles of `xsum`."
        )
        return rows.dataset(repeated) if self.language == "english" else rows.dataset()
