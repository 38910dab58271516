"""detectbench: how much of a detector's true-positive rate survives when machine text is rewritten.

The public names are imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.leaderboard import build_leaderboard, export, freeze, score_raid, submit, validate
    from .api.runs import Results, build_dataset, check, load, plan, run, train
    from .benchmark.config.catalogue import entries as list_methods
    from .benchmark.errors import UserError
    from .benchmark.plugins import Attack, Detector, LocalWriter, Model, Rewrite, Unscorable, Writer
    from .benchmark.runtime import Chat, Pass, Request, Runtime, Sampling

__all__ = [
    "Attack",
    "Chat",
    "Detector",
    "LocalWriter",
    "Model",
    "Pass",
    "Request",
    "Results",
    "Rewrite",
    "Runtime",
    "Sampling",
    "Unscorable",
    "UserError",
    "Writer",
    "build_dataset",
    "build_leaderboard",
    "check",
    "export",
    "freeze",
    "list_methods",
    "load",
    "plan",
    "run",
    "score_raid",
    "submit",
    "train",
    "validate",
]


_MODULES = ".benchmark.errors", ".benchmark.plugins", ".benchmark.runtime", ".api", ".sharing"


def __getattr__(name: str) -> Any:
    if name == "list_methods":
        return import_module(".benchmark.catalogue", __name__).entries
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(module, __name__), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
