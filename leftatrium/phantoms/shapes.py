"""The simulator's one primitive: chains of overlapping balls, as rows of (x, y, z, radius)."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from scipy.interpolate import PchipInterpolator

from leftatrium.imaging.grid import Grid

_LATTICE_MM = 2.0


def tube(knots: ArrayLike) -> np.ndarray:
    """Balls along a smooth curve through the knots, close enough to make a smooth wall."""
    rows = np.asarray(knots, dtype=float)
    along = np.r_[0, np.linalg.norm(np.diff(rows[:, :3], axis=0), axis=1).cumsum()]
    step = 0.8 * np.sqrt(rows[:, 3].min())
    return PchipInterpolator(along, rows)(np.linspace(0, along[-1], int(along[-1] / step) + 2))


def clearance(balls: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
    """The gap from each ball to the nearest obstacle; negative where they overlap."""
    centres = np.linalg.norm(balls[:, None, :3] - obstacles[:, :3], axis=-1)
    return (centres - obstacles[:, 3]).min(axis=1) - balls[:, 3]


def distance_to(balls: np.ndarray, grid: Grid, reach_mm: float) -> np.ndarray:
    """Signed distance to the balls' surface on an upright grid, capped at `reach_mm`."""
    distance = np.full(grid.shape, reach_mm, np.float32)
    spacing = grid.spacing_mm
    centres = grid.to_index(balls[:, :3])
    spans = (balls[:, 3:] + reach_mm) / spacing
    starts = np.clip(np.ceil(centres - spans), 0, grid.shape).astype(int)
    stops = np.clip(np.ceil(centres + spans), 0, grid.shape).astype(int)
    for ball in np.flatnonzero((stops > starts).all(axis=1)):
        z, y, x = (
            (((np.arange(start, stop) - centre) * step) ** 2).astype(np.float32)
            for start, stop, centre, step in zip(
                starts[ball], stops[ball], centres[ball], spacing, strict=True
            )
        )
        part = distance[tuple(map(slice, starts[ball], stops[ball]))]
        to_centre = np.sqrt(z[:, None, None] + (y[:, None] + x))
        np.minimum(part, to_centre - float(balls[ball, 3]), out=part)
    return distance


class Lattice:
    """Large, smooth organs are drawn on a coarse grid, then interpolated onto the scan's."""

    def __init__(self, fine: Grid) -> None:
        shape = np.ceil(fine.spacing_mm * fine.shape / _LATTICE_MM) + 6
        self.grid = Grid.upright(fine.centre_lps_mm, shape, _LATTICE_MM)
        mapping = self.grid.index_from(fine)
        self._weights = []
        for axis, size in enumerate(fine.shape):
            positions = np.arange(size) * mapping[axis, axis] + mapping[axis, 3]
            gaps = np.abs(np.arange(self.grid.shape[axis])[:, None] - positions)
            self._weights.append(np.maximum(1 - gaps, 0).astype(np.float32))

    def distance_to(
        self, balls: np.ndarray, rounding_mm: float, reach_mm: float = 10
    ) -> np.ndarray:
        distance = distance_to(balls, self.grid, reach_mm)
        return ndimage.gaussian_filter(distance, rounding_mm / _LATTICE_MM, truncate=2.5)

    def refine(self, values: np.ndarray) -> np.ndarray:
        for weights in self._weights:
            values = np.tensordot(values, weights, axes=(0, 0))
        return values
