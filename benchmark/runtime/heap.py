"""Tells glibc's allocator what to keep. Its defaults waste both time and memory on tensors."""

from __future__ import annotations

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_MB = 1 << 20


@contextmanager
def loading() -> Iterator[None]:
    """Inside, a freed tensor goes back to the system, so a converted weight leaves no hole.

    Afterwards it stays in the heap, so that each batch need not fault its pages in anew.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _MB // 4)
    libc.malloc_trim(0)
    try:
        yield
    finally:
        libc.malloc_trim(0)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * _MB)
        for size in 32, 96:  # Older versions refuse more than 32 MB.
            libc.mallopt(_M_MMAP_THRESHOLD, size * _MB)
