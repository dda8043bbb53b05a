"""Finding the veins and the appendage on an atrium's mask, and where each one opens."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from leftatrium.imaging.grid import unit
from leftatrium.imaging.masks import largest_component
from leftatrium.imaging.volume import Volume
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import Section, section_of

# The body is where a ball of this share of the largest one fits.
_BALL_SHARE, _BALL_RANGE_MM = 0.62, (4.0, 15.0)
# A branch is told apart this far from the body, and reaches at least this far.
_APART_MM, _SHORTEST_MM = 4.5, 6.5
_SMALLEST_ML = 0.08
# The ostium is where the funnel's diameter first falls by less than this, per mm.
_FUNNEL_SLOPE = 0.9
_WIDEST_OSTIUM_MM = 42.0


@dataclass(frozen=True, eq=False)
class Branch:
    ostium: Section
    points_lps_mm: np.ndarray


def find_branches(field: Volume) -> tuple[list[Branch], np.ndarray]:
    """The branches of an occupancy on an upright grid, and the voxels that belong to them."""
    spacing, grid = field.grid.spacing_mm, field.grid
    inside = largest_component(field.voxels > 0.5)
    depth = ndimage.distance_transform_edt(inside, spacing)
    radius = min(np.clip(_BALL_SHARE * depth.max(), *_BALL_RANGE_MM), 0.9 * depth.max())
    core = largest_component(depth > radius)
    beyond = (ndimage.distance_transform_edt(~core, spacing) - radius) * inside
    parts, count = ndimage.label(beyond > _APART_MM)
    outer = np.argwhere(beyond > 0.5)
    points, heights, owners = grid.to_lps(outer), beyond[tuple(outer.T)], parts[tuple(outer.T)]
    branches, removed = [], np.zeros(grid.shape, bool)
    for number in range(1, count + 1):
        own = owners == number
        if heights[own].max() < _SHORTEST_MM or own.sum() * grid.voxel_ml < _SMALLEST_ML:
            continue
        ostium = _ostium(field, points[own], heights[own], grid.to_lps(np.argwhere(core)[::5]))
        if ostium is None:
            continue
        past = np.zeros(grid.shape, bool)
        offsets = np.linalg.norm(points - ostium.plane.centre_lps_mm, axis=1)
        stump = (ostium.plane.heights(points) > 0) & (offsets < ostium.max_diameter_mm / 2 + 5)
        kept = (stump & (owners == 0)) | (own & (stump | (offsets > ostium.max_diameter_mm / 2)))
        past[tuple(outer[kept].T)] = True
        past = largest_component(past)
        removed |= past
        branches.append(Branch(ostium, grid.to_lps(np.argwhere(past))))
    # A branch takes its soft edge along.
    return branches, removed | (ndimage.binary_dilation(removed, iterations=2) & ~inside)


def _ostium(
    field: Volume, points: np.ndarray, heights: np.ndarray, core: np.ndarray
) -> Section | None:
    base = points[heights < _APART_MM + 2].mean(axis=0)
    gaps = np.linalg.norm(core - base, axis=1)
    away = unit(base - core[gaps < gaps.min() + 4].mean(axis=0))
    onward = points[heights < _APART_MM + 12].mean(axis=0) - base
    axis = Plane.through(base, away * 2 + onward)
    sections = [section_of(field, axis.shifted(along)) for along in range(-6, 7)]
    narrow = [
        each if each and each.max_diameter_mm < _WIDEST_OSTIUM_MM else None for each in sections
    ]
    for section, later in zip(narrow, narrow[2:], strict=False):
        if (
            section
            and later
            and section.area_derived_mm - later.area_derived_mm < 2 * _FUNNEL_SLOPE
        ):
            return section
    return None


def name_branches(
    branches: list[Branch], body_lps_mm: np.ndarray
) -> tuple[dict[str, Branch], Branch | None]:
    """The veins by name, and the appendage: the left branch that reaches farthest forward."""
    centre = body_lps_mm.mean(axis=0)

    def place(branch: Branch) -> np.ndarray:
        return np.asarray(branch.ostium.plane.centre_lps_mm - centre)

    def forwardness(branch: Branch) -> float:
        return -float(unit(branch.points_lps_mm.mean(axis=0) - centre)[1])

    left = [branch for branch in branches if place(branch)[0] > 0]
    appendage = max(left, key=forwardness, default=None)
    if appendage is not None and forwardness(appendage) < 0.2:
        appendage = None
    veins = {}
    for side, own in [("right", [b for b in branches if b not in left]), ("left", left)]:
        ordered = sorted((b for b in own if b is not appendage), key=lambda b: -place(b)[2])
        names = [f"middle {number}" for number in range(1, len(ordered) - 1)]
        names = ["superior", *(["middle"] if len(names) == 1 else names), "inferior"]
        for name, vein in zip(names if len(ordered) > 1 else ["single"], ordered, strict=False):
            veins[f"{side} {name}"] = vein
    return veins, appendage
