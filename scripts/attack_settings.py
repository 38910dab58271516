"""The comparison by which the settings of `attack=surprisal` were chosen. It reads no test text.

    python scripts/attack_settings.py [OVERRIDE ...]

The texts are the first sentences, to about 75 words, of a sample of `standard_dev`.
"""

import sys
from itertools import accumulate

import detectbench
from detectbench.benchmark.config import compose
from detectbench.benchmark.config.inputs import UserInputs
from detectbench.benchmark.pipeline.prepare import assemble
from detectbench.benchmark.text import sentence_spans

WORDS, DOCUMENTS, ATTACKED = 75, 60, 20
PARAPHRASER = "HuggingFaceTB/SmolLM2-1.7B-Instruct@31b70e2e869a7173562077fd711b654946d38674"
SETTINGS = (
    ("lam=0.5",),
    ("lam=0.25",),
    ("lam=0", "sampling.temperature=1.3"),
)


def opening(text):
    spans = sentence_spans(text)
    counts = accumulate(len(text[start:end].split()) for start, end in spans)
    return text[
        : next((end for (_, end), n in zip(spans, counts, strict=True) if n >= WORDS), None)
    ]


def main(*overrides):
    (config,) = compose.jobs(["dataset=standard_dev", f"limit={DOCUMENTS}", *overrides])
    (dev,) = assemble(config, UserInputs(), ["dataset"]).datasets.values()
    data = {
        "original": [opening(row.text) for row in dev.human],
        "sampled": [opening(row.text) for row in dev.machine],
    }
    cells = []
    for settings in SETTINGS:
        cells += detectbench.run(
            "attack=surprisal",
            "detector=[binoculars,fast_detectgpt,roberta]",
            f"attack_limit={ATTACKED}",
            f"models.paraphraser={PARAPHRASER}",
            *(f"attack.surprisal.{setting}" for setting in settings),
            *overrides,
            data=data,
        ).cells
        print(detectbench.Results(cells).table(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
