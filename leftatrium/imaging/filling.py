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
_VOXEL_ML = _SPACING_MM**3 / 1000
_CORE_MM = 2.0
_FAINT_SHARE, _FAINT_ML = 0.5, 0.04
# A clot is even soft tissue. Between blood and fat the same values lie on a steep slope.
_SOFT_HU, _STEEPEST_HU_PER_MM = (10.0, 80.0), 22.0
_CLOT_ML, _CLOT_HU, _CLOT_GAP_MM = 0.1, 35.0, 4.3
# A clot plugs the end of a lumen, while muscle lies along its side.
_LUMEN_BEHIND_MM = 14.0


def has_filling_defect(scan: Volume, appendage: Volume) -> bool:
    """Faint blood deep inside the mask, or a plug of soft tissue at an end of it."""
    mask = trim(appendage)
    if mask is None:
        return False
    grid = Grid.covering(widen(mask.grid.bounds_lps_mm, 10), _SPACING_MM)
    inside = resampled(mask, grid) > 0.5
    image = ndimage.gaussian_filter(resampled(scan, grid, "nearest"), 0.8, truncate=2.5)
    return bool(inside.any()) and (_has_faint_core(image, inside) or _has_plug(image, inside))


def _has_faint_core(image: np.ndarray, inside: np.ndarray) -> bool:
    near = ndimage.find_objects(ndimage.maximum_filter(inside, 3).view(np.uint8))[0]
    core = ndimage.distance_transform_edt(inside[near], _SPACING_MM) >= _CORE_MM
    # The brightest neighbour, so that a blurred wall does not count as faint blood.
    blood = ndimage.maximum_filter(image[near], 3)[core]
    faint = blood.size and (blood < _FAINT_SHARE * np.percentile(image[near][core], 90)).sum()
    return bool(faint * _VOXEL_ML > _FAINT_ML)


def _has_plug(image: np.ndarray, inside: np.ndarray) -> bool:
    even = sum(slope**2 for slope in np.gradient(image, _SPACING_MM)) < _STEEPEST_HU_PER_MM**2
    parts, _ = ndimage.label(
        ndimage.binary_erosion(even & (image > _SOFT_HU[0]) & (image < _SOFT_HU[1]))
    )
    lumen, near_lumen = np.argwhere(inside), ndimage.maximum_filter(inside, 7)
    for number in np.flatnonzero(np.bincount(parts.ravel())[1:] * _VOXEL_ML >= _CLOT_ML) + 1:
        clot = np.argwhere(parts == number)
        if not near_lumen[tuple(clot.T)].any() or np.median(image[tuple(clot.T)]) < _CLOT_HU:
            continue
        gaps = ndimage.distance_transform_edt(parts != number, _SPACING_MM)[inside]
        if gaps.min() > _CLOT_GAP_MM:
            continue
        face = lumen[gaps <= gaps.min() + 1.3]
        reaches = np.linalg.norm(clot - face.mean(axis=0), axis=1) * _SPACING_MM
        close = clot[reaches < reaches.min() + 6]
        inward = face.mean(axis=0) - close.mean(axis=0)
        inward /= np.linalg.norm(inward) + 1e-9
        steps = np.arange(40)[:, None] * inward
        ray = ndimage.map_coordinates(inside, (face.mean(axis=0) + steps).T, order=0)
        # What lies straight below is the ventricle's wall.
        if ray.sum() * _SPACING_MM >= _LUMEN_BEHIND_MM and inward[0] < 0.65:
            return True
    return False
