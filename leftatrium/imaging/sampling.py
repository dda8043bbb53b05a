"""Resampling in torch, on whichever device holds the values."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from leftatrium.imaging.grid import Grid, Window
from leftatrium.imaging.masks import occupied_window
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume

_SLAB_VOXELS = 1 << 22
_MOST_SORTED, _SORTED_UNDER_MASK = 50_000, 12_000


@dataclass(frozen=True, eq=False)
class Field:
    """Values shaped [channel, *grid.shape], on a device."""

    values: Tensor
    grid: Grid

    def sample(
        self, target: Grid, warp_mm: Tensor | None = None, padding: str = "border"
    ) -> Tensor:
        """Linear interpolation at the target's voxels, each shifted by `warp_mm` (LPS) if given."""
        lines = None if warp_mm is not None else self._parallel_lines(target)
        if lines is None:
            return self.sample_at(self.positions(target, warp_mm), padding)
        order, positions = lines
        values = self.values.permute(0, *(order + 1).tolist())
        matrices: list[Tensor | None] = []
        for at, size in zip(positions, values.shape[1:], strict=True):
            at = at.clamp(0, size - 1) if padding == "border" else at
            gaps = (at[:, None] - torch.arange(size, device=at.device)).abs()
            matrices.append((1 - gaps).clamp(min=0))
        return filter_axes(values, matrices)

    def covers(self, target: Grid) -> Tensor:
        """Which of the target's voxels lie inside this field."""
        lines = self._parallel_lines(target)
        if lines is None:
            return within(self.positions(target))
        slices, rows, columns = (
            (at >= -0.5) & (at <= self.grid.shape[axis] - 0.5)
            for axis, at in zip(*lines, strict=True)
        )
        return slices[:, None, None] & (rows[:, None] & columns)

    def _parallel_lines(self, target: Grid) -> tuple[np.ndarray, list[Tensor]] | None:
        """If each of the target's axes runs along one of ours: which, and where its voxels lie.

        Interpolation is then three matrix products, which is many times faster.
        """
        matrix = self.grid.index_from(target)
        drifts = np.abs(matrix[:3, :3]) * target.shape
        order = np.abs(matrix[:3, :3]).argmax(axis=0)
        drifts[order, range(3)] = 0
        if len(set(order)) < 3 or drifts.max() > 1e-3:
            return None
        return order, [
            to_tensor(np.arange(size) * matrix[own, axis] + matrix[own, 3], self.values.device)
            for axis, (own, size) in enumerate(zip(order, target.shape, strict=True))
        ]

    def sample_at(self, positions: Tensor, padding: str = "border") -> Tensor:
        return functional.grid_sample(
            self.values[None], positions[None], padding_mode=padding, align_corners=False
        )[0]

    def positions(self, target: Grid, warp_mm: Tensor | None = None) -> Tensor:
        """The target's voxels as `grid_sample` wants them: -1 to 1 across this field."""
        device = self.values.device
        sizes = np.array(self.grid.shape)
        index_to_unit = np.column_stack([np.diag(2 / sizes), 1 / sizes - 1])[::-1]
        matrix = to_tensor(index_to_unit @ self.grid.index_from(target), device)
        slices, rows, columns = (
            torch.arange(size, device=device)[:, None] * matrix[:, axis]
            for axis, size in enumerate(target.shape)
        )
        positions = slices[:, None, None] + (rows[:, None] + columns + matrix[:, 3])
        if warp_mm is not None:
            lps_to_unit = index_to_unit @ np.linalg.inv(self.grid.index_to_lps)
            positions += warp_mm @ to_tensor(lps_to_unit[:, :3].T, device)
        return positions


def within(positions: Tensor) -> Tensor:
    """Which of a field's `positions` fall inside it."""
    reach = positions.abs()
    return torch.maximum(torch.maximum(reach[..., 0], reach[..., 1]), reach[..., 2]) <= 1


