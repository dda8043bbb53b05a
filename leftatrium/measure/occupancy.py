"""A mask as a smooth field, whose level 0.5 is its wall without the voxels' staircase."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from leftatrium.imaging.masks import padded, solid
from leftatrium.imaging.volume import Volume

_SIGMA_VOXELS, _SMALLEST_SIGMA_MM, _LARGEST_SIGMA_MM = 1.15, 0.7, 2.0


def occupancy(mask: Volume) -> Volume:
    """Cropped to the mask, which must not be empty, and 0 on every face."""
    trimmed = solid(mask)
    assert trimmed is not None
    spacing = mask.grid.spacing_mm
    sigmas = np.clip(_SIGMA_VOXELS * spacing, _SMALLEST_SIGMA_MM, _LARGEST_SIGMA_MM) / spacing
    framed = padded(trimmed, int(2.5 * sigmas.max()) + 2)
    once = ndimage.gaussian_filter(framed.voxels, sigmas, output=np.float32, truncate=3)
    # Smoothing shrinks whatever is convex. Tukey's twicing gives that back.
    twice = ndimage.gaussian_filter(once, sigmas, truncate=3)
    return framed.with_voxels(np.clip(2 * once - twice, 0, 1))
