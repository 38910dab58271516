"""Runs models for plugins. Importing it does not import torch."""

from .core import Runtime, Step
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
    "Step",
    "TokenStats",
    "Training",
]
