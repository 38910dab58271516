"""A hash of a user's own code: of a file, and of the user's other files that it imports."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType, ModuleType

from ..storage.hashes import digest

_LIBRARIES = {"site-packages", "dist-packages"}
_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef
_NO_CODE = digest(""), digest("pass")
# Each file's code when it was last looked at, and the spec of the module that then had it loaded.
_seen: dict[Path, tuple[str, object]] = {}


@cache
def _parse(text: bytes) -> tuple[str, list[str]]:
    """A hash of the code without its comments, docstrings and layout, and the names it imports."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):  # If it is ever imported, Python will say what is wrong.
        return digest(text.hex()), []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = "." * node.level + (f"{node.module}." if node.module else "")
            names += [start + alias.name for alias in node.names]
        elif isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body[0] = ast.Pass()
    return digest(ast.unparse(tree)), names


def _installed(path: Path) -> bool:
    return not _LIBRARIES.isdisjoint(path.parts) or path.is_relative_to(
        sysconfig.get_path("stdlib")
    )


def _held(module: str) -> Iterator[tuple[str, Path]]:
    """The user's modules behind a loaded module's globals, which `importlib` may have brought."""
    for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
        owner = (
            sys.modules.get(value.__module__) if isinstance(value, type | FunctionType) else value
        )
        if type(owner) is ModuleType and owner.__name__.partition(".")[0] != "detectbench":
            path = Path(vars(owner).get("__file__") or "")
            if path.suffix == ".py" and not _installed(path) and path.is_file():
                yield owner.__name__, path


def _locate(name: str, own: str) -> Iterator[tuple[str, Path]]:
    """The modules that importing a name runs, without running any. Libraries are left out."""
    module, *rest = name.split(".")
    if module == "detectbench" or not (spec := find_spec(module)):
        return
    files = [Path(spec.origin)] if spec.origin else []
    folders = [*map(Path, spec.submodule_search_locations or ())]
    installed = any(map(_installed, (*files, *folders)))
    for part in [*rest, ""] if module == own or not installed else ():
        yield from ((module, file) for file in files if file.suffix == ".py" and file.is_file())
        module, folders = f"{module}.{part}", [folder / part for folder in folders]
        files = [file for f in folders for file in (f / "__init__.py", Path(f"{f}.py"))]


def files(module: str, path: Path) -> dict[Path, str]:
    """The module's file and those that its import statements lead to, each with its module."""
    modules, queue = {path: module}, [path]
    for file in queue:
        package = modules[file] if file.stem == "__init__" else modules[file].rpartition(".")[0]
        places = list(_held(modules[file]))
        for name in _parse(file.read_bytes())[1]:
            with suppress(ImportError, ValueError):  # It names nothing that can be found.
                places += _locate(resolve_name(name, package), module.partition(".")[0])
        for other, place in places:
            if place not in modules:
                modules[place] = other
                queue.append(place)
    return modules


def imported(path: Path) -> set[str]:
    """The top-level names in a file's import statements."""
    return {name.partition(".")[0] for name in _parse(path.read_bytes())[1]} - {""}


def code(modules: dict[Path, str]) -> str:
    hashes = (_parse(path.read_bytes())[0] for path in modules)
    return digest(sorted(each for each in hashes if each not in _NO_CODE))[:16]


def outdated(modules: dict[Path, str]) -> bool:
    """Whether one of the files was edited since this process loaded it, as in a notebook."""
    edited = False
    for path, module in modules.items():
        now, spec = _parse(path.read_bytes())[0], getattr(sys.modules.get(module), "__spec__", None)
        before, loaded = _seen.get(path, (now, spec))
        if spec and before != now and (loaded is None or loaded is spec):
            edited = True
        else:
            _seen[path] = now, spec
    return edited
