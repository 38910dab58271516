"""detectbench: how much of a detector's true-positive rate survives when machine text is rewritten.

The public names are imported on first use, so that the command line starts quickly.
"""

lazy from .api.cache import clear_cache, list_cache
lazy from .api.leaderboard import build_leaderboard, export, freeze, score_raid, submit, validate
lazy from .api.methods import build_dataset, check, train
lazy from .api.results import Results, load
lazy from .api.runs import plan, run
lazy from .benchmark.config.catalogue import entries as list_methods
lazy from .benchmark.errors import UserError
lazy from .benchmark.plugins import (
    Attack,
    Detector,
    LocalWriter,
    Model,
    Rewrite,
    Unscorable,
    Writer,
)
lazy from .benchmark.runtime import Chat, Pass, Request, Runtime, Sampling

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
    "clear_cache",
    "export",
    "freeze",
    "list_cache",
    "list_methods",
    "load",
    "plan",
    "run",
    "score_raid",
    "submit",
    "train",
    "validate",
]
