"""Tells glibc's allocator what to keep. Its defaults waste both time and memory on tensors."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
WORKING = 96, 256  # What to `keep` while models run.
IDLE = 32, 64  # The most that glibc would come to keep by itself.
_tuning: list[bool] = []  # For each `tuned` block that is open, whether a model was loaded in it.


def keep(largest: int, spare: int) -> None:
    """Reuse freed blocks of up to `largest` MB, and return the rest, but for `spare` MB."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        libc.mallopt(_M_TRIM_THRESHOLD, spare << 20)
        for size in min(largest, 32), largest:  # Older versions refuse more than 32 MB.
            libc.mallopt(_M_MMAP_THRESHOLD, max(size << 20, 1 << 18))


@contextmanager
def tuned() -> Iterator[None]:
    """The allocator is the whole process's, so `loading` changes it only inside this block."""
    _tuning.append(False)
    try:
        yield
    finally:
        if _tuning.pop() and not _tuning:
            keep(*IDLE)


@contextmanager
def loading() -> Iterator[None]:
    """Inside, a freed tensor goes back to the system, so a converted weight leaves no hole.

    Afterwards it stays in the heap, so that each batch need not fault its pages in anew.
    """
    if _tuning:
        _tuning[0] = True
        keep(0, 0)
    try:
        yield
    finally:
        if _tuning:
            keep(*WORKING)
