"""Checks on a scan's values, so that a wrong scan gets words and not a confident mask."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable

import numpy as np

from leftatrium.errors import InputError
from leftatrium.imaging.limits import check_grid
from leftatrium.imaging.volume import Volume

AIR_HU = -1024
_THINNEST_MM = 15.0
_MOST_MISSING = 0.05
_SAMPLES_PER_AXIS = 48
_NEIGHBOURS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))


def check_ct(scan: Volume) -> None:
    values = _survey(scan)
    if not _could_be_ct(values):
        raise InputError(
            f"This is not a CT in Hounsfield units: its values run from {values.min():.4g} to "
            f"{values.max():.4g}. It may be an MRI, or a CT that was rescaled. The appendage "
            "model needs contrast CT."
        )


def _could_be_ct(values: np.ndarray) -> bool:
    """Any view of the heart holds fat (about -100 HU) or lung."""
    low, high = np.percentile(values, [0.5, 99.9])
    return bool(low <= -40 and high >= 20)


def structure_for(scan: Volume) -> str:
    """The appendage for a CT, and else the atrium."""
    return "laa" if _could_be_ct(_survey(scan)) else "la"


def check_mri(scan: Volume) -> float:
    """Returns the darkest true value. Anything below it is padding."""
    values = _survey(scan)
    above = values[values > values.min()]
    spread = np.percentile(above, 99) - above.min()
    if values.min() < 0 and above.min() - values.min() > 0.1 * spread:
        values = above
    lung, tissue = (
        float(np.mean((values > low) & (values < high)))
        for low, high in [(-1100, -600), (-150, 250)]
    )
    between = float(np.mean((values > -600) & (values < -200)))
    if values.min() > -1200 and min(lung, tissue) > max(0.02, between):
        raise InputError("This looks like a CT in Hounsfield units. The atrium model needs an MRI.")
    return float(values.min())


def _survey(scan: Volume) -> np.ndarray:
    """Evenly spread finite values of a scan that is usable at all."""
    if min(scan.grid.shape) == 1:
        raise InputError("The scan is a single slice, not a 3D volume.")
    check_grid(scan.grid, "The scan")
    thickness_mm = (scan.grid.spacing_mm * scan.grid.shape).min()
    if thickness_mm < _THINNEST_MM:
        raise InputError(f"The scan is only {thickness_mm:.0f} mm thick, too thin to segment.")
    voxels = scan.canonical().voxels
    sample = voxels[
        tuple(slice(None, None, size // _SAMPLES_PER_AXIS + 1) for size in voxels.shape)
    ]
    values = sample[np.isfinite(sample)].astype(float)
    missing = 1 - values.size / sample.size
    if missing > _MOST_MISSING:
        raise InputError(f"About {missing:.0%} of the scan's voxels are NaN or infinite.")
    if values.min() == values.max():
        raise InputError(f"The scan is constant: its voxels are all {values[0]:g}.")
    if len(np.unique(values)) < 8:
        raise InputError("This has only a few grey levels: it looks like a mask, not a scan.")
    return values


def repaired(scan: Volume, floor: float, note: Callable[[str], None]) -> Volume:
    """Padding raised to `floor`, and each NaN or infinite voxel set to its neighbours' median."""
    voxels = scan.voxels
    if voxels.dtype.kind == "f" and not np.isfinite(voxels).all():
        voxels = np.where(np.isfinite(voxels), voxels, np.nan)
        holes = np.argwhere(np.isnan(voxels))
        for part in np.array_split(holes, len(holes) // 100_000 + 1):
            around = np.clip(part[:, None] + _NEIGHBOURS, 0, np.array(voxels.shape) - 1)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)
                medians = np.nanmedian(voxels[tuple(around.T)], axis=0)
            voxels[tuple(part.T)] = np.nan_to_num(medians, nan=floor)
        note(f"{len(holes)} NaN or infinite voxels were filled in from their neighbours.")
    # Padding is negative. Noise that dips under the floor is not worth a copy of the scan.
    if voxels.dtype.kind != "u" and voxels.min() < min(floor, 0):
        voxels = np.maximum(voxels, voxels.dtype.type(floor))
    return scan.with_voxels(voxels)
