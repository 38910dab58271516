"""Which device to use, and how much memory it has. torch is imported only to look for a GPU."""

__lazy_modules__ = ["psutil", "torch"]

import ctypes
import re
import runpy
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import psutil
import torch

from ...errors import UserError

DTYPES = {"float32": 4, "bfloat16": 2, "float16": 2}


def cpu_has_bfloat16() -> bool:
    """Whether it has AVX-512 BF16, as all those with AMX do. NumPy knows, and imports quickly."""
    return bool(import_module("numpy._core._multiarray_umath").__cpu_features__.get("AVX512BF16"))


@cache
def may_have_gpu() -> bool:
    """Whether torch was built for a GPU whose driver may be here. Importing it takes seconds."""
    spec = find_spec("torch")
    assert spec is not None
    built = runpy.run_path(str(Path(str(spec.origin)).with_name("version.py")))
    if not built["cuda"]:
        return bool(built["hip"])
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def pick_device(device: str) -> str:
    """`cpu`, `cuda` or `cuda:N`."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise UserError(f"device={device} is unknown; use auto, cpu, cuda or cuda:N")
    if device == "cpu" or (device == "auto" and not may_have_gpu()):
        return "cpu"
    count = torch.cuda.device_count()
    if device == "auto":
        return "cuda" if count else "cpu"
    if int(device.partition(":")[2] or 0) >= count:
        raise UserError(f"device={device}, but torch sees {count} GPUs; use device=auto")
    return device


def device_of(worker: int, device: str) -> str:
    """The device of one of a machine's processes: the GPUs are dealt out in turn."""
    if (device := pick_device(device)) != "cuda":
        return device
    return f"cuda:{worker % torch.cuda.device_count()}"


def total_memory(device: str) -> int:
    """Bytes that the weights may take: all the GPUs' for `cuda`."""
    if device == "cpu":
        return int(psutil.virtual_memory().total)
    gpus = range(torch.cuda.device_count()) if device == "cuda" else [torch.device(device).index]
    return sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)


def free_memory(device: str) -> int:
    if device == "cpu":
        return int(psutil.virtual_memory().available)
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)
