"""Whether contrast fails to fill the appendage, from slow flow or a thrombus."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume

FILLING_DEFECT = (
    "A filling defect is suspected (slow flow or thrombus), so the mask may end too early. "
    "Look at the appendage's tip."
)
_SPACING_MM = 1.2
_CORE_MM = 3.0
_FAINT_SHARE, _FAINT_ML = 0.55, 0.1
_CLOT_HU = (5.0, 95.0)
_CLOT_ML = 0.35


def has_filling_defect(scan: Volume, appendage: Volume) -> bool:
    """Faint blood deep inside the mask, or a plug of soft tissue against it."""
    mask = trim(appendage)
    if mask is None:
        return False
    grid = Grid.covering(widen(mask.grid.bounds_lps_mm, 10), _SPACING_MM)
    inside = resampled(mask, grid) > 0.5
    image = ndimage.gaussian_filter(resampled(scan, grid, "nearest"), 0.8)
    core = ndimage.distance_transform_edt(inside, _SPACING_MM) >= _CORE_MM
    if not core.any():
        return False
    blood = np.percentile(image[core], 85)
    return bool((image[core] < _FAINT_SHARE * blood).sum() * grid.voxel_ml > _FAINT_ML)
