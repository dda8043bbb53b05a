"""What a volume's header must satisfy. It is checked before any voxel is read."""

from __future__ import annotations

import math

import numpy as np

from leftatrium.errors import InputError
from leftatrium.imaging.grid import Grid

MOST_VOXELS = 2_500_000_000
SPACING_RANGE_MM = (0.05, 15.0)
LONGEST_SIDE_MM = 2500.0
LARGEST_FIELD_LITRES = 1300.0


def check_grid(grid: Grid, subject: str) -> None:
    size = " x ".join(map(str, grid.shape[::-1]))
    if math.prod(grid.shape) > MOST_VOXELS:
        raise InputError(f"{subject} has {size} voxels, more than the limit of {MOST_VOXELS:,}.")
    if min(grid.shape) < 1:
        raise InputError(f"{subject} is damaged: its size is {size}.")
    if not np.isfinite(grid.index_to_lps).all():
        raise InputError(f"{subject} is damaged: its position or spacing is not a number.")
    spacing = grid.spacing_mm
    lowest, highest = SPACING_RANGE_MM
    if spacing.min() < lowest or spacing.max() > highest:
        raise InputError(
            f"{subject} has a spacing of {' x '.join(f'{step:.3g}' for step in spacing[::-1])} mm, "
            f"outside the limits of {lowest:g} to {highest:g} mm. Check the header's units."
        )
    if grid.voxel_ml * 1000 < 0.2 * spacing.prod():
        raise InputError(f"{subject} is damaged: its axes are almost parallel.")
    sides = (spacing * grid.shape)[::-1]
    if sides.max() > LONGEST_SIDE_MM or sides.prod() / 1e6 > LARGEST_FIELD_LITRES:
        raise InputError(
            f"{subject} spans {' x '.join(f'{side:.0f}' for side in sides)} mm, far more than a "
            "patient. Check the header's spacing."
        )
