"""The fast paths' plain twins: the papers' formulas, one text at a time, on stock transformers.

They are the oracle of the tests and the baseline of the benchmarks. They share no code with the
product, and are handed its random numbers where a method draws any.
"""

from dataclasses import dataclass
from typing import Any

import torch
import transformers as hf


@dataclass
class Plain:
    model: Any
    tokenizer: Any

    @classmethod
    def load(cls, folder, kind="AutoModelForCausalLM", device="cpu"):
        model = getattr(hf, kind).from_pretrained(folder, dtype=torch.float32, use_kernels=False)
        model.to(device)
        return cls(model.eval().requires_grad_(False), hf.AutoTokenizer.from_pretrained(folder))

    def ids(self, text, **options):
        return self.tokenizer(text, return_tensors="pt", **options).input_ids.to(self.model.device)
