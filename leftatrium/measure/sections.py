"""A lumen's cross-section in any plane, from a sub-voxel contour."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from leftatrium.imaging.volume import Volume
from leftatrium.measure.planes import Plane

_SPACING_MM = 0.5
_REACHES_MM = (22.0, 70.0)
_FARTHEST_MISS_MM = 10.0
_SMALLEST_AREA_MM2 = 1.0
_ANGLES = np.radians(np.arange(180))
_CALIPERS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True, eq=False)
class Section:
    """Its plane is centred on the contour. Max and min are caliper widths."""

    plane: Plane
    contour_lps_mm: np.ndarray
    area_mm2: float
    perimeter_mm: float
    max_diameter_mm: float
    min_diameter_mm: float

    @property
    def mean_diameter_mm(self) -> float:
        return (self.max_diameter_mm + self.min_diameter_mm) / 2

    @property
    def area_derived_mm(self) -> float:
        return float(2 * np.sqrt(self.area_mm2 / np.pi))

    @property
    def perimeter_derived_mm(self) -> float:
        return self.perimeter_mm / np.pi

    @property
    def diameters_mm(self) -> dict[str, float]:
        names = ("max_diameter", "min_diameter", "mean_diameter", "area_derived")
        return {f"{name}_mm": getattr(self, f"{name}_mm") for name in (*names, "perimeter_derived")}

    def as_dict(self) -> dict[str, Any]:
        return self.diameters_mm | {
            "area_mm2": self.area_mm2,
            "perimeter_mm": self.perimeter_mm,
            "centre_lps_mm": self.plane.centre_lps_mm.tolist(),
            "normal_lps": self.plane.normal_lps.tolist(),
        }


def section_of(field: Volume, plane: Plane) -> Section | None:
    """The contour of an occupancy round the plane's centre, or else the one nearest to it."""
    # Slicer lacks it until the first run, and the panels must open before that.
    import contourpy

    for reach in _REACHES_MM:
        grid = plane.grid([0, -reach, -reach], [0, reach, reach], _SPACING_MM)
        # Closed by a frame of zeros, so that a contour that leaves the window can be told.
        values = np.zeros(np.add(grid.shape[1:], 2), np.float32)
        values[1:-1, 1:-1] = ndimage.affine_transform(
            field.voxels, field.grid.index_from(grid), output_shape=grid.shape, order=1
        )[0]
        lines = contourpy.contour_generator(z=values, line_type="Separate").lines(0.5)
        outlines = [np.asarray(line)[:, ::-1] * _SPACING_MM - _SPACING_MM - reach for line in lines]
        outlines = [each for each in outlines if _signed_areas(each).sum() > _SMALLEST_AREA_MM2]
        outline = min(outlines, key=_miss_mm, default=None)
        if outline is None or _miss_mm(outline) > _FARTHEST_MISS_MM:
            return None
        if np.abs(outline).max() < reach:
            return _measured(outline, plane)
    return None


def _signed_areas(outline: np.ndarray) -> np.ndarray:
    """Of the triangles from the origin. An outer contour sums above 0, and a hole's below."""
    start, end = outline[:-1], outline[1:]
    return np.asarray((start[:, 1] * end[:, 0] - start[:, 0] * end[:, 1]) / 2)


def _miss_mm(outline: np.ndarray) -> float:
    points = outline @ [1, 1j] + 1e-9
    turns = abs(np.angle(points[1:] / points[:-1]).sum())
    return 0.0 if turns > np.pi else float(np.abs(points).min())


def _measured(outline: np.ndarray, plane: Plane) -> Section:
    areas, widths = _signed_areas(outline), np.ptp(outline @ _CALIPERS, axis=0)
    centroid = areas @ (outline[:-1] + outline[1:]) / (3 * areas.sum())
    return Section(
        Plane(plane.centre_lps_mm + centroid @ plane.axes, plane.normal_lps),
        plane.centre_lps_mm + outline @ plane.axes,
        area_mm2=float(areas.sum()),
        perimeter_mm=float(np.linalg.norm(np.diff(outline, axis=0), axis=1).sum()),
        max_diameter_mm=float(widths.max()),
        min_diameter_mm=float(widths.min()),
    )
