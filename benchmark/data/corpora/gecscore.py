"""GECScore (Wu et al., 2024): news and stories, with twins by three models."""

from dataclasses import dataclass
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import Rows

_GENERATORS = {
    "GPT-4o": "gpt-4o",
    "Claude-3.5-Sonnet": "claude-3.5-sonnet",
    "Llama-3-70B-T": "llama-3-70b",
}


@dataclass(frozen=True)
class GecScore:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("gecscore", data_dir), Rows("gecscore")
        for corpus, domain, models in ("xsum", "news", 3), ("writing", "stories", 2):
            for n, model in enumerate([*_GENERATORS][:models]):
                texts = [r["text"] for r in files.json(f"{corpus}.{model}.normal.test_data.json")]
                for i, (human, twin) in enumerate(zip(texts[::2], texts[1::2], strict=True)):
                    if not n:  # Each of a domain's files has the same human texts.
                        rows.add_human(f"{corpus}{i}", human, domain)
                    rows.add_machine(f"{corpus}{i}", twin, domain, _GENERATORS[model], n)
        return rows.dataset(
            "GECScore's texts lost their line breaks, and the sentences that this glued together "
            "give the class away.",
            "Some of Claude's texts ask for instructions, in place of a story.",
        )
