"""Completing appendage labels for training: what is known of each voxel, and what is not."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import occupied_window
from leftatrium.imaging.volume import Volume

ATRIUM_OR_VEIN = 4
NOT_APPENDAGE = 5
# Which of (background, appendage, atrium, vein) each training label allows.
ALLOWED_CLASSES = np.array([*np.eye(4), [0, 0, 1, 1], [1, 0, 1, 1]])

_BODY_RADIUS_MM = 10.5
_SMALLEST_VEIN_ML = 0.3


def complete_labels(label: Volume) -> Volume:
    """Mark what the label leaves open, so that the network is not taught a guess as a fact."""
    voxels = label.voxels
    completed = np.full(voxels.shape, NOT_APPENDAGE, np.uint8)
    completed[voxels == Label.APPENDAGE] = Label.APPENDAGE
    # The neighbours may have been labelled only within a block round the appendage.
    block = occupied_window(voxels) if (voxels == Label.ATRIUM).any() else None
    if block is not None:
        known = label.crop(block)
        completed[block] = known.voxels if (voxels == Label.VEIN).any() else _split_vein(known)
    return label.with_voxels(completed)


def _split_vein(label: Volume) -> np.ndarray:
    """Part the left superior vein from an atrium label that includes its veins.

    The body is where a large ball fits. The vein is the largest branch above the appendage's base.
    """
    spacing = label.grid.spacing_mm
    atrium, appendage = label.voxels == Label.ATRIUM, label.voxels == Label.APPENDAGE
    split = np.where(atrium, ATRIUM_OR_VEIN, label.voxels).astype(np.uint8)
    core = ndimage.distance_transform_edt(atrium | appendage, spacing) > _BODY_RADIUS_MM
    ostium = np.argwhere(appendage & ndimage.binary_dilation(atrium))
    if not core.any() or not ostium.size:
        return split
    from_body = ndimage.distance_transform_edt(~core, spacing) - _BODY_RADIUS_MM
    split[atrium & (from_body < 2)] = Label.ATRIUM
    branches, count = ndimage.label(atrium & (from_body > 4))
    points = np.argwhere(branches)
    offsets = label.grid.to_lps(points) - label.grid.to_lps(ostium.mean(axis=0))
    likely = (offsets[:, 2] > 5) & (offsets[:, 0] > -10)
    sizes = np.bincount(branches[tuple(points[likely].T)], minlength=count + 1)
    if sizes.max() * label.grid.voxel_ml > _SMALLEST_VEIN_ML:
        # One branch can run on down to the inferior vein, so only its upper part is certain.
        upper = (branches[tuple(points.T)] == sizes.argmax()) & (offsets[:, 2] > -3)
        split[tuple(points[upper & (offsets[:, 0] > -18)].T)] = Label.VEIN
    return split
