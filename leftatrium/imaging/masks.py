"""Small operations on binary masks."""

from __future__ import annotations

import numpy as np
import scipy  # Loads ndimage on first use, which keeps it out of Slicer's start-up.

from leftatrium.imaging.grid import Grid, Window
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.volume import Volume

_PADDING_HU = -1000
# A network stops a little short of the edge, so a broad face this near to it counts as cut too.
NEAR_EDGE_MM, _BROAD_FACE_ML = 4.0, 0.5


def occupied_window(mask: np.ndarray) -> Window | None:
    """The smallest window that holds every non-zero voxel, or None if there is none."""
    window = [slice(0, size) for size in mask.shape]
    # Each axis is searched within what the slower-varying ones left.
    for axis in np.argsort([-abs(stride) for stride in mask.strides]):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        filled = np.flatnonzero(mask[tuple(window)].any(axis=others))
        if not filled.size:
            return None
        window[axis] = slice(int(filled[0]), int(filled[-1]) + 1)
    return tuple(window)


def trim(mask: Volume) -> Volume | None:
    """The mask cropped to its non-zero voxels, or None if it is empty."""
    window = occupied_window(mask.voxels)
    return None if window is None else mask.crop(window)


def solid(mask: Volume) -> Volume | None:
    """Trimmed, and as booleans."""
    trimmed = trim(mask)
    return None if trimmed is None else trimmed.with_voxels(trimmed.voxels != 0)


def parts_of(cells: np.ndarray, diagonal: bool = False) -> np.ndarray:
    """For each row of voxel indices, the number of its connected part, from 1."""
    places = tuple((cells - cells.min(axis=0)).T)
    filled = np.zeros([axis.max() + 1 for axis in places], bool)
    filled[places] = True
    return scipy.ndimage.label(filled, np.ones((3, 3, 3)) if diagonal else None)[0][places]


def padded(mask: Volume, voxels: int) -> Volume:
    window = tuple(slice(-voxels, size + voxels) for size in mask.grid.shape)
    return Volume(np.pad(mask.voxels, voxels), mask.grid.crop(window))


def largest_component(
    mask: np.ndarray, weights: np.ndarray | None = None, diagonal: bool = False
) -> np.ndarray:
    """The connected part with the most voxels, or with the largest sum of weights."""
    window = occupied_window(mask)
    if window is None:
        return mask
    inside = mask[window]
    parts, count = scipy.ndimage.label(inside, np.ones((3, 3, 3)) if diagonal else None)
    if count == 1:
        return mask
    sizes = np.bincount(parts[inside], None if weights is None else weights[window][inside])
    largest = np.zeros(mask.shape, bool)
    largest[window] = parts == sizes[1:].argmax() + 1
    return largest


def fill_holes(mask: np.ndarray) -> np.ndarray:
    """The mask with every enclosed cavity filled."""
    outside, _ = scipy.ndimage.label(np.pad(~mask, 1, constant_values=True))
    return outside[1:-1, 1:-1, 1:-1] != outside[0, 0, 0]


def is_cut_off(mask: Volume, scan: Volume | None = None) -> bool:
    """Whether a mask reaches the scan's edge or, without the scan, that of its own grid."""
    trimmed = trim(mask)
    if trimmed is None:
        return False
    reached = _reaches_edge(trimmed, (scan or mask).grid)
    if scan is None:
        # A mask that is near every face was cropped to itself, as Slicer saves it.
        sides = np.subtract(mask.grid.shape, trimmed.grid.shape) * mask.grid.spacing_mm
        return reached and bool(sides.max() > 2 * NEAR_EDGE_MM)
    return reached or _reaches_padding(trimmed, scan)


def _reaches_edge(mask: Volume, scan: Grid) -> bool:
    if scan.contains(mask.grid.corners_lps_mm, -NEAR_EDGE_MM).all():
        return False
    points = mask.grid.to_lps(np.argwhere(mask.voxels))
    indices = scan.to_index(points)
    touches = (indices < 0.25).any() or (indices > np.array(scan.shape) - 1.25).any()
    near_ml = (~scan.contains(points, -NEAR_EDGE_MM)).sum() * mask.grid.voxel_ml
    return bool(touches or near_ml > _BROAD_FACE_ML)


def _reaches_padding(mask: Volume, scan: Volume) -> bool:
    """A CT's round field of view ends inside its grid, where one value below air begins."""
    near = scan.crop(scan.grid.window_round(mask.grid, margin=5))
    if not near.voxels.size or not (lowest := near.voxels.min()) <= _PADDING_HU:
        return False
    # Noisy lung may touch that value too, but never in a solid block.
    solid = scipy.ndimage.minimum_filter(near.voxels == lowest, 3)
    rim = scipy.ndimage.maximum_filter(solid, 7)
    return bool(rim.any() and resampled(mask, near.grid)[rim].any())


def touched_faces(mask: np.ndarray) -> np.ndarray:
    """Which faces of the array the mask reaches, as [low or high end, axis]."""
    return np.array([[mask.take(end, axis).any() for axis in range(3)] for end in (0, -1)])
