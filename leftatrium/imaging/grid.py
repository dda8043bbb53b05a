"""Where voxels lie in the patient."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Window = tuple[slice, ...]

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
# Files and Slicer count (i, j, k); their arrays are indexed [k, j, i].
_REVERSE_AXES = np.eye(4)[[2, 1, 0, 3]]


@dataclass(frozen=True, eq=False)
class Grid:
    """An array's shape, and the 4x4 matrix from its indices to voxel centres in LPS mm."""

    shape: tuple[int, ...]
    index_to_lps: np.ndarray

    @classmethod
    def from_ijk(cls, shape_kji: tuple[int, ...], ijk_to_lps: np.ndarray) -> Grid:
        return cls(tuple(int(size) for size in shape_kji), ijk_to_lps @ _REVERSE_AXES)

    @classmethod
    def upright(cls, centre_lps_mm: ArrayLike, shape: ArrayLike, spacing_mm: ArrayLike) -> Grid:
        """A stack of axial slices: the array's axes run to superior, posterior and left."""
        sizes = np.asarray(shape, dtype=int)
        matrix = np.eye(4)
        matrix[:3, :3] = np.diag(np.broadcast_to(spacing_mm, 3))[::-1]
        matrix[:3, 3] = np.asarray(centre_lps_mm) - matrix[:3, :3] @ ((sizes - 1) / 2)
        return cls(tuple(sizes.tolist()), matrix)

    @classmethod
    def covering(
        cls, bounds_lps_mm: np.ndarray, spacing_mm: float, multiple: ArrayLike = 1
    ) -> Grid:
        """The smallest upright grid, in whole multiples of voxels, that holds two corners."""
        low, high = bounds_lps_mm
        blocks = np.ceil((high - low)[::-1] / spacing_mm / np.asarray(multiple) - 1e-3)
        return cls.upright((low + high) / 2, np.maximum(blocks, 1) * multiple, spacing_mm)

    @property
    def ijk_to_lps(self) -> np.ndarray:
        return self.index_to_lps @ _REVERSE_AXES

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.index_to_lps[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        # The product of the spacings is too large under gantry tilt.
        return abs(float(np.linalg.det(self.index_to_lps[:3, :3]))) / 1000

    @property
    def is_sheared(self) -> bool:
        directions = self.index_to_lps[:3, :3] / self.spacing_mm
        return not np.allclose(directions.T @ directions, np.eye(3), atol=1e-4)

    @property
    def centre_lps_mm(self) -> np.ndarray:
        return self.to_lps((np.array(self.shape) - 1) / 2)

    @property
    def corners_lps_mm(self) -> np.ndarray:
        """The eight outer corners, half a voxel beyond the outermost centres."""
        return self.to_lps(list(itertools.product(*[(-0.5, size - 0.5) for size in self.shape])))

    @property
    def bounds_lps_mm(self) -> np.ndarray:
        return bounds_of(self.corners_lps_mm)

    def to_lps(self, indices: ArrayLike) -> np.ndarray:
        return transform_points(self.index_to_lps, indices)

    def to_index(self, points_lps_mm: ArrayLike) -> np.ndarray:
        return transform_points(np.linalg.inv(self.index_to_lps), points_lps_mm)

    def index_from(self, other: Grid) -> np.ndarray:
        """The 4x4 matrix from the other grid's indices to this one's."""
        return np.linalg.solve(self.index_to_lps, other.index_to_lps)

    def contains(self, points_lps_mm: ArrayLike, tolerance_mm: float = 0.0) -> np.ndarray:
        half = np.array(self.shape) / 2
        offsets = np.abs(self.to_index(points_lps_mm) + 0.5 - half)
        return np.asarray(np.all(offsets <= half + tolerance_mm / self.spacing_mm, axis=-1))

    def matches(self, other: Grid) -> bool:
        return self.shape == other.shape and np.allclose(
            self.corners_lps_mm, other.corners_lps_mm, rtol=0, atol=0.01 * self.spacing_mm.min()
        )

    def window_round(self, other: Grid, margin: ArrayLike = 0) -> Window:
        """The part of this grid that the other overlaps, widened by a margin in voxels."""
        low, high = bounds_of(self.to_index(other.corners_lps_mm))
        starts = np.clip(np.floor(low + 1e-3) - np.asarray(margin), 0, self.shape).astype(int)
        stops = np.clip(np.ceil(high - 1e-3) + 1 + margin, 0, self.shape).astype(int)
        return tuple(map(slice, starts.tolist(), stops.tolist()))

    def crop(self, window: Window) -> Grid:
        """The grid of a window, which may reach beyond this one."""
        matrix = self.index_to_lps.copy()
        matrix[:3, 3] = self.to_lps([part.start for part in window])
        return Grid(tuple(part.stop - part.start for part in window), matrix)

    def moved(self, lps_to_lps: np.ndarray) -> Grid:
        return Grid(self.shape, lps_to_lps @ self.index_to_lps)

    def shrink(self, factors: ArrayLike) -> Grid:
        """The grid whose voxels are blocks of this one's. Voxels left over are dropped."""
        steps = np.asarray(factors)
        matrix = self.index_to_lps @ np.diag([*steps, 1.0])
        matrix[:3, 3] = self.to_lps((steps - 1) / 2)
        return Grid(tuple((self.shape // steps).astype(int).tolist()), matrix)


def transform_points(matrix: np.ndarray, points: ArrayLike) -> np.ndarray:
    return np.asarray(points, dtype=float) @ matrix[:3, :3].T + matrix[:3, 3]


def unit(vector: ArrayLike) -> np.ndarray:
    return np.asarray(vector) / np.linalg.norm(vector, axis=-1, keepdims=True)


def bounds_of(points: np.ndarray) -> np.ndarray:
    """The lowest and the highest corner of the box round some points."""
    return np.stack([points.min(axis=0), points.max(axis=0)])


def widen(bounds: np.ndarray, margin_mm: float) -> np.ndarray:
    return bounds + np.array([[-margin_mm], [margin_mm]])
