"""The CRF's two Gaussian kernels as fast filters on [z, y, x].

Both are normalised symmetrically, as in Krähenbühl and Koltun's dense CRF: the weight of a pair
is divided by the square root of each voxel's total weight. They reuse their buffers, since
fresh memory costs more than the arithmetic.
"""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from leftatrium.imaging.sampling import gaussian_matrix

_CELLS_PER_SIGMA = 1.6
_BLOCK_ROWS = 16


class _SeparableFilter:
    """One square matrix for each axis. On a CPU the zeros beside their bands are skipped."""

    def __init__(self, matrices: list[Tensor]) -> None:
        self._shape = [len(matrix) for matrix in matrices]
        self._blocks = [_blocks_of(matrix) for matrix in matrices]
        self._buffers = matrices[0].new_empty(2, math.prod(self._shape))

    def __call__(self, values: Tensor) -> Tensor:
        """The result holds until the next call."""
        # Each pass filters the last axis and puts it first, so all passes restore the order.
        for number, (size, blocks) in enumerate(
            zip(self._shape[::-1], self._blocks[::-1], strict=True)
        ):
            lines, values = values.view(-1, size), self._buffers[number % 2].view(size, -1)
            for rows, band, weights in blocks:
                torch.mm(weights, lines[:, band].T, out=values[rows])
        return values.view(self._shape)


def _blocks_of(matrix: Tensor) -> list[tuple[slice, slice, Tensor]]:
    if matrix.is_cuda:
        return [(slice(None), slice(None), matrix)]
    reach, blocks = int(matrix[0].count_nonzero()) - 1, []
    for start in range(0, len(matrix), _BLOCK_ROWS):
        rows = slice(start, start + _BLOCK_ROWS)
        band = slice(max(0, start - reach), rows.stop + reach)
        blocks.append((rows, band, matrix[rows, band].contiguous()))
    return blocks


class SmoothnessKernel:
    """exp(-|xi - xj|² / 2σ²), exactly: it separates by axis, and so does its normalisation."""

    def __init__(self, like: Tensor, sigmas: np.ndarray) -> None:
        matrices = []
        for size, sigma in zip(like.shape, sigmas.tolist(), strict=True):
            matrix = gaussian_matrix(size, sigma, like.device)
            scale = matrix.sum(dim=1).rsqrt()
            matrices.append(matrix * scale.outer(scale))
        self._filter = _SeparableFilter(matrices)

    def __call__(self, values: Tensor) -> Tensor:
        """The result holds until the next call."""
        return self._filter(values)


class AppearanceKernel:
    """exp(-|xi - xj|² / 2σ² - |Ii - Ij|² / 2σI²), on a bilateral grid.

    Each voxel falls in one cell of space, and is shared between two levels of intensity.
    """

    def __init__(self, intensity: Tensor, sigmas: np.ndarray, intensity_sigma: float) -> None:
        device, self._depth = intensity.device, len(intensity)
        sides = [max(1, round(sigma / _CELLS_PER_SIGMA)) for sigma in sigmas.tolist()]
        counts = [math.ceil(size / side) for size, side in zip(intensity.shape, sides, strict=True)]
        # Whole layers of cells, each a row of its own, so that torch spreads them over threads.
        levels = functional.pad(intensity - intensity.min(), [0] * 5 + [-self._depth % sides[0]])
        slots = levels.div_(intensity_sigma).long()
        level_count = int(levels.max()) + 2
        # Rounding to cells, in and out, does part of the blurring; sharing between levels a third.
        matrices = [
            gaussian_matrix(count, math.sqrt(sigma**2 - (side**2 - 1) / 6) / side, device)
            for count, side, sigma in zip(counts, sides, sigmas.tolist(), strict=True)
        ]
        self._filter = _SeparableFilter(
            [*matrices, gaussian_matrix(level_count, (2 / 3) ** 0.5, device)]
        )
        self._grid = levels.new_empty(counts[0], counts[1] * counts[2] * level_count)
        rows, columns = (
            torch.arange(size, device=device) // side
            for size, side in zip(intensity.shape[1:], sides[1:], strict=True)
        )
        self._slots = slots.add_((rows[:, None] * counts[2] + columns) * level_count).view(
            counts[0], -1
        )
        self._scratch = torch.zeros_like(levels)
        upper = levels[: self._depth].frac_()
        self._shares = 1 - upper, upper
        totals = torch.zeros_like(upper)
        self.add_to(totals, totals.new_ones(()), 1.0)
        totals.rsqrt_()
        for share in self._shares:
            share *= totals

    def add_to(self, total: Tensor, values: Tensor, weight: float) -> None:
        own, layers = self._scratch[: self._depth], self._scratch.view(len(self._slots), -1)
        self._grid.zero_()
        self._scratch[self._depth :] = 0
        for level, share in enumerate(self._shares):
            torch.mul(values, share, out=own)
            self._grid[:, level:].scatter_add_(1, self._slots, layers)
        blurred = self._filter(self._grid).view(self._grid.shape)
        for level, share in enumerate(self._shares):
            torch.gather(blurred[:, level:], 1, self._slots, out=layers)
            total.addcmul_(own, share, value=weight)
