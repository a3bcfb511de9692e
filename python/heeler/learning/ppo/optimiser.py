"""Muon (Jordan et al. 2024) for the hidden matrices, and Adam for the rest.

Torch's own Muon always works in bfloat16, which is very slow on a CPU without it.
"""

from typing import cast

import torch
from torch import Tensor

from heeler.learning.checkpoints import Tensors, moments_of, restore_moments
from heeler.learning.crew import Crew
from heeler.learning.ppo.network import ActorCritic

MOMENTUM = 0.9
# Gives an orthogonalised step about the size of one of Adam's.
STEP_SCALE = 0.2


class Optimiser:
    def __init__(self, network: ActorCritic, dtype: torch.dtype, crew: Crew) -> None:
        heads = [network.head.weight, network.critic.weight]
        self._weights = list(network.parameters())
        self._matrices = [
            w for w in self._weights if w.ndim == 2 and not any(w is h for h in heads)
        ]
        self._rest = [w for w in self._weights if not any(w is m for m in self._matrices)]
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        self._adam = torch.optim.Adam(self._rest, fused=True)
        self._dtype, self._crew = dtype, crew

    def step(self, gradient: Tensor, rate: float) -> None:
        """`gradient` is that of all weights in a row. It is cut to a length of 1."""
        parts = (gradient / gradient.norm().clamp(min=1)).split([w.numel() for w in self._weights])
        for weight, part in zip(self._weights, parts, strict=True):
            weight.grad = part.view_as(weight)
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()

        @torch.no_grad()
        def move(index: int) -> None:
            matrix, momentum = self._matrices[index], self._momenta[index]
            slope = cast(Tensor, matrix.grad)
            ahead = slope.lerp(momentum.lerp_(slope, 1 - MOMENTUM), MOMENTUM)
            size = rate * STEP_SCALE * max(matrix.shape) ** 0.5
            matrix.sub_(_orthogonalised(ahead, self._dtype), alpha=size)

        self._crew.map(move, range(len(self._matrices)))

    def tensors(self) -> Tensors:
        tensors = {f"momentum/{i}": momentum for i, momentum in enumerate(self._momenta)}
        return tensors | moments_of(self._adam, "adam")

    def restore(self, tensors: Tensors) -> None:
        for index, momentum in enumerate(self._momenta):
            momentum.copy_(tensors[f"momentum/{index}"])
        restore_moments(self._adam, "adam", tensors)


def _orthogonalised(matrix: Tensor, dtype: torch.dtype) -> Tensor:
    """Newton-Schulz steps, which bring every singular value near 1 and leave zero columns zero."""
    tall = len(matrix) > matrix.shape[1]
    wide: Tensor = ((matrix.T if tall else matrix) / (matrix.norm() + 1e-12)).to(dtype)
    for _ in range(5):
        gram = wide @ wide.T
        wide = wide.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    return wide.T if tall else wide
