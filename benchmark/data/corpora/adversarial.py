"""Adversarial Paraphrasing (Cheng et al., 2025): MAGE's texts, rewritten to evade RADAR."""

from dataclasses import dataclass
from pathlib import Path

lazy import pyarrow as pa

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import UNKNOWN, Rows

_KIND = "paraphrase of a machine text"


@dataclass(frozen=True)
class Adversarial:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("adversarial", data_dir), Rows("adversarial")
        for record in files.json("human_text_scores/data-mage_model-radar.json"):
            rows.add_human(f"mage{record['id']}", record["text"], "mixed")
        path = files.path("guided_generations_mage/adv/radar/data-00000-of-00001.arrow")
        for i, text in enumerate(pa.ipc.open_stream(path.read_bytes()).read_all()["text"]):
            if text.as_py():
                rows.add_machine(i, text.as_py(), "mixed", UNKNOWN, kind=_KIND)
        return rows.dataset(
            "Every machine text is already attacked: it was paraphrased under RADAR's guidance. "
            "The originals are not in these files, so no drop can be measured.",
            "Four of the 2,000 paraphrases are empty, and are left out.",
        )
