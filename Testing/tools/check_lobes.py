"""Count the lobes that an appendage's masks lose.

    python Testing/tools/check_lobes.py DATA MASKS     # the masks that `evaluate` saved
    python Testing/tools/check_lobes.py COUNT [MODEL]  # simulated scans with two folded lobes

A lost lobe is a part of the label, away from the atrium, that reaches 4 mm beyond the mask.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from leftatrium import compare, read_mask, read_scan, segment_appendage, simulate_ct
from leftatrium.imaging.dataset import find_pairs
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.masks import occupied_window

WALL_MM, LOBE_MM = 1.5, 4.0
FIRST_SEED = 800_000


def lost_lobes_mm(labels, mask):
    """How far each one reaches."""
    labels = labels.crop(occupied_window(ndimage.maximum_filter(labels.voxels == 1, 5)))
    gaps = ndimage.distance_transform_edt(
        resampled(mask, labels.grid) < 0.5, labels.grid.spacing_mm
    )
    parts, count = ndimage.label((labels.voxels == 1) & (gaps > WALL_MM))
    at_ostium = parts[ndimage.binary_dilation(labels.voxels > 1)]
    reaches = [gaps[parts == part].max() for part in range(1, count + 1) if part not in at_ostium]
    return [round(float(reach), 1) for reach in reaches if reach > LOBE_MM]


def real(data, masks):
    for pair in find_pairs(Path(data))[0]:
        yield pair.name, read_scan(pair.label), read_mask(Path(masks) / f"{pair.name}.nii.gz")


def simulated(count, model=None):
    for seed in range(FIRST_SEED, FIRST_SEED + int(count)):
        phantom = simulate_ct(seed, folded_lobes=2, margin_mm=24)
        result = segment_appendage(phantom.image, phantom.fiducials_lps_mm, model=model)
        yield seed, phantom.labels, result.mask


if __name__ == "__main__":
    dices, whole = [], []
    for name, labels, mask in (simulated if sys.argv[1].isdigit() else real)(*sys.argv[1:]):
        dices.append(compare(mask, labels.with_voxels(labels.voxels == 1)).dice)
        whole.append(not (lost := lost_lobes_mm(labels, mask)))
        print(f"{name}: Dice {dices[-1]:.3f}, lost lobes (mm) {lost}")
    print(f"Mean Dice {np.mean(dices):.3f}. {sum(whole)} of {len(whole)} keep every lobe.")
