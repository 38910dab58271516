"""How much of a text's meaning a rewrite keeps."""

__lazy_modules__ = ["sentencepiece", "torch"]

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
from numpy.typing import NDArray

from ..errors import ModelUnavailableError, first_line
from ..plugins import Files, Model, versioned
from ..runtime import Runtime


def _cosine(a: NDArray[Any], b: NDArray[Any]) -> float:
    norms = float(np.linalg.norm(a) * np.linalg.norm(b))
    return float(a @ b) / norms if norms else 0.0


@versioned("embedding", 1)
class Embedding:
    """The cosine of mean-pooled sentence embeddings, over the whole text."""

    model: Model
    threshold: float
    window: int = 256

    def compare(self, pairs: Sequence[tuple[str, str]], rt: Runtime) -> list[float]:
        vectors = rt.embed(self.model, [text for pair in pairs for text in pair], self.window)
        arrays = [vector.double().numpy() for vector in vectors]
        return [_cosine(a, b) for a, b in zip(arrays[::2], arrays[1::2], strict=True)]


@versioned("psp", 1)
class PSP:
    """P-SP (Wieting et al., 2022): the cosine of averaged SentencePiece embeddings.

    `weights` is a folder or a hub repository with the authors' two files.
    """

    weights: Files
    threshold: float = 0.76

    def compare(self, pairs: Sequence[tuple[str, str]], rt: Runtime) -> list[float]:
        files = (rt.hub.file(self.weights, n) for n in ("paranmt.model", "model.para.lc.100.pt"))
        if self not in rt.scratch:
            rt.scratch[self] = _load_psp(*files)
        pieces, vocabulary, vectors = rt.scratch[self]

        def embed(text: str) -> NDArray[Any]:
            split = pieces.encode(text.lower(), out_type=str)
            rows = [vocabulary[piece] for piece in split if piece in vocabulary]
            return np.asarray(vectors[rows].sum(0), dtype=np.float64)

        return [_cosine(embed(a), embed(b)) for a, b in pairs]


def _load_psp(tokenizer: Path, checkpoint: Path) -> tuple[Any, dict[str, int], NDArray[Any]]:
    try:
        pieces = sentencepiece.SentencePieceProcessor(model_file=str(tokenizer))
        # The checkpoint is a pickle. Only tensors, plain data and its options may come out of it.
        with torch.serialization.safe_globals([argparse.Namespace]):
            saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        return pieces, dict(saved["vocab"]), saved["state_dict"]["embedding.weight"].numpy()
    except Exception as error:
        raise ModelUnavailableError(
            f"P-SP cannot be loaded from {checkpoint.parent} ({first_line(error)}); "
            "it needs paranmt.model and model.para.lc.100.pt"
        ) from error
