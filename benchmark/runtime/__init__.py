"""Runs models for plugins. Importing it does not import torch."""

from .core import Runtime
from .requests import (
    Chat,
    Completion,
    Pass,
    Reduction,
    Request,
    Sampling,
    Special,
    TokenStats,
    Training,
)

__all__ = [
    "Chat",
    "Completion",
    "Pass",
    "Reduction",
    "Request",
    "Runtime",
    "Sampling",
    "Special",
    "TokenStats",
    "Training",
]
