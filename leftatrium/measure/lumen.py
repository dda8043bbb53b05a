"""The appendage on a grid that stands on its ostium, opened so that the cut is not a wall."""

from __future__ import annotations

import numpy as np
from scipy import ndimage, special

from leftatrium.imaging.grid import bounds_of, widen
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.volume import Volume
from leftatrium.measure.mesh import Mesh
from leftatrium.measure.ostium import Opening
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import section_of

SPACING_MM = 0.5
_EXTENSION_MM = 9.0
_LAYERS = 4


def opened(field: Volume, mesh: Mesh, opening: Opening) -> Volume:
    """The occupancy, with the ostium's outline drawn on straight into the atrium."""
    plane = opening.plane
    frame = np.vstack([plane.normal_lps, plane.axes]).T
    low, high = widen(bounds_of((mesh.points_lps_mm - plane.centre_lps_mm) @ frame), 2)
    low[0] = min(low[0], -_EXTENSION_MM)
    grid = plane.grid(low, high, SPACING_MM)
    values = resampled(field, grid)
    base = round(grid.to_index(plane.centre_lps_mm)[0])
    face = grid.to_index(opening.points_lps_mm).round().astype(int)
    off_face = np.ones(grid.shape[1:], bool)
    off_face[tuple(np.clip(face[:, 1:], 0, np.array(off_face.shape) - 1).T)] = False
    near_face = ndimage.distance_transform_edt(off_face, SPACING_MM) < 3
    # Smoothing rounds the cut's rim, and the face may be uneven. Above both, the wall is whole.
    unevenness_mm = max(0, np.percentile(plane.heights(opening.points_lps_mm), 95))
    blur_mm = _blur_mm(field, plane.normal_lps)
    count = min(int(np.ceil((unevenness_mm + blur_mm) / SPACING_MM)), grid.shape[0] - 1 - base)
    # From there the wall goes on down to the ostium at its own taper.
    growth = _taper(field, plane.shifted(count * SPACING_MM)) * SPACING_MM / (0.7 * blur_mm)
    # Over several layers, since one alone shows the voxels' staircase.
    layers = special.ndtri(np.clip(values[base + count :][:_LAYERS], 1e-5, 1 - 1e-5))
    edge = layers.mean(axis=0) + growth * (len(layers) - 1) / 2
    for step in range(count + 1):
        layer = values[base + count - step]
        layer[near_face] = special.ndtr(edge + growth * step)[near_face]
    behind = values[base - round(_EXTENSION_MM / SPACING_MM) : base]
    np.maximum(behind, values[base] * near_face, out=behind)
    return Volume(values, grid)


def _taper(field: Volume, plane: Plane) -> float:
    """By how many mm the radius falls, per mm inward."""
    sections = {along: section_of(field, plane.shifted(along)) for along in (0.5, 2, 3.5, 5)}
    radii = {along: each.area_derived_mm / 2 for along, each in sections.items() if each}
    if len(radii) < len(sections):
        return 0.0
    return float(np.clip(-np.polyfit(list(radii), list(radii.values()), 1)[0], -0.4, 0.4))


def _blur_mm(field: Volume, direction: np.ndarray) -> float:
    steps_mm = direction @ field.grid.index_to_lps[:3, :3]
    return float(np.clip(1.2 * np.linalg.norm(steps_mm), 0.75, 2.5))
