"""Which files of a model's folder hold its weights, and what their headers say. No torch."""

import json
import math
from pathlib import Path
from typing import Any

from ...errors import ModelUnavailableError, first_line
from .hardware import DTYPES

SAFE, PICKLED = "model.safetensors", "pytorch_model.bin"
INDEX = ".index.json"  # After either name, it lists the shards, which may have any names.
_MOST_HEADER = 100_000_000  # The format's own limit.


def _damaged(file: Path, error: Exception) -> ModelUnavailableError:
    return ModelUnavailableError(f"{file} is damaged ({first_line(error)}); download it again")


def shards(index: Path) -> list[str]:
    try:
        return sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise _damaged(index, error) from error


def weight_files(folder: Path) -> list[Path]:
    """The files that transformers will read. Copies of the weights in other formats are not."""
    for single in SAFE, PICKLED:
        if (folder / single).is_file():
            return [folder / single]
        if (index := folder / (single + INDEX)).is_file():
            return [folder / shard for shard in shards(index)]
    return []


def is_pickle(file: Path) -> bool:
    return file.suffix != ".safetensors"


def header(file: Path) -> dict[str, Any]:
    """The `dtype` and `shape` of each tensor in a safetensors file, by name."""
    try:
        with file.open("rb") as stream:
            if (length := int.from_bytes(stream.read(8), "little")) > _MOST_HEADER:
                raise ValueError("it has no safetensors header")
            entries: dict[str, Any] = json.loads(stream.read(length))
    except (OSError, ValueError) as error:
        raise _damaged(file, error) from error
    entries.pop("__metadata__", None)
    return entries


def parameters(folder: Path) -> int:
    """How many numbers the weights are, once loaded."""
    count = 0
    for file in weight_files(folder):
        if is_pickle(file):
            count += file.stat().st_size // _saved_width(folder / "config.json")
            continue
        for name, tensor in header(file).items():
            mxfp4 = tensor["dtype"] == "U8" and name.endswith("blocks")  # Two numbers in a byte.
            count += math.prod(tensor["shape"]) * (2 if mxfp4 else 1)
    return count


def _saved_width(file: Path) -> int:
    try:
        config = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise _damaged(file, error) from error
    return DTYPES.get(config.get("dtype") or config.get("torch_dtype"), 4)
