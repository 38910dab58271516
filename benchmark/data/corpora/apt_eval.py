"""APT-Eval (Saha and Feizi, 2025): human texts that a model has barely polished."""

from dataclasses import dataclass
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import POLISHED, Rows

LOWER_CASE = "APT-Eval's texts from before polishing have lost most of their capital letters."
_DOMAINS = {
    "blog": "blogs",
    "email_content": "emails",
    "game_review": "reviews",
    "news": "news",
    "paper_abstract": "abstracts",
    "speech": "speeches",
}


@dataclass(frozen=True)
class AptEval:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("apt_eval", data_dir), Rows("apt_eval")
        for n, model in enumerate(("gpt", "deepseek")):
            for record in files.json(f"polished_texts_extreme_minor_{model}.json"):
                key, domain = record["id"], _DOMAINS[record["domain"]]
                if not n:  # Both files have the same human texts.
                    rows.add_human(key, record["original"], domain)
                rows.add_machine(key, record["polished"], domain, record["model"], n, POLISHED)
        return rows.dataset(
            "Every machine text is a human text that a model has barely polished.", LOWER_CASE
        )
