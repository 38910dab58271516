"""What no result holds, and what is taken out of one before it leaves the machine."""

import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from pathlib import PurePath
from typing import Any

from .hashes import digest

# The folders of a path inside an override's list, quotes or braces. A URL's `//` starts none.
_FOLDERS_INSIDE = re.compile(r"""(?<=[\[,'"=:])(?!//)(?:~|\.{0,2})/(?:[^/,'"\]}]+/)*""")
_SECRET_NAME = re.compile(r"(^|[._])(api_?key|key|token|secret|password|credentials?)$", re.I)
_IN_ADDRESS = re.compile(
    r"(?<=://)[^/\s'\"]*@|(?<=[?&])\w*(key|token|secret|sig\w*)=[^&\s'\"]*", re.I
)


def without_secret(name: str, value: Any) -> Any:
    """A setting's value, less what an address holds of a login, or hidden if its name says so."""
    if (
        not isinstance(value, str)
        or value.strip("'") in ("", "null")
        or value.strip("'").startswith("${")
    ):
        return value
    # The hash keeps apart two results that differ only in a key, such as a watermark's.
    return (
        f"hidden-{digest(value)[:6]}" if _SECRET_NAME.search(name) else _IN_ADDRESS.sub("", value)
    )


def safe_override(word: str) -> str:
    name, equals, value = word.partition("=")
    return f"{name}{equals}{without_secret(name, value)}"


def without_paths(value: Any) -> Any:
    """Plain data, or a record of it, in which each local path is cut down to its last part."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **without_paths(vars(value)))
    if isinstance(value, Mapping):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, str) and re.search(r"[/\\]", value):
        rooted = re.match(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]", value)
        if rooted or os.path.lexists(value):
            return PurePath(value).name
        return _FOLDERS_INSIDE.sub("", value)
    return value
