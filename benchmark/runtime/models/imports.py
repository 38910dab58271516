"""Imports transformers' models without what they bring for GPUs, compilers and clusters.

That is over half of their import time. All of it can still be imported later, as a plugin may.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from . import hardware

_COMPILER = "torch._dynamo"
_IMPORTERS = "transformers.", "torch.nn.attention.flex_attention"
_PARALLEL = [f"transformers.distributed.{kind}_parallel" for kind in ("expert", "tensor")]
_DEFERRED = (
    "accelerate",
    "scipy",
    "torch.distributed.",
    "torch.fx.experimental.symbolic_shapes",
    _COMPILER,
    *_PARALLEL,
)


def _unmarked(function: Any = None, *_: Any, **__: Any) -> Any:
    return function or _unmarked


class _Hints(ModuleType):
    """The compiler's decorators, which only advise it. Any other use imports the real one."""

    allow_in_graph = assume_constant_result = disable = staticmethod(_unmarked)

    def __getattr__(self, name: str) -> Any:
        if name == "__file__":  # `inspect` asks every module for this.
            raise AttributeError(name)
        self.withdraw()
        return getattr(import_module(_COMPILER), name)

    def withdraw(self) -> None:
        if sys.modules.get(_COMPILER) is self:
            del sys.modules[_COMPILER], vars(sys.modules["torch"])["_dynamo"]


@contextmanager
def without_compiler() -> Iterator[None]:
    """Inside, marking a function for torch's compiler does not import that compiler."""
    hints = _Hints(_COMPILER)
    if _COMPILER not in sys.modules and not hardware.may_have_gpu():
        sys.modules[_COMPILER] = vars(import_module("torch"))["_dynamo"] = hints
    try:
        yield
    finally:
        hints.withdraw()


@contextmanager
def _deferring() -> Iterator[None]:
    """Inside, the `_IMPORTERS` import the `_DEFERRED` libraries lazily."""
    if sys.version_info < (3, 15):
        yield
        return
    mode, before = sys.get_lazy_imports(), sys.get_lazy_imports_filter()
    sys.set_lazy_imports_filter(
        lambda importer, name, _: (
            f"{importer}".startswith(_IMPORTERS) and name.startswith(_DEFERRED)
        )
    )
    sys.set_lazy_imports("all")
    try:
        yield
    finally:
        sys.set_lazy_imports(mode)
        sys.set_lazy_imports_filter(before)


def _only_if_imported(is_dtensor: Callable[[object], bool]) -> Callable[[object], bool]:
    """Nothing can be an instance of a class that was never imported."""
    return lambda value: "torch.distributed.tensor" in sys.modules and is_dtensor(value)


def _by_folder(scan: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """transformers scans all its models twice, as it names their folder in two ways."""
    return lambda path: scan(Path(path).parent if Path(path).name == "__init__.py" else path)


def _wrap(module: str, name: str, change: Callable[[Any], Any]) -> None:
    with suppress(ModuleNotFoundError, KeyError):  # Then loading is only slower.
        names = vars(import_module(f"transformers.{module}"))
        names[name] = change(names[name])


def _import_lightly() -> None:
    sys.modules["triton"] = None  # type: ignore[assignment]  # It would slow the exit by seconds.
    try:
        with _deferring(), without_compiler():
            _wrap("utils.import_utils", "create_import_structure_from_path", _by_folder)
            _wrap("distributed.utils", "is_dtensor", _only_if_imported)
            for module in "modeling_utils", "masking_utils", "generation.utils":
                import_module(f"transformers.{module}")
    finally:
        del sys.modules["triton"]


def _import() -> Any:
    """Where a GPU may be used, or a plugin has come first, nothing is left out."""
    # Some layers fetch compiled code from the hub even under `use_kernels=False`.
    os.environ["USE_HUB_KERNELS"] = "NO"
    collecting = gc.isenabled()
    gc.disable()  # Imports make many objects and no garbage.
    try:
        import_module("torch")
        first = not {"triton", "transformers.modeling_utils"} & sys.modules.keys()
        if first and not hardware.may_have_gpu():
            _import_lightly()
            if gc.get_freeze_count():  # The program, as the command line does, asks for this.
                gc.freeze()
        import_module("transformers.modeling_utils")
    finally:
        if collecting:
            gc.enable()
    return import_module("transformers")


transformers = _import()
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
