"""Liang et al. (2023): essays by non-native writers and by students in the US."""

from dataclasses import dataclass
from pathlib import Path

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files
from .rows import POLISHED, Rows

_GROUPS = {
    "toefl": ("TOEFL_real_91", "non_native_essays"),
    "school": ("HewlettStudentEssay_real_88", "school_essays"),
    "college": ("CollegeEssay_real_70", "college_essays"),
    "cs224n": ("CS224N_real_145", "student_abstracts"),
}
PLACEHOLDERS = "In the school essays, names are replaced by placeholders such as @PERSON1."


@dataclass(frozen=True)
class Liang:
    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        files, rows = Files("liang", data_dir), Rows("liang")
        for key, (folder, domain) in _GROUPS.items():
            for i, record in enumerate(files.json(f"{folder}/data.json")):
                rows.add_human(f"{key}{i}", record["document"], domain)
        for i, record in enumerate(files.json("TOEFL_gpt4polished_91/data.json")):
            text = record["document"]
            rows.add_machine(f"toefl{i}", text, "non_native_essays", "gpt-4", kind=POLISHED)
        return rows.dataset(
            "The machine texts are the non-native writers' own essays, polished by GPT-4.",
            PLACEHOLDERS,
        )
