"""The slow half of measuring an appendage: what depends on its mask and not on any plane."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from leftatrium.errors import InputError
from leftatrium.imaging.filling import has_filling_defect
from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.masks import is_cut_off, largest_component, trim
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import volume_ml
from leftatrium.measure.curves import Curve
from leftatrium.measure.lumen import opened
from leftatrium.measure.mesh import Mesh
from leftatrium.measure.occupancy import occupancy
from leftatrium.measure.ostium import Opening, flat_opening, opening_into
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import Section, section_of
from leftatrium.measure.skeleton import Lobe, Skeleton

_SMALLEST_ML, _LARGEST_SIDE_MM = 0.05, 150.0
PLACED_BY_USER = "placed by the user"
_MEETS_ATRIUM = "where it meets the atrium"
_FARTHEST_RIM_MM = 6.0
_NEIGHBOURHOOD_MM = 40.0
_PROFILE_STEP_MM = 1.5


@dataclass(frozen=True, eq=False)
class Interior:
    """What can be known only once the ostium is."""

    ostium: Section
    # How the ostium was found.
    source: str
    lumen: Volume
    centreline: Curve
    side_lobes: list[Lobe]
    # Sections square to the centreline, by their distance along it.
    profile: dict[float, Section]


@dataclass(frozen=True, eq=False)
class AppendageShape:
    volume_ml: float
    mesh: Mesh
    interior: Interior | None
    vein_opening: Opening | None
    field_of_view: Grid
    slice_mm: float
    cut_off: bool
    # None without the scan.
    filling_defect: bool | None
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        mask: Volume,
        *,
        atrium: Volume | None = None,
        vein: Volume | None = None,
        scan: Volume | None = None,
        ostium: Plane | None = None,
    ) -> AppendageShape:
        """`ostium` is a user's plane, for a mask whose ostium cannot be found."""
        whole = trim(mask)
        if whole is None or volume_ml(whole) < _SMALLEST_ML:
            raise InputError("The mask is empty or next to it, so there is nothing to measure.")
        main = trim(whole.with_voxels(largest_component(whole.voxels != 0, diagonal=True)))
        assert main is not None
        if np.ptp(main.grid.bounds_lps_mm, axis=0).max() > _LARGEST_SIDE_MM or volume_ml(main) > 80:
            raise InputError(
                f"The mask is too large for an appendage (the limits are 80 mL and "
                f"{_LARGEST_SIDE_MM:.0f} mm). Check its label, and the structure."
            )
        notes = []
        if (stray_ml := volume_ml(whole) - volume_ml(main)) > 0.01:
            notes.append(f"Loose parts of {stray_ml:.2f} mL count for the volume alone.")
        field = occupancy(main)
        mesh = Mesh.round(field)
        atrium, vein = (_nearby(each, main) for each in (atrium, vein))
        interior = (
            _interior(field, mesh, opening_into(mesh, atrium), _MEETS_ATRIUM) if atrium else None
        )
        if interior is None:
            interior = _interior(field, mesh, flat_opening(mesh, field), "the mask's flat face")
            if atrium and interior:
                notes.append(
                    "The atrium's mask meets the appendage's in no plane, and was not used."
                )
        if interior is None and ostium is not None:
            interior = _interior(field, mesh, _opening_at(field, mesh, ostium), PLACED_BY_USER)
        return cls(
            volume_ml(whole),
            mesh,
            interior,
            opening_into(Mesh.of(vein), atrium) if _is_sizeable(vein) and vein and atrium else None,
            (scan or mask).grid,
            max(float(each.grid.spacing_mm.max()) for each in (scan or mask, mask)),
            is_cut_off(mask, scan),
            has_filling_defect(scan, main) if scan else None,
            tuple(notes),
        )


def _nearby(neighbour: Volume | None, mask: Volume) -> Volume | None:
    if neighbour is None:
        return None
    region = Grid.covering(widen(mask.grid.bounds_lps_mm, _NEIGHBOURHOOD_MM), 1.0)
    part = neighbour.crop(neighbour.grid.window_round(region))
    return part.with_voxels(part.voxels != 0)


def _is_sizeable(vein: Volume | None) -> bool:
    return volume_ml(vein) > 0.2


def _opening_at(field: Volume, mesh: Mesh, plane: Plane) -> Opening | None:
    section = section_of(field, plane.facing(mesh.points_lps_mm.mean(axis=0) - plane.centre_lps_mm))
    return Opening(section.plane, section.contour_lps_mm) if section else None


def _interior(field: Volume, mesh: Mesh, opening: Opening | None, source: str) -> Interior | None:
    if opening is None:
        return None
    lumen = opened(field, mesh, opening)
    ostium = section_of(lumen, opening.plane)
    # A face that is bent round a corner gives a plane whose outline hangs in the air.
    rim_mm = KDTree(mesh.points_lps_mm).query(ostium.contour_lps_mm)[0].max() if ostium else 0
    if ostium is None or rim_mm > _FARTHEST_RIM_MM:
        return None
    skeleton = Skeleton(lumen, ostium, field)
    line = skeleton.centreline
    sections = {
        along: section_of(lumen, line.plane_at(along)) if along else ostium
        for along in np.arange(0, line.length_mm, _PROFILE_STEP_MM).tolist()
    }
    profile = {along: section for along, section in sections.items() if section}
    return Interior(ostium, source, lumen, line, skeleton.side_lobes(), profile)
