"""An encoder fine-tuned on human and machine text (Fang et al., 2025, Appendix F)."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ..benchmark.plugins import Model, versioned
from ..benchmark.runtime import Runtime, Training
from .classifier import Classifier


@dataclass(frozen=True)
class Tuned(Classifier):
    def save(self, folder: Path) -> str:
        """Write an ordinary transformers checkpoint, and return the overrides that run it."""
        from ..benchmark.config.compose import quoted  # The GPU check does without Hydra.

        shutil.copytree(
            self.model, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("table.json")
        )
        settings = f"model={quoted(str(folder))}", f"machine_index={self.machine_index}"
        return shlex.join(["detector=classifier", *(f"detector.classifier.{s}" for s in settings)])


@versioned("finetuned", 1)
class FineTuned:
    """With `train_attack=copa`, half of the machine texts are rewrites, as in the paper."""

    model: Model
    training: Training
    machine_index: Literal[0, 1] = 0
    max_tokens: int = 512

    def fit(self, human: Sequence[str], machine: Sequence[str], rt: Runtime) -> Tuned:
        index = self.machine_index
        labels = [1 - index] * len(human) + [index] * len(machine)
        training = replace(
            self.training, names=("human", "machine") if index else ("machine", "human")
        )
        folder = rt.fine_tune(self.model, [*human, *machine], labels, training)
        return Tuned(str(folder), index, self.max_tokens)
