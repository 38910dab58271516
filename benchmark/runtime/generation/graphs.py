"""CUDA graphs, which spare a decode step the cost of launching its kernels one by one."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

import torch
from torch import Tensor

from ..models.loading import Loaded


@cache
def _stream() -> Any:
    """One stream for all captures: cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream()


class Graphs:
    """Graphs that share their memory, so an output lasts only until the next `run`."""

    def __init__(self) -> None:
        self._captured: dict[Hashable, tuple[Any, Tensor]] = {}

    def run(self, shape: Hashable, step: Callable[[], Tensor]) -> Tensor:
        """`step()`, captured once per shape. Its inputs must keep their addresses."""
        if shape not in self._captured:
            graph: Any = torch.cuda.CUDAGraph()
            pool = next((old.pool() for old, _ in self._captured.values()), None)
            _stream().wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(_stream()):
                if not self._captured:  # Libraries set themselves up on first use, outside a graph.
                    step()
                # This returns torch's spare memory first, which a capture can neither use nor free.
                with torch.cuda.graph(graph, pool, _stream(), capture_error_mode="thread_local"):
                    output = step()
            torch.cuda.current_stream().wait_stream(_stream())
            self._captured[shape] = graph, output
        graph, output = self._captured[shape]
        graph.replay()
        return output


def can_capture(model: Loaded, columns: int) -> bool:
    """Whether a step is plain attention on one GPU, with nothing that depends on the host."""
    config = model.config
    rope = getattr(config, "rope_parameters", None) or {}
    return (
        model.graphs
        and model.device == torch.device("cuda", 0)
        and not model.seq2seq
        and len(set(getattr(model.hf, "hf_device_map", {}).values())) <= 1
        and config._attn_implementation == "sdpa"
        and config.model_type in {"gpt2", "llama", "mistral", "qwen2", "qwen3"}
        and rope.get("rope_type", "default") not in {"dynamic", "longrope"}
        and (getattr(config, "sliding_window", None) or columns) >= columns
    )
