"""The same patient in ten times the voxels, and a scan at the stated limit of real use."""

import numpy as np

from leftatrium import Volume, segment_appendage
from leftatrium.imaging.fiducial_files import write_fiducials

from .tools import command, ct, heading, row, saved, seconds


def run(folder):
    scan, points = ct().image, ct().fiducials_lps_mm
    write_fiducials(points, folder / "points.mrk.json")
    heading("CT", "`laa` on .nii (s)", "Peak (MB)", "Library, with fiducials (s)")
    for extra in [(0, 0, 0), (225, 256, 256), (850, 256, 256)]:
        window = tuple(
            slice(-more, n + more) for n, more in zip(scan.grid.shape, extra, strict=True)
        )
        voxels = np.pad(scan.voxels, np.array(extra)[:, None], constant_values=-1000)
        large = Volume(voxels, scan.grid.crop(window))
        inside = seconds(lambda large=large: segment_appendage(large, points), 3)
        path = saved(large, folder / "large.nii")
        total, peak = command("laa", path, "-o", folder / "mask.nii.gz", repeats=1)
        row("×".join(map(str, voxels.shape[::-1])), total, round(peak), inside)
        path.unlink()
