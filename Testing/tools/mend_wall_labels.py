"""Copy a CT data set with each appendage's wall redrawn at one brightness.

    python Testing/tools/mend_wall_labels.py DATA MENDED

Threshold-made labels put the wall anywhere from 0.3 to 0.6 of the blood's brightness, scan by
scan, which a network can only memorise. This moves each wall, by 1.5 mm at most, to the set's
median level. The ostium and the choice of lobes stay. Do not use it on an expert's labels.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from leftatrium import read_scan, write_volume
from leftatrium.imaging.dataset import find_pairs
from leftatrium.imaging.masks import largest_component

REACH_MM = 1.5


def wall_level(labels, brightness):
    inside, outside = labels == 1, labels == 0
    wall = (inside & ndimage.binary_dilation(outside)) | (outside & ndimage.binary_dilation(inside))
    return np.median(brightness[wall])


def relative_brightness(scan, labels):
    matrix = scan.grid.index_from(labels.grid)
    values = ndimage.affine_transform(
        scan.voxels, matrix, output_shape=labels.grid.shape, output=np.float32, order=1
    )
    return values / np.percentile(values[labels.voxels == 1], 85)


def mend(labels, brightness, old_level, new_level):
    voxels = labels.voxels.copy()
    step_mm = labels.grid.spacing_mm.mean()
    for _ in range(round(REACH_MM / step_mm)):
        inside, outside = voxels == 1, voxels == 0
        if new_level > old_level:
            voxels[inside & ndimage.binary_dilation(outside) & (brightness < new_level)] = 0
        else:
            # Only downhill, so that it cannot climb into a neighbouring vessel.
            between = (brightness > new_level) & (brightness < old_level + 0.05)
            voxels[outside & ndimage.binary_dilation(inside) & between] = 1
    voxels[(voxels == 1) & ~largest_component(voxels == 1)] = 0
    return labels.with_voxels(voxels)


def main(source, target):
    for folder in ("wide", "fiducials"):
        if (source / folder).is_dir():
            shutil.copytree(source / folder, target / folder, dirs_exist_ok=True)
    cases = []
    for pair in find_pairs(source)[0]:
        scan, labels = read_scan(pair.image), read_scan(pair.label)
        brightness = relative_brightness(scan, labels)
        write_volume(scan, target / "images" / f"{pair.name}.nii.gz")
        cases.append((pair.name, labels, brightness, wall_level(labels.voxels, brightness)))
    median = np.median([level for *_, level in cases])
    for name, labels, brightness, level in cases:
        mended = mend(labels, brightness, level, median)
        write_volume(mended, target / "labels" / f"{name}.nii.gz")
        change = (mended.voxels == 1).sum() / (labels.voxels == 1).sum() - 1
        print(f"{name}: level {level:.2f} to {median:.2f}, volume {change:+.0%}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
