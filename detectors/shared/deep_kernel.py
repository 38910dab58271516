"""R-Detect's deep kernel, trained for the power of a two-sample test (Liu et al., 2020)."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Embedded = tuple[Tensor, Tensor]  # (φ(h), h flattened)


def _distances(a: Tensor, b: Tensor) -> Tensor:
    return (a.square().sum(1)[:, None] + b.square().sum(1) - 2 * a @ b.T).clamp_min(0)


class DeepKernel(nn.Module):
    """k = [(1 - ε)·exp(-‖φ - φ′‖²/σ₀) + ε]·exp(-‖h - h′‖²/σ)"""

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.phi = nn.Sequential(
            nn.TransformerEncoderLayer(width, 4, 4 * width, activation="gelu", batch_first=True),
            nn.Linear(width, 512),
            nn.GELU(),
            nn.LayerNorm(512),
            nn.Dropout(0.2),
            nn.Flatten(),
            nn.Linear(512 * tokens, 300),
        )
        self.root_sigma0 = nn.Parameter(torch.tensor(math.sqrt(55)))
        self.root_sigma = nn.Parameter(torch.tensor(math.sqrt(2 * tokens * width * 30)))
        self.logit_epsilon = nn.Parameter(torch.tensor(math.log(1e-10)))

    def forward(self, a: Embedded, b: Embedded) -> Tensor:
        epsilon = self.logit_epsilon.sigmoid()
        deep = torch.exp(-_distances(a[0], b[0]) / self.root_sigma0.square())
        plain = torch.exp(-_distances(a[1], b[1]) / self.root_sigma.square())
        return ((1 - epsilon) * deep + epsilon) * plain

    @torch.no_grad()
    def embed(self, states: Tensor) -> Embedded:
        return torch.cat([self.phi(part) for part in states.split(64)]).double(), states.flatten(1)

    @torch.no_grad()
    def matrix(self, a: Embedded, b: Embedded) -> NDArray[np.float64]:
        return np.asarray(self(a, b).double().cpu())


def power(k: Tensor) -> Tensor:
    """MMD² over its standard deviation, for a kernel matrix whose halves are the two samples."""
    n = len(k) // 2
    h = k[:n, :n] + k[n:, n:] - k[:n, n:] - k[n:, :n]
    mmd = (h.sum() - h.trace()) / (n * (n - 1))
    variance = 4 * (h.mean(1).square().mean() - h.mean().square())
    return mmd / (variance.clamp_min(0) + 1e-8).sqrt()


def train(
    human: Tensor, machine: Tensor, steps: int, batch: int, rate: float, seed: int
) -> DeepKernel:
    with torch.random.fork_rng([human.device] if human.is_cuda else []):
        torch.manual_seed(seed)
        kernel = DeepKernel(*human.shape[1:]).to(human.device)
        optimiser = torch.optim.Adam(kernel.parameters(), rate, fused=True)
        size = min(batch, len(human), len(machine))
        for _ in range(steps):
            states = torch.cat(
                [part[torch.randperm(len(part))[:size]] for part in (human, machine)]
            )
            embedded = kernel.phi(states), states.flatten(1)
            optimiser.zero_grad()
            torch.autograd.backward(-power(kernel(embedded, embedded)))
            optimiser.step()
    optimiser.zero_grad()
    return kernel.eval()