def upload(volume: Volume, target: Grid, device: torch.device | str = "cpu") -> Field:
    """The part of a volume that a target grid needs, block-averaged so that it does not alias."""
    volume = volume.canonical()
    factors = np.maximum(np.floor(target.spacing_mm.min() / volume.grid.spacing_mm + 0.25), 1)
    volume = volume.crop(volume.grid.window_round(target, margin=factors))
    factors = np.minimum(factors, volume.grid.shape).astype(int)
    grid = volume.grid.shrink(factors)
    # In slabs, so that a large scan is never held whole as float32.
    thickness = factors[0] * max(1, _SLAB_VOXELS // (factors[0] * volume.voxels[0].size))
    slabs = [
        _block_mean(to_tensor(volume.voxels[start : start + thickness], device), factors.tolist())
        for start in range(0, grid.shape[0] * factors[0], thickness)
    ]
    # One NaN would spread through a whole matrix product.
    return Field(torch.cat(slabs)[None].nan_to_num_(0, 0, 0), grid)


def view_of(scan: Volume, grid: Grid, device: torch.device) -> tuple[Tensor, Tensor]:
    """A scan on a network's grid, and which voxels of that were scanned."""
    source = upload(scan, grid, device)
    return source.sample(grid)[0], source.covers(grid)


def _block_mean(values: Tensor, factors: list[int]) -> Tensor:
    for axis, factor in enumerate(factors):
        if factor > 1:
            blocks = values.unfold(axis, factor, factor).unbind(-1)
            values = sum(blocks[1:], blocks[0]) / factor
    return values


def gaussian_matrix(size: int, sigma: float, device: torch.device) -> Tensor:
    """Weights exp(-d²/2σ²) between all pairs of `size` samples."""
    steps = torch.arange(size, device=device, dtype=torch.float32)
    exponent = -0.5 * ((steps[:, None] - steps) / max(sigma, 1e-3)) ** 2
    # The far tail is cut: denormal numbers make a CPU many times slower.
    return exponent.exp().masked_fill(exponent < -10, 0)


def filter_axes(values: Tensor, matrices: list[Tensor | None]) -> Tensor:
    """Multiply each of the last axes by its matrix: a separable filter at BLAS speed."""
    for axis, matrix in enumerate(matrices, values.ndim - len(matrices)):
        if matrix is None:
            continue
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        if after:
            values = matrix @ values.reshape(before.numel(), values.shape[axis], -1)
            values = values.view(*before, -1, *after)
        else:
            values = values @ matrix.T
    return values


def blur(values: Tensor, sigmas: list[float]) -> Tensor:
    """Gaussian mean over the last three axes. Widths are in voxels, and 0 skips an axis."""
    kernels = [
        gaussian_matrix(size, sigma, values.device) if sigma > 0 else None
        for size, sigma in zip(values.shape[-3:], sigmas, strict=True)
    ]
    return filter_axes(values, [k if k is None else k / k.sum(1, keepdim=True) for k in kernels])


def quantiles(values: Tensor, shares: list[float], where: Tensor | None = None) -> Tensor:
    """Quantiles of evenly spread values, from all of them or from those under a mask."""
    values = values.flatten()
    if where is None:
        spread = values[:: len(values) // _MOST_SORTED + 1]
    else:
        # Indexing by the mask would make Python wait for a GPU to count it.
        ranks = where.flatten().cumsum(0, dtype=torch.int32)
        steps = torch.arange(_SORTED_UNDER_MASK, device=values.device)
        wanted = (steps * ranks[-1] // _SORTED_UNDER_MASK).int()
        spread = values[torch.searchsorted(ranks[:-1], wanted, right=True)]
    ordered = spread.sort().values
    return torch.stack([ordered[round(share * (len(ordered) - 1))] for share in shares])


def download(field: Field, target: Grid) -> tuple[Window, np.ndarray]:
    """The window of a scan's grid that a field overlaps, and the field there: 0 beyond its edge."""
    window = target.window_round(field.grid)
    grid = target.crop(window)
    values = np.empty((len(field.values), *grid.shape), np.float32)
    thickness = max(1, _SLAB_VOXELS // max(1, grid.shape[1] * grid.shape[2]))
    for start in range(0, grid.shape[0], thickness):
        slab = slice(start, min(start + thickness, grid.shape[0]))
        part = grid.crop((slab, slice(0, grid.shape[1]), slice(0, grid.shape[2])))
        values[:, slab] = to_array(field.sample(part, padding="zeros"))
    return window, values


def keep_part(field: Field, part: np.ndarray) -> Field:
    """The field cropped to a mask on its grid, and set to 0 more than a voxel away from it."""
    window = occupied_window(part)
    assert window is not None
    window = field.grid.window_round(field.grid.crop(window), margin=1)
    near = ndimage.maximum_filter(part[window], size=3)
    values = field.values[(slice(None), *window)] * to_tensor(near, field.values.device)
    return Field(values, field.grid.crop(window))
