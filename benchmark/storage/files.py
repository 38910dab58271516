"""Writing files, so that a crash or a full disk loses nothing."""

import errno
import os
import uuid
from pathlib import Path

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


def writable(folder: Path, key: str) -> None:
    """Raise `UserError` now if results could not be saved in `folder` later."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise UserError(f"{key}={folder} is not a folder that can be written to; choose another")
