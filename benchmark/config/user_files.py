"""Loads a detector or an attack from a user's `FILE.py:NAME`."""

import sys
from contextlib import suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source, module_from_spec
from pathlib import Path
from types import ModuleType

from ..errors import UserError
from ..runtime import source
from ..runtime.identity import remember_file
from ..storage.hashes import digest
from .build import Method, adapt

_latest: dict[Path, str] = {}  # The module that each file was last loaded as.


def _load(path: Path) -> tuple[ModuleType, str]:
    """The file's module, as it and its imports are now, and the hash of their code."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import its neighbours.
    invalidate_caches()
    files = source.files(_latest.get(path, "detectbench_plugin"), path)
    neighbours = {f: m for f, m in files.items() if f != path}
    state = digest([str(path), path.read_bytes().hex(), source.code(files)])
    name = _latest[path] = f"detectbench_plugin_{state}"
    if source.outdated(neighbours):
        for loaded in name, *neighbours.values():
            sys.modules.pop(loaded, None)
        source.outdated(neighbours)  # They will now be read afresh.
    for file in neighbours:  # Python's bytecode cache can miss a quick edit.
        with suppress(OSError):
            if file.stat().st_mtime > (compiled := Path(cache_from_source(file))).stat().st_mtime:
                compiled.unlink()
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(path))  # Tracebacks ask it for the lines.
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, loader))
        module.__file__ = str(path)
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name], source.code(source.files(name, path))


def from_file(spec: str, group: str) -> Method:
    """`FILE.py:NAME`, under the name NAME."""
    file, _, name = spec.rpartition(":")
    path = Path(file).expanduser().resolve()
    if not file or not name.isidentifier():
        raise UserError(
            f"--{group} takes FILE.py:NAME, not {spec}; for a built-in, write {group}={spec}"
        )
    if not path.is_file():
        raise UserError(f"there is no file {file}; check the path after --{group}")
    module, code = _load(path)
    if not hasattr(module, name):
        raise UserError(f"{file} defines no {name}; check the name after the colon")
    plugin = adapt(thing := getattr(module, name), group)
    if getattr(thing, "__module__", None) != module.__name__:
        remember_file(plugin, code)
    return Method(
        name,
        plugin,
        {"file": f"{path.name}:{name}"},
        "" if path.parent == Path.cwd() else str(Path(file).parent),
    )
