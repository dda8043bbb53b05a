"""Pictures of a mask on its scan."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from leftatrium.files import written_whole
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume

LABEL_COLOURS = {1: "#ff5a4d", 2: "#4dd2ff", 3: "#ffd84d"}
_PIXELS = 240
# The array axis to cut, and the sides that show at the left and at the top.
_PLANES = {"Axial": (0, "R", "A"), "Coronal": (1, "R", "S"), "Sagittal": (2, "A", "S")}
_EIGHT_CUTS = [("Axial", share) for share in (0.85, 0.65, 0.5, 0.35, 0.15)]
_EIGHT_CUTS += [("Coronal", 0.35), ("Coronal", 0.65), ("Sagittal", 0.5)]


def save_overlay(
    scan: Volume, labels: Volume, path: Path, title: str, reference: Volume | None = None
) -> None:
    """Eight slices through label 1, with each label outlined and the reference dashed in green."""
    figure = Figure(figsize=(12, 6.8), layout="constrained")
    figure.suptitle(title, parse_math=False)
    draw_slices(list(figure.subplots(2, 4).flat), _EIGHT_CUTS, scan, labels, reference)
    with written_whole(path) as draft:
        figure.savefig(draft, dpi=100)


def draw_slices(
    panels: Sequence[Axes],
    cuts: Sequence[tuple[str, float]],
    scan: Volume,
    labels: Volume,
    reference: Volume | None = None,
) -> None:
    """Each cut is a plane's name and a share of the structure's extent."""
    labels = trim(labels) or labels
    structure = trim(labels.with_voxels(labels.voxels == 1)) or reference or labels
    low, high = structure.grid.bounds_lps_mm
    spacing_mm = ((high - low).max() + 30) / _PIXELS
    grids = []
    for name, share in cuts:
        axis = _PLANES[name][0]
        centre, shape = (low + high) / 2, [_PIXELS] * 3
        centre[2 - axis], shape[axis] = (low + share * (high - low))[2 - axis], 1
        grids.append(Grid.upright(centre, shape, spacing_mm))
    images = [cut_through(scan, grid) for grid in grids]
    window = grey_window(images)
    outlines = [
        (labels.with_voxels(labels.voxels == value), colour, "solid")
        for value, colour in LABEL_COLOURS.items()
    ]
    if reference is not None:
        outlines.append((reference.with_voxels(reference.voxels != 0), "#5cff7a", "dashed"))
    for axes, (name, _), grid, image in zip(panels, cuts, grids, images, strict=True):
        origin = "upper" if name == "Axial" else "lower"
        axes.imshow(image, cmap="gray", clim=window, origin=origin)  # type: ignore[arg-type]
        for mask, colour, style in outlines:
            shares = resampled(mask, grid).squeeze()
            if shares.min() < 0.5 < shares.max():
                axes.contour(shares, [0.5], colors=colour, linewidths=1, linestyles=style)
        for place, side in zip([(0.02, 0.5), (0.5, 0.93)], _PLANES[name][1:], strict=True):
            axes.text(*place, side, color="#9fe0a8", fontsize=8, transform=axes.transAxes)
        axes.set_title(name, fontsize=9)
        axes.set_axis_off()


def cut_through(scan: Volume, plane: Grid) -> np.ndarray:
    """NaN beyond the scan's edge."""
    centres = plane.to_lps(np.moveaxis(np.indices(plane.shape), 0, -1))
    return np.where(
        scan.grid.contains(centres), resampled(scan, plane, "nearest"), np.nan
    ).squeeze()


def grey_window(images: Sequence[np.ndarray]) -> tuple[float, float]:
    """On CT the lung is let go black, so that soft tissue keeps its contrast."""
    values = np.concatenate([image[np.isfinite(image)][::7] for image in images] + [[0.0]])
    darkest, brightest = np.percentile(values, [1, 99.5]).tolist()
    return (max(darkest, -250) if brightest > 0 else darkest), brightest
