"""The four points that box in the appendage, and the files that hold them."""

from __future__ import annotations

import numpy as np

from leftatrium.errors import InputError
from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume

FIDUCIAL_NAMES = ("first slice", "corner 1", "corner 2", "last slice")


def derive_fiducials(mask: Volume) -> np.ndarray:
    """The four points that a careful user would place on a mask, in LPS mm."""
    trimmed = trim(mask.canonical())
    if trimmed is None:
        raise InputError("Fiducials cannot be derived from an empty mask.")
    slices = trimmed.voxels != 0
    widest = int(slices.sum(axis=(1, 2)).argmax())
    top, middle, bottom = (np.argwhere(slices[index]) for index in (-1, widest, 0))
    return trimmed.grid.to_lps(
        [
            [len(slices) - 1, *top.mean(axis=0)],
            [widest, *middle.min(axis=0)],
            [widest, *middle.max(axis=0)],
            [0, *bottom.mean(axis=0)],
        ]
    )
