"""Finding the veins and the appendage on an atrium's mask, and where each one opens."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from leftatrium.imaging.grid import unit
from leftatrium.imaging.masks import largest_component, parts_of
from leftatrium.imaging.volume import Volume
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import Section, section_of

# The body is where a ball of this share of the largest one fits.
_BALL_SHARE, _BALL_RANGE_MM = 0.62, (4.0, 15.0)
# A branch is told apart this far from the body, and goes on for at least this much.
_APART_MM, _SHORTEST_MM = 4.5, 2.0
_FORK_STEP_MM, _LATEST_FORK_MM = 2.0, 10.0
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
    outer = np.argwhere(beyond > 0.5)
    points, heights = grid.to_lps(outer), beyond[tuple(outer.T)]
    core_lps_mm, claimed = grid.to_lps(np.argwhere(core)[::5]), heights > _APART_MM
    branches, removed = [], np.zeros(grid.shape, bool)
    for own in _stumps(outer, heights, np.ones(len(outer), bool), _APART_MM, grid.voxel_ml):
        ostium = _ostium(field, points[own], heights[own], core_lps_mm)
        if ostium is None or _is_mitral_funnel(ostium, core_lps_mm):
            continue
        past = np.zeros(grid.shape, bool)
        offsets = np.linalg.norm(points - ostium.plane.centre_lps_mm, axis=1)
        stump = (ostium.plane.heights(points) > 0) & (offsets < ostium.max_diameter_mm / 2 + 5)
        kept = (stump & ~claimed) | (own & (stump | (offsets > ostium.max_diameter_mm / 2)))
        past[tuple(outer[kept].T)] = True
        past = largest_component(past)
        removed |= past
        branches.append(Branch(ostium, grid.to_lps(np.argwhere(past))))
    # A branch takes its soft edge along.
    return branches, removed | (ndimage.binary_dilation(removed, iterations=2) & ~inside)


def _stumps(
    indices: np.ndarray, heights: np.ndarray, among: np.ndarray, level_mm: float, voxel_ml: float
) -> list[np.ndarray]:
    """The parts above a level. One that forks soon after is two branches that touch."""
    chosen = among & (heights > level_mm)
    if not chosen.any():
        return []
    owners = np.zeros(len(indices), int)
    owners[chosen] = parts_of(indices[chosen])
    stumps = []
    for number in np.flatnonzero(np.bincount(owners)[1:] * voxel_ml >= _SMALLEST_ML) + 1:
        own, forks = owners == number, []
        if level_mm < _LATEST_FORK_MM:
            forks = _stumps(indices, heights, own, level_mm + _FORK_STEP_MM, voxel_ml)
        if len(forks) > 1:
            stumps += forks
        elif heights[own].max() >= level_mm + _SHORTEST_MM:
            stumps.append(own)
    return stumps


def _ostium(
    field: Volume, points: np.ndarray, heights: np.ndarray, core: np.ndarray
) -> Section | None:
    heights = heights - heights.min()
    base = points[heights < 2].mean(axis=0)
    gaps = np.linalg.norm(core - base, axis=1)
    away = unit(base - core[gaps < gaps.min() + 4].mean(axis=0))
    axis = Plane.through(base, away * 2 + points[heights < 12].mean(axis=0) - base)
    # Only the branch's own surroundings, or a neighbour that touches it would count too.
    widest_mm = min(
        _WIDEST_OSTIUM_MM, 2 * np.linalg.norm(points[heights < 2] - base, axis=1).max() + 10
    )
    sections = [section_of(field, axis.shifted(along)) for along in range(-6, 9)]
    for limit_mm in (widest_mm, _WIDEST_OSTIUM_MM):
        own = [each if each and each.max_diameter_mm < limit_mm else None for each in sections]
        slopes = [
            (max(_FUNNEL_SLOPE, (section.area_derived_mm - later.area_derived_mm) / 2), number)
            for number, (section, later) in enumerate(zip(own, own[2:], strict=False))
            if section and later
        ]
        if slopes:
            return own[min(slopes)[1]]
    return None


def _is_mitral_funnel(ostium: Section, core: np.ndarray) -> bool:
    direction = unit(ostium.plane.centre_lps_mm - core.mean(axis=0))
    return bool(direction[2] < -0.5 and direction[1] < 0)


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
    # Of three on the left, two are enough for the veins.
    if appendage is not None and forwardness(appendage) < (0.2 if len(left) < 3 else -0.05):
        appendage = None
    veins = {}
    for side, own in [("right", [b for b in branches if b not in left]), ("left", left)]:
        ordered = sorted((b for b in own if b is not appendage), key=lambda b: -place(b)[2])
        names = [f"middle {number}" for number in range(1, len(ordered) - 1)]
        names = ["superior", *(["middle"] if len(names) == 1 else names), "inferior"]
        for name, vein in zip(names if len(ordered) > 1 else ["single"], ordered, strict=False):
            veins[f"{side} {name}"] = vein
    return veins, appendage
