"""Muon (Jordan et al. 2024) for the convolutions, and Adam for the rest.

torch's own Muon needs release 2.9, takes only matrices, and works in bfloat16 even on
processors without it.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from leftatrium.models.precision import has_bfloat16

_MOMENTUM = 0.9
_SMALLEST_SIDE = 16


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                if kernel.grad is None:
                    continue
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
                velocity = self.state[kernel]["velocity"]
                velocity.lerp_(kernel.grad, 1 - _MOMENTUM)
                update = kernel.grad.lerp(velocity, _MOMENTUM).flatten(1)
                update = orthogonalise(update.bfloat16() if has_bfloat16(kernel.device) else update)
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                # Scaled to the size of an Adam step, so that one learning rate serves both.
                size = 0.2 * max(update.shape) ** 0.5
                kernel.sub_(update.reshape(kernel.shape), alpha=group["lr"] * size)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


def optimisers_for(network: nn.Module) -> list[torch.optim.Optimizer]:
    kernels: list[Tensor] = []
    others: list[Tensor] = []
    for weights in network.parameters():
        is_hidden = weights.ndim > 2 and min(weights.shape[:2]) >= _SMALLEST_SIDE
        (kernels if is_hidden else others).append(weights)
    adam = torch.optim.Adam(others, betas=(0.9, 0.99))
    return [Muon(kernels, weight_decay=0.04), adam] if kernels else [adam]
