"""The one image type: voxels and their place in the patient."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from leftatrium.imaging.grid import Grid, Window


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array, indexed [k, j, i] as in Slicer and SimpleITK, on its grid."""

    voxels: np.ndarray
    grid: Grid

    def __post_init__(self) -> None:
        if self.voxels.shape != self.grid.shape:
            raise ValueError(f"voxels of shape {self.voxels.shape} on a grid of {self.grid.shape}")

    @classmethod
    def from_ijk(cls, voxels_kji: np.ndarray, ijk_to_lps: np.ndarray) -> Volume:
        return cls(voxels_kji, Grid.from_ijk(voxels_kji.shape, ijk_to_lps))

    def with_voxels(self, voxels: np.ndarray) -> Volume:
        return Volume(voxels, self.grid)

    def crop(self, window: Window) -> Volume:
        return Volume(self.voxels[window], self.grid.crop(window))

    def reorder(self, order: tuple[int, ...], flips: tuple[bool, ...]) -> Volume:
        """The same anatomy with its axes transposed, then flipped. No voxel is copied."""
        voxels = self.voxels.transpose(order)
        matrix = self.grid.index_to_lps[:, [*order, 3]]
        for axis in np.flatnonzero(flips).tolist():
            voxels = np.flip(voxels, axis)
            matrix[:, 3] += matrix[:, axis] * (voxels.shape[axis] - 1)
            matrix[:, axis] *= -1
        return Volume(voxels, Grid(voxels.shape, matrix))

    def canonical(self) -> Volume:
        """The axis order nearest to axial slices, so that storage order cannot change a result."""
        cosines = (self.grid.index_to_lps[:3, :3] / self.grid.spacing_mm)[::-1]
        order = max(
            itertools.permutations(range(3)), key=lambda axes: np.abs(cosines[:, axes]).trace()
        )
        return self.reorder(order, tuple(np.diag(cosines[:, order]) < 0))

    def placed_on(self, grid: Grid) -> Volume:
        """On another window of the same lattice: cropped to it, and padded with zeros."""
        offset = grid.index_from(self.grid)[:3, 3].round().astype(int)
        starts = np.clip(offset, 0, grid.shape)
        stops = np.clip(offset + self.grid.shape, starts, grid.shape)
        voxels = np.zeros(grid.shape, self.voxels.dtype)
        if (stops > starts).all():
            own = tuple(map(slice, starts - offset, stops - offset))
            voxels[tuple(map(slice, starts, stops))] = self.voxels[own]
        return Volume(voxels, grid)
