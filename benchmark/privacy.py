"""What is taken out of a result before it leaves the machine."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

# The folders of a path inside an override's list, quotes or braces. A URL's `//` starts none.
_FOLDERS_INSIDE = re.compile(r"""(?<=[\[,'"=:])(?!//)(?:~|\.{0,2})/(?:[^/,'"\]}]+/)*""")


def without_paths(value: Any) -> Any:
    """Plain data in which each local path is cut down to its last part."""
    if isinstance(value, Mapping):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(item) for item in value]
    if isinstance(value, str) and re.search(r"[/\\]", value):
        rooted = re.match(r"[/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\]", value)
        if rooted or os.path.lexists(value):
            return PurePath(value).name
        return _FOLDERS_INSIDE.sub("", value)
    return value
