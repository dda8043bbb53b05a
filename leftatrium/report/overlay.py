"""A picture of a mask on its scan."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

from leftatrium.files import written_whole
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume

_PIXELS = 240
_COLOURS = {1: "#ff5a4d", 2: "#4dd2ff", 3: "#ffd84d"}
# The array axis to cut, the LPS axis that this is, and the share of the mask's extent.
_CUTS = [("Axial", 0, 2, share) for share in (0.85, 0.65, 0.5, 0.35, 0.15)]
_CUTS += [("Coronal", 1, 1, 0.35), ("Coronal", 1, 1, 0.65), ("Sagittal", 2, 0, 0.5)]


def save_overlay(
    scan: Volume, labels: Volume, path: Path, title: str, reference: Volume | None = None
) -> None:
    """Eight slices through label 1, with each label outlined and the reference dashed in green."""
    structure = trim(labels.with_voxels(labels.voxels == 1)) or labels
    low, high = structure.grid.bounds_lps_mm
    spacing_mm = ((high - low).max() + 30) / _PIXELS
    planes = []
    for _, array_axis, lps_axis, share in _CUTS:
        centre, shape = (low + high) / 2, [_PIXELS] * 3
        centre[lps_axis] = low[lps_axis] + share * (high - low)[lps_axis]
        shape[array_axis] = 1
        planes.append(Grid.upright(centre, shape, spacing_mm))
    images = [_cut(scan, plane, "nearest") for plane in planes]
    darkest, brightest = np.nanpercentile(images, [1, 99.5])
    outlines = [
        (labels.with_voxels(labels.voxels == value), colour, "solid")
        for value, colour in _COLOURS.items()
    ]
    if reference is not None:
        outlines.append((reference.with_voxels(reference.voxels != 0), "#5cff7a", "dashed"))

    figure = Figure(figsize=(12, 6.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for axes, (name, *_), plane, image in zip(
        figure.subplots(2, 4).flat, _CUTS, planes, images, strict=True
    ):
        origin = "upper" if name == "Axial" else "lower"
        # On CT the lung is let go black, so that soft tissue keeps its contrast.
        axes.imshow(image, cmap="gray", vmin=max(darkest, -250), vmax=brightest, origin=origin)
        for mask, colour, style in outlines:
            shares = _cut(mask, plane, "grid-constant")
            if shares.min() < 0.5 < shares.max():
                axes.contour(shares, [0.5], colors=colour, linewidths=1, linestyles=style)
        axes.set_title(name, fontsize=9)
        axes.set_axis_off()
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=100)


def _cut(volume: Volume, plane: Grid, beyond: str) -> np.ndarray:
    matrix = volume.grid.index_from(plane)
    return ndimage.affine_transform(
        volume.voxels, matrix, output_shape=plane.shape, output=np.float32, order=1, mode=beyond
    ).squeeze()
