"""Finding the face with which a mask opens into the atrium."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leftatrium.imaging.grid import unit
from leftatrium.imaging.interpolation import values_at
from leftatrium.imaging.masks import parts_of
from leftatrium.imaging.volume import Volume
from leftatrium.measure.mesh import Mesh
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import section_of

_SMALLEST_AREA_MM2 = 12.0
_CANDIDATES = 300
_FACING = np.cos(np.radians(35))
_FLAT = np.cos(np.radians(17))
# Behind a cut the wall runs on, and behind a flat side it flares out: this many mm per mm.
_MOST_FLARE, _BEHIND_MM = 1.0, 2.5
_USUAL_NORMAL_LPS = unit([0.5, -0.4, 0.7])


@dataclass(frozen=True, eq=False)
class Opening:
    """The plane's normal points away from the atrium."""

    plane: Plane
    points_lps_mm: np.ndarray


def opening_into(mesh: Mesh, atrium: Volume) -> Opening | None:
    """The largest patch of the wall that the atrium lies against."""
    reach_mm = 0.4 + 0.6 * atrium.grid.spacing_mm.max()
    touching = values_at(atrium, mesh.centres_lps_mm + reach_mm * mesh.normals) > 0.5
    face = _largest_patch(mesh, touching)
    if mesh.areas_mm2[face].sum() < _SMALLEST_AREA_MM2:
        return None
    # The mean of the normals is that of the rim, whatever the face's own shape.
    inward = -unit(mesh.areas_mm2[face] @ mesh.normals[face])
    centre = np.average(mesh.centres_lps_mm[face], axis=0, weights=mesh.areas_mm2[face])
    rough = Plane(centre, inward)
    flat = _flat_part(mesh, rough, 1.5, face)
    if mesh.areas_mm2[flat].sum() < 0.4 * mesh.areas_mm2[face].sum():
        return Opening(rough, mesh.centres_lps_mm[face])
    return _refined(mesh, flat, inward, 1.5, face)


def flat_opening(mesh: Mesh, field: Volume) -> Opening | None:
    """From shape alone: a cut face is flat, and as large as the lumen just behind it."""
    slack_mm = max(0.8, 0.6 * field.grid.spacing_mm.max())
    every = len(mesh.triangles) // 4000 + 1
    centres, normals, areas = (
        each[::every] for each in (mesh.centres_lps_mm, mesh.normals, mesh.areas_mm2)
    )
    seeds = slice(None, None, len(areas) // _CANDIDATES + 1)
    trials, levels = normals[seeds], (normals[seeds] * centres[seeds]).sum(axis=1)
    for _ in range(3):
        members = (trials @ normals.T > _FACING) & (
            np.abs(trials @ centres.T - levels[:, None]) < slack_mm
        )
        weights = members * areas + 1e-12
        trials = unit(weights @ normals)
        middles = weights @ centres / weights.sum(axis=1, keepdims=True)
        levels = (trials * middles).sum(axis=1)
    # Ranked by flatness too, or the long sides of a tube would come first.
    flat = (weights * (trials @ normals.T > _FLAT)).sum(axis=1)
    sizes, best, best_score = flat * (flat / weights.sum(axis=1)) ** 2, None, 0.0
    for _ in range(6):
        index = int(sizes.argmax())
        if sizes[index] * every < _SMALLEST_AREA_MM2:
            break
        sizes[(trials @ trials[index] > _FACING) & (np.abs(levels - levels[index]) < 4)] = 0
        face = _largest_patch(
            mesh, _flat_part(mesh, Plane(middles[index], -trials[index]), slack_mm)
        )
        if mesh.areas_mm2[face].sum() < _SMALLEST_AREA_MM2:
            continue
        opening = _refined(mesh, face, -trials[index], slack_mm)
        normal = opening.plane.normal_lps
        behind = section_of(field, opening.plane.shifted(_BEHIND_MM))
        area = float(mesh.areas_mm2[face & (mesh.normals @ normal < -_FLAT)].sum())
        if behind is None or area < max(_SMALLEST_AREA_MM2, 0.4 * behind.area_mm2):
            continue
        flare = max(0, behind.area_mm2 - area) / (behind.perimeter_mm * _BEHIND_MM)
        # A tube with two cut ends opens the way that appendages do.
        score = area * np.exp(-3 * flare) * (1 + 0.1 * normal @ _USUAL_NORMAL_LPS)
        if flare < _MOST_FLARE and score > best_score:
            best, best_score = opening, score
    return best


def _flat_part(
    mesh: Mesh, plane: Plane, slack_mm: float, within: np.ndarray | bool = True
) -> np.ndarray:
    near = np.abs(plane.heights(mesh.centres_lps_mm)) < slack_mm
    return np.asarray(near & (mesh.normals @ plane.normal_lps < -_FACING) & within)


def _refined(
    mesh: Mesh,
    face: np.ndarray,
    inward: np.ndarray,
    slack_mm: float,
    within: np.ndarray | bool = True,
) -> Opening:
    for _ in range(3):
        plane = Plane.fitted(mesh.centres_lps_mm[face], mesh.areas_mm2[face]).facing(inward)
        wider = _largest_patch(mesh, _flat_part(mesh, plane, slack_mm, within))
        face = wider if wider.sum() > 3 else face
    return Opening(plane, mesh.centres_lps_mm[face])


def _largest_patch(mesh: Mesh, chosen: np.ndarray) -> np.ndarray:
    """Triangles count as joined if they lie in neighbouring cells of 1.5 mm."""
    if not chosen.any():
        return chosen
    centres = mesh.centres_lps_mm[chosen]
    patches = parts_of(((centres - centres.min(axis=0)) / 1.5).astype(int), diagonal=True)
    largest = chosen.copy()
    largest[chosen] = patches == np.bincount(patches, mesh.areas_mm2[chosen]).argmax()
    return largest
