"""Writing files, so that a crash, a full disk or a mistaken name loses nothing."""

import errno
import os
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import UserError


def write_atomic(path: Path, data: bytes) -> None:
    """Write a file so that a reader, or a crash, sees all of it or none of it."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with temporary.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        remedy = "make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "make it writable"
        raise UserError(
            f"cannot write {path} ({error.strerror}); {remedy} or choose another folder, "
            "and run again to resume"
        ) from error


def _names(value: Any, path: Path) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(
            _names(v, path) for v in (value.values() if isinstance(value, Mapping) else value)
        )
    with suppress(OSError, ValueError, RuntimeError):
        return isinstance(value, str | Path) and path.samefile(Path(value).expanduser())
    return False


def output(name: str | Path, ours: Callable[[bytes], object], *inputs: Any) -> Path:
    """The path of a file that a command may write: a new one, or its own earlier output.

    `ours` tells that output by its content, and may raise on any other. `inputs` are the paths
    that the command reads, or configs that hold them.
    """
    path = Path(name).expanduser()
    if not os.path.lexists(path):
        return path
    if _names(inputs, path):
        raise UserError(f"{name} is also an input of this command; choose another name")
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        if path.is_file() and (not (data := path.read_bytes()) or ours(data)):
            return path
    raise UserError(
        f"{name} exists, and is not as this command wrote it; choose another name, or move it away"
    )


def writable(folder: Path, key: str) -> None:
    """Raise `UserError` now if results could not be saved in `folder` later."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"{key}={folder} is not a folder that can be written to; choose another")
