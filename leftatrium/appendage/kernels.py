"""The CRF's two Gaussian kernels as fast filters on [channel, z, y, x].

Both are normalised symmetrically, as in Krähenbühl and Koltun's dense CRF: the weight of a pair
is divided by the square root of each voxel's total weight.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from leftatrium.imaging.sampling import filter_axes, gaussian_matrix

_CELLS_PER_SIGMA = 1.6


class SmoothnessKernel:
    """exp(-|xi - xj|² / 2σ²), exactly: it separates by axis, and so does its normalisation."""

    def __init__(self, like: Tensor, sigmas: np.ndarray) -> None:
        self._matrices: list[Tensor | None] = []
        for size, sigma in zip(like.shape, sigmas.tolist(), strict=True):
            matrix = gaussian_matrix(size, sigma, like.device)
            scale = matrix.sum(dim=1).rsqrt()
            self._matrices.append(matrix * scale.outer(scale))

    def __call__(self, values: Tensor) -> Tensor:
        return filter_axes(values, self._matrices)


class AppearanceKernel:
    """exp(-|xi - xj|² / 2σ² - |Ii - Ij|² / 2σI²), on a bilateral grid.

    Each voxel falls in one cell of space, and is shared between two levels of intensity.
    """

    def __init__(self, intensity: Tensor, sigmas: np.ndarray, intensity_sigma: float) -> None:
        device = intensity.device
        levels = ((intensity - intensity.min()) / intensity_sigma).flatten()
        lower = levels.floor()
        level_count = int(lower.max()) + 2
        self._matrices: list[Tensor | None] = []
        self._shape: list[int] = []
        cell = torch.zeros((), dtype=torch.long, device=device)
        for size, sigma in zip(intensity.shape, sigmas.tolist(), strict=True):
            side = max(1, round(sigma / _CELLS_PER_SIGMA))
            count = math.ceil(size / side)
            cell = cell[..., None] * count + torch.arange(size, device=device) // side
            # Rounding to cells, in and out, already does part of the blurring.
            remaining = math.sqrt(sigma**2 - (side**2 - 1) / 6) / side
            self._matrices.append(gaussian_matrix(count, remaining, device))
            self._shape.append(count)
        # Sharing between levels does a third of it.
        self._matrices.append(gaussian_matrix(level_count, math.sqrt(2 / 3), device))
        self._shape.append(level_count)
        self._slots = cell.flatten() * level_count + lower.long()
        self._upper = levels - lower
        self._lower = 1 - self._upper
        scale = self._filter(torch.ones_like(levels)).rsqrt_()
        self._upper *= scale
        self._lower *= scale

    def __call__(self, values: Tensor) -> Tensor:
        return torch.stack([self._filter(part.flatten()) for part in values]).view(values.shape)

    def _filter(self, values: Tensor) -> Tensor:
        grid = values.new_zeros(math.prod(self._shape))
        grid.scatter_add_(0, self._slots, values * self._lower)
        grid[1:].scatter_add_(0, self._slots, values * self._upper)
        grid = filter_axes(grid.view(self._shape), self._matrices).flatten()
        below, above = grid.index_select(0, self._slots), grid[1:].index_select(0, self._slots)
        return below.mul_(self._lower).addcmul_(above, self._upper)
