"""Loads a detector or an attack from a user's `FILE.py:NAME`."""

import sys
from contextlib import suppress
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import cache_from_source, module_from_spec
from pathlib import Path
from types import ModuleType

from .. import crashes
from ..errors import UserError
from ..runtime import source
from ..runtime.identity import remember_file
from ..storage.hashes import digest
from .build import Method, adapt

_latest: dict[Path, str] = {}  # The module that each file was last loaded as.
_set_aside: dict[Path, dict[str, ModuleType]] = {}  # By plugin folder, while another is active.


def _home(module: object) -> Path | None:
    """The folder on `sys.path` from which a top-level module or package was imported."""
    place = next(iter(getattr(module, "__path__", ())), None) or getattr(module, "__file__", None)
    return Path(place).parent if place else None


def activate(folder: Path) -> None:
    """Let imports find this folder's modules, and not their namesakes beside another plugin."""
    others = [place for place in sys.path if Path(place) in _set_aside and Path(place) != folder]
    if str(folder) in sys.path and not others:
        _set_aside.setdefault(folder, {})
        return
    for name in {path.name.removesuffix(".py") for path in folder.iterdir()}:
        if (home := _home(sys.modules.get(name))) in _set_aside and home != folder:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                _set_aside[home][loaded] = sys.modules.pop(loaded)
    sys.modules.update(_set_aside.get(folder, {}))
    _set_aside[folder] = {}
    if others and str(folder) in sys.path[sys.path.index(others[0]) :]:
        sys.path.remove(str(folder))
    if str(folder) not in sys.path:  # After the libraries, so that it cannot break one.
        sys.path.insert(sys.path.index(others[0]) if others else len(sys.path), str(folder))


def _load(path: Path) -> tuple[ModuleType, str]:
    """The file's module, as it and its imports are now, and the hash of their code."""
    invalidate_caches()
    activate(path.parent)
    files = source.files(_latest.get(path, "detectbench_plugin"), path)
    for name in {name for file in files for name in source.imported(file)} - {"detectbench"}:
        places = path.parent / f"{name}.py", path.parent / name / "__init__.py"
        if (own := [*filter(Path.is_file, places)]) and files.keys().isdisjoint(own):
            raise UserError(
                f"{own[0]} has the name of another module, which Python imports in its place; "
                "rename it"
            )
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
            with crashes.blaming(f"importing {path}"):
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException as error:
            del sys.modules[name]
            if isinstance(error, SystemExit):
                raise UserError(
                    f"{path} exits when it is imported; put that under a __main__ check"
                ) from None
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
    origin = "" if path.parent == Path.cwd() else str(Path(file).parent)
    return Method(name, plugin, {"file": f"{path.name}:{name}"}, origin, path.parent)
