"""Survives a method that ends the whole process, as a fault in a compiled library does.

The command runs in a child process, which notes in shared memory what it is working on. If the
child dies, its parent starts another that leaves that method out. The cache has the work so far.
"""

import faulthandler
import json
import mmap
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
lazy import ctypes

_VARIABLE = "DETECTBENCH_CRASHED"  # The processes of a split run inherit it.
STOPS = signal.SIGINT, signal.SIGTERM
_PR_SET_PDEATHSIG = 1
_SIZE = 512
_note = mmap.mmap(-1, _SIZE)
_watched: set[int] = set()  # It has the parent, in a process that `supervise` made.


def known() -> dict[str, str]:
    """What has crashed this command so far, and how."""
    return dict(json.loads(os.environ.get(_VARIABLE, "{}")))


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """If the process ends inside this block, `what` is named as the cause."""
    before, _note[:] = _note[:], what.encode(errors="replace")[:_SIZE].ljust(_SIZE, b"\0")
    try:
        yield
    finally:
        _note[:] = before


@contextmanager
def traced() -> Iterator[None]:
    """A crash inside prints the functions that were running, if no parent is there to name it."""
    needed = not (_watched or faulthandler.is_enabled())
    if needed:
        faulthandler.enable(2, all_threads=False, c_stack=False)
    try:
        yield
    finally:
        if needed:
            faulthandler.disable()


def stop_once() -> Callable[..., None]:
    """A signal handler that interrupts. A stop may come both directly and through the parent."""
    last = -1.0

    def handler(*_: object) -> None:
        nonlocal last
        if time.monotonic() - last > 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    return handler


def supervise() -> None:
    """On Linux, return in a child process. The parent waits for it, and exits as it does."""
    parent = os.getpid()
    while sys.platform == "linux":
        _note[:] = bytes(_SIZE)
        if not (child := os.fork()):
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
            if os.getppid() != parent:
                os._exit(1)
            _watched.add(parent)
            return
        before = {s: signal.signal(s, lambda sent, _: os.kill(child, sent)) for s in STOPS}
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        for sent, handler in before.items():
            signal.signal(sent, handler)
        what = _note[:].rstrip(b"\0").decode(errors="replace")
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        if not what or what in known() or not what.startswith(("attack ", "detector ")):
            if what or status < 0:
                print(f"error: {what or 'the command'} ended the process ({how})", file=sys.stderr)
            os._exit(128 - status if status < 0 else status or int(bool(what)))
        os.environ[_VARIABLE] = json.dumps(known() | {what: f"it ended the process ({how})"})
