"""Linear interpolation without torch, for measurements and pictures."""

from __future__ import annotations

import numpy as np
import scipy

from leftatrium.imaging.grid import Grid
from leftatrium.imaging.volume import Volume


def resampled(volume: Volume, grid: Grid, beyond: str = "grid-constant") -> np.ndarray:
    """As float32. Beyond its edge a volume is 0, or with 'nearest' goes on as it ends."""
    window = volume.grid.window_round(grid, margin=1)
    if any(part.start == part.stop for part in window):
        return np.zeros(grid.shape, np.float32)
    part = volume.crop(window)
    values: np.ndarray = scipy.ndimage.affine_transform(
        part.voxels, part.grid.index_from(grid), 0, grid.shape, np.float32, 1, beyond
    )
    return values


def values_at(volume: Volume, points_lps_mm: np.ndarray) -> np.ndarray:
    """For points along the last axis. Beyond its edge a volume is 0."""
    indices = np.moveaxis(volume.grid.to_index(points_lps_mm), -1, 0)
    values: np.ndarray = scipy.ndimage.map_coordinates(volume.voxels, indices, np.float32, 1)
    return values
