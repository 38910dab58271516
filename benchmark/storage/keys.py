"""The form in which a method is described, for cache keys and for results.

A description is a dictionary. A built-in class has `id` and `version` in it, and a user's code has
`class`. Each setting is under its name with a dot in front. What is under a name in angle brackets
belongs to cache keys alone, and no result holds it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, dataclass_transform

from .hashes import digest
from .privacy import without_paths, without_secret

SOURCE = "<source>"  # The hash of a user's code.
BASES = "<bases>"  # The ids and versions of the built-in classes that a user's class extends.
INPUTS = "<inputs>"  # Hashes of the other files and models that it depends on.
VOLATILE = "<volatile>"  # A table with this anywhere in its key is not kept on disk.
DEFINED_IN = "defined_in"  # The setting under which a result has a user's `FILE.py:NAME`.
ORIGIN = "defined_at"  # That of its folder, if not the current one, or else of its module.
VERSIONS: dict[type, dict[str, Any]] = {}


@dataclass_transform(frozen_default=True)
def versioned[T](id: str, version: int) -> Callable[[type[T]], type[T]]:
    """Make a built-in class a frozen dataclass that keys and results know by id and version.

    Raise the version when its output changes; tests/test_golden.py fails until you do. Any other
    edit keeps users' cached work and cells. A subclass inherits neither the id nor the version.
    """

    def declare(cls: type[T]) -> type[T]:
        VERSIONS[cls] = {"id": id, "version": version}
        return dataclass(frozen=True)(cls)

    return declare


def added[T](default: T) -> T:
    """A field that a released class has gained. At the value that does what the class did before,
    it is left out of descriptions, so users' cached work and cells are still found.
    """
    return field(default=default, metadata={added: True})


def flat(described: Any, prefix: str = "") -> dict[str, Any]:
    """A description as results show it: under dotted names, and without secrets."""
    if isinstance(described, list) and any(isinstance(item, dict) for item in described):
        described = {str(i): item for i, item in enumerate(described)}
    if not isinstance(described, dict):
        return {prefix: without_secret(prefix, described)}
    settings: dict[str, Any] = {}
    for key, item in described.items():
        if key not in (SOURCE, BASES, INPUTS, VOLATILE):
            settings |= flat(item, f"{prefix}.{key.lstrip('.')}".lstrip("."))
    return settings


def mark(settings: Mapping[str, Any]) -> str:
    """A hash of flat settings, by which a detector is known as the one that an attack queried."""
    return digest(without_paths(settings))[:16]
