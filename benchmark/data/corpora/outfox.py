"""OUTFOX (Koike et al., 2024): students' essays, their twins, and Dipper's rewrites."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...runtime import Runtime
from ..dataset import Dataset
from .pins import Files, unpickled
from .rows import DIPPER, Rows

_GENERATOR = "gpt-3.5-turbo"


@dataclass(frozen=True)
class Outfox:
    splits: Sequence[Literal["test", "valid"]] = ("test", "valid")
    evasive: bool = True  # Whether to add the essays that were written to evade a detector.

    def load(self, data_dir: Path, rt: Runtime) -> Dataset:
        def read(name: str) -> list[str]:
            return list(unpickled(Files("outfox", data_dir).path(f"{name}.pkl")))

        rows, notes = Rows("outfox"), []
        for split in dict.fromkeys(self.splits):
            for i, text in enumerate(read(f"common/{split}/{split}_humans")):
                rows.add_human(f"{split}{i}", text, "essays")
            dipper = read("dipper/chatgpt/test_attacks") if split == "test" else []
            for i, text in enumerate(read(f"chatgpt/{split}/{split}_lms")):
                rewrites = {DIPPER: dipper[i]} if dipper else {}
                rows.add_machine(f"{split}{i}", text, "essays", _GENERATOR, rewrites=rewrites)
        if self.evasive and "test" in self.splits:
            for i, text in enumerate(essays := read("chatgpt/test/test_outfox_attacks")):
                rows.add_machine(f"test{i}", text, "essays", _GENERATOR, 1, "written to evade")
            notes.append(
                f"{len(essays)} of the machine texts are OUTFOX's own attack. They are new essays, "
                "written to evade a detector, so they count as texts and not as rewrites."
            )
        return rows.dataset(*notes)
