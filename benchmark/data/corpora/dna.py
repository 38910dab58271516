"""DNA-DetectLLM (Zhu et al., 2025): Claude 3.7 Sonnet and Gemini 2.0 Flash, with Dipper."""

from dataclasses import dataclass
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import DIPPER, Rows

LICENCE = "DNA-DetectLLM's texts are for academic research only."
STAND_INS = (
    "DNA-DetectLLM's machine texts are not the clean originals, which are not in its repository. "
    "The copies from its deletion attack stand in for them, with about 0.6% of the words gone."
)
_GENERATORS = {"Claude": "claude-3.7-sonnet", "Gemini": "gemini-2.0-flash"}
_BLOCKS, _BLOCK = ("news", "stories", "abstracts"), 400


def human_texts(data_dir: Path) -> dict[str, list[str]]:
    return {
        domain: Files("dna", data_dir).json(f"Collected data/{name}_human.json")["human_text"]
        for domain, name in (("news", "xsum"), ("abstracts", "arxiv"))
    }


@dataclass(frozen=True)
class Dna:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("dna", data_dir), Rows("dna")
        for domain, texts in human_texts(data_dir).items():
            for i, text in enumerate(texts):
                rows.add_human(f"{domain}{i}", text, domain)
        for n, (model, generator) in enumerate(_GENERATORS.items()):
            texts, dipper = (
                files.json(f"Text_attack/{model}_machine_test_{attack}.json")["machine_text"]
                for attack in ("delete", "dipper")
            )
            for i, (text, new) in enumerate(zip(texts, dipper, strict=True)):
                domain = _BLOCKS[i // _BLOCK]
                key = f"{domain}{i % _BLOCK}"
                rows.add_machine(key, text, domain, generator, n, rewrites={DIPPER: new})
        return rows.dataset(
            STAND_INS,
            "Its stories are all by machines, and some of its news texts are a model's refusal.",
            LICENCE,
        )
