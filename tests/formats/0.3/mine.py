from dataclasses import dataclass

from detectbench import Model
from detectbench.detectors.logrank import LogRank


def size(texts):
    return [len(text) for text in texts]


def shout(texts):
    return [text.replace(".", "!") for text in texts]


@dataclass(frozen=True)
class Halved(LogRank):
    model: Model = "tiny/gpt2@0000000000000000000000000000000000000000"

    def statistic(self, s):
        return super().statistic(s) / 2
