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
# Tissue is unfilled between this and a share of the way from plain blood to the contrast.
_DIMMEST_HU, _PLAIN_BLOOD_HU, _UNFILLED_SHARE = 30.0, 40.0, 0.3
_UNFILLED_ML, _REACH_VOXELS = 0.11, 7
# A tip lies in fat or lung, while the ventricle's wall, which is as dim, lies in more muscle.
_FAT_HU, _FAT_SHARE, _FAT_SIGMA_MM = -10.0, 0.3, 4.8


def has_filling_defect(scan: Volume, appendage: Volume) -> bool:
    """Faint blood deep inside the mask, or tissue without contrast that goes on from it."""
    mask = trim(appendage)
    if mask is None:
        return False
    grid = Grid.covering(widen(mask.grid.bounds_lps_mm, 12), _SPACING_MM)
    inside = resampled(mask, grid) > 0.5
    image = ndimage.gaussian_filter(resampled(scan, grid, "nearest"), 0.6, truncate=2.5)
    return bool(inside.any()) and (
        _has_faint_core(image, inside) or _has_unfilled_tip(image, inside)
    )


def _has_faint_core(image: np.ndarray, inside: np.ndarray) -> bool:
    near = ndimage.find_objects(ndimage.maximum_filter(inside, 3).view(np.uint8))[0]
    core = ndimage.distance_transform_edt(inside[near], _SPACING_MM) >= _CORE_MM
    # The brightest neighbour, so that a blurred wall does not count as faint blood.
    blood = ndimage.maximum_filter(image[near], 3)[core]
    faint = blood.size and (blood < _FAINT_SHARE * np.percentile(image[near][core], 90)).sum()
    return bool(faint * _VOXEL_ML > _FAINT_ML)


def _has_unfilled_tip(image: np.ndarray, inside: np.ndarray) -> bool:
    enhancement = np.percentile(image[inside], 90) - _PLAIN_BLOOD_HU
    # All neighbours too, since the slope from blood to fat passes through the same values.
    dim = ndimage.maximum_filter(image, 3) < _PLAIN_BLOOD_HU + _UNFILLED_SHARE * enhancement
    tissue = image > _DIMMEST_HU
    solid = ndimage.binary_erosion(tissue)
    joined = ndimage.binary_dilation(inside, iterations=_REACH_VOXELS, mask=tissue)
    sigma = _FAT_SIGMA_MM / _SPACING_MM
    fat = ndimage.gaussian_filter(image < _FAT_HU, sigma, output=np.float32, truncate=2.5)
    return bool((dim & solid & joined & (fat >= _FAT_SHARE)).sum() * _VOXEL_ML > _UNFILLED_ML)
