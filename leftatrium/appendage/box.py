"""The box that four fiducials span, and the grid on which the appendage is segmented."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from leftatrium.errors import InputError
from leftatrium.imaging.grid import Grid, bounds_of, widen
from leftatrium.imaging.volume import Volume

# Left-right, front-back, and up-down. Lobes stick out of the box, and clicks are imprecise.
_MARGIN_MM = np.array([12.0, 12.0, 10.0])
SMALLEST_VIEW_MM = 56.0
# The view grows by this much, this often, on each side that the appendage reaches.
GROWTH_MM, MOST_GROWTHS = 12.0, 2
_SMALLEST_SIDE_MM = 2.0
_LARGEST_SIDE_MM = 120.0
_CLICK_TOLERANCE_MM = 1.0


def fiducial_box(fiducials_lps_mm: ArrayLike, scan: Grid) -> np.ndarray:
    """The lowest and highest corner of the box round four points, which may be in any order."""
    points = np.asarray(fiducials_lps_mm, dtype=float)
    if points.size and (points.ndim != 2 or points.shape[1] != 3 or not np.isfinite(points).all()):
        raise InputError("Each fiducial needs three finite coordinates.")
    if len(points) != 4:
        raise InputError(
            f"Four fiducials are needed, but there are {len(points)}. Place one on the first "
            "slice of the appendage, two at opposite corners of its widest slice, and one on "
            "its last slice."
        )
    outside = np.flatnonzero(~scan.contains(points, _CLICK_TOLERANCE_MM)) + 1
    if outside.size:
        mirrored = scan.contains(points * [-1, -1, 1]).all()
        raise InputError(
            f"Fiducials outside the scan: {', '.join(map(str, outside))}. Check that they were "
            f"placed on this scan{', and that RAS and LPS are not swapped' if mirrored else ''}."
        )
    box = bounds_of(points)
    sides = box[1] - box[0]
    size = " x ".join(f"{side:.0f}" for side in sides)
    if sides.min() < _SMALLEST_SIDE_MM:
        raise InputError(
            f"The fiducials span a flat box ({size} mm). Place the first and the last on "
            "different axial slices, and the two corners diagonally apart."
        )
    if sides.max() > _LARGEST_SIDE_MM:
        raise InputError(
            f"The fiducials span {size} mm, which is too large for an appendage "
            f"(the limit is {_LARGEST_SIDE_MM:.0f} mm a side)."
        )
    return box


def view_round(box_lps_mm: np.ndarray) -> np.ndarray:
    """The corners of what the network sees."""
    halves = (box_lps_mm[1] - box_lps_mm[0]) / 2 + _MARGIN_MM
    halves[:2] = np.maximum(halves[:2], SMALLEST_VIEW_MM / 2)
    return box_lps_mm.mean(axis=0) + np.stack([-halves, halves])


def view_grid(view_lps_mm: np.ndarray, spacing_mm: float) -> Grid:
    return Grid.covering(view_lps_mm, spacing_mm, multiple=(1, 4, 4))


def crop_near(scan: Volume, box_lps_mm: np.ndarray) -> Volume:
    """All of a scan that the largest view can need. The rest never affects the result."""
    reach = widen(view_round(box_lps_mm), GROWTH_MM * MOST_GROWTHS + 4)
    return scan.crop(scan.grid.window_round(Grid.covering(reach, 1.0)))
