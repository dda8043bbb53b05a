"""Overlap and surface distance between two masks, in patient space."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from leftatrium.imaging.grid import Grid, Window, bounds_of
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.masks import solid
from leftatrium.imaging.volume import Volume
from leftatrium.measure.surface import Surface

DEFAULT_TOLERANCE_MM = 1.0
_NUDGE = np.array([0.0017, 0.0029, 0.0043])


@dataclass(frozen=True)
class Comparison:
    """A figure that does not exist, such as the distance to an empty mask, is None."""

    dice: float
    jaccard: float
    sensitivity: float | None
    specificity: float | None
    hd_mm: float | None
    hd95_mm: float | None
    assd_mm: float | None
    surface_dice: float
    tolerance_mm: float
    volume_ml: float
    reference_volume_ml: float
    components: int
    reference_components: int

    def as_dict(self) -> dict[str, float | None]:
        return dataclasses.asdict(self)


@dataclass(frozen=True, eq=False)
class SurfaceDistances:
    """From each element of the mask's surface to the reference's, and back."""

    surface: Surface
    reference_surface: Surface
    forward_mm: np.ndarray
    backward_mm: np.ndarray

    @classmethod
    def between(cls, mask: Volume, reference: Volume) -> SurfaceDistances:
        own, other = Surface.of(mask), Surface.of(reference)
        return cls(
            own, other, other.nearest(own.points_lps_mm)[0], own.nearest(other.points_lps_mm)[0]
        )

    @property
    def both_mm(self) -> np.ndarray:
        return np.concatenate([self.forward_mm, self.backward_mm])

    @property
    def both_areas_mm2(self) -> np.ndarray:
        return np.concatenate([self.surface.areas_mm2, self.reference_surface.areas_mm2])

    @property
    def worst_lps_mm(self) -> np.ndarray:
        points = np.concatenate([self.surface.points_lps_mm, self.reference_surface.points_lps_mm])
        return points[self.both_mm.argmax()]

    @property
    def hd95_mm(self) -> float:
        return max(
            _percentile(self.forward_mm, self.surface.areas_mm2, 0.95),
            _percentile(self.backward_mm, self.reference_surface.areas_mm2, 0.95),
        )


def compare(
    mask: Volume, reference: Volume, tolerance_mm: float = DEFAULT_TOLERANCE_MM
) -> Comparison:
    """Any non-zero voxel is inside. A reference on another grid is resampled onto the mask's."""
    return compare_in_detail(mask, reference, tolerance_mm)[0]


def compare_in_detail(
    mask: Volume,
    reference: Volume,
    tolerance_mm: float = DEFAULT_TOLERANCE_MM,
    field: Grid | None = None,
) -> tuple[Comparison, SurfaceDistances | None]:
    """`field` is the scan's grid, if the mask is cropped from it: specificity depends on that."""
    own, other = solid(mask), solid(reference)
    # Volume and parts are the reference's own, so resampling cannot change them.
    reference_ml, reference_components = volume_ml(other), _components(other)
    if other is not None:
        other = solid(onto_lattice(other, mask.grid))
    own_count, other_count = _count(own), _count(other)
    shared, distances = 0, None
    if own is not None and other is not None:
        shared = int(np.count_nonzero(own.voxels & other.placed_on(own.grid).voxels))
        distances = SurfaceDistances.between(own, other)
    union = own_count + other_count - shared
    both = _enclosing(
        np.concatenate(
            [grid.corners_lps_mm for grid in (mask.grid, reference.grid, field) if grid]
        ),
        mask.grid,
    )
    total = math.prod(part.stop - part.start for part in both)

    hd = hd95 = assd = None if union else 0.0
    surface_dice = 0.0 if union else 1.0
    if distances is not None:
        lengths, areas = distances.both_mm, distances.both_areas_mm2
        hd, hd95 = float(lengths.max()), distances.hd95_mm
        assd = float(np.average(lengths, weights=areas))
        surface_dice = float(np.average(lengths <= tolerance_mm, weights=areas))
    comparison = Comparison(
        dice=2 * shared / (own_count + other_count) if union else 1.0,
        jaccard=shared / union if union else 1.0,
        sensitivity=shared / other_count if other_count else None,
        specificity=(total - union) / (total - other_count) if total > other_count else None,
        hd_mm=hd,
        hd95_mm=hd95,
        assd_mm=assd,
        surface_dice=surface_dice,
        tolerance_mm=tolerance_mm,
        volume_ml=volume_ml(own),
        reference_volume_ml=reference_ml,
        components=_components(own),
        reference_components=reference_components,
    )
    return comparison, distances


def volume_ml(mask: Volume | None) -> float:
    return 0.0 if mask is None else _count(mask) * mask.grid.voxel_ml


def onto_lattice(mask: Volume, lattice: Grid) -> Volume:
    """A boolean mask, resampled linearly onto as much of a grid's endless lattice as holds it."""
    grid = lattice.crop(_enclosing(mask.grid.corners_lps_mm, lattice))
    if grid.matches(mask.grid):
        return Volume(mask.voxels, grid)
    # Where voxels are twice as large, many are exactly half inside. A nudge keeps half of those.
    nudge = np.eye(4)
    nudge[:3, 3] = _NUDGE * mask.grid.spacing_mm.min()
    return Volume(resampled(mask, grid.moved(nudge)) >= 0.5, grid)


def _enclosing(corners_lps_mm: np.ndarray, lattice: Grid) -> Window:
    low, high = bounds_of(lattice.to_index(corners_lps_mm)) + 0.5
    starts, stops = np.floor(low + 0.02).astype(int), np.ceil(high - 0.02).astype(int)
    return tuple(map(slice, starts.tolist(), stops.tolist()))


def _count(mask: Volume | None) -> int:
    return 0 if mask is None else int(np.count_nonzero(mask.voxels))


def _components(mask: Volume | None) -> int:
    return 0 if mask is None else int(ndimage.label(mask.voxels, np.ones((3, 3, 3)))[1])


def _percentile(distances: np.ndarray, areas: np.ndarray, share: float) -> float:
    order = distances.argsort()
    covered = areas[order].cumsum()
    return float(distances[order[np.searchsorted(covered, share * covered[-1])]])
