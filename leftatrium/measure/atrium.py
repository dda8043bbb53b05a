"""An atrium's figures: its body without veins and appendage, and the veins' ostia."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import ndimage

from leftatrium.errors import InputError
from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.masks import NEAR_EDGE_MM, is_cut_off, largest_component, trim
from leftatrium.imaging.volume import Volume
from leftatrium.measure.atrium_branches import Branch, find_branches, name_branches
from leftatrium.measure.comparison import volume_ml
from leftatrium.measure.mesh import Mesh
from leftatrium.measure.occupancy import occupancy
from leftatrium.measure.sections import Section

_SPACING_MM = 1.25
_SMALLEST_ML, _LARGEST_SIDE_MM = 5.0, 260.0
_AREA_RANGE_M2 = (0.2, 4.0)
_OF_BODY = ("body_volume_ml", "diameters_mm", "sphericity_percent")


@dataclass(eq=False)
class AtriumFigures:
    """A figure that cannot be trusted is None, and `withheld` says why."""

    mesh: Mesh
    body_mesh: Mesh
    volume_ml: float | None = None
    body_volume_ml: float | None = None
    body_volume_index_ml_m2: float | None = None
    # The longest chords along the patient's axes.
    diameters_mm: dict[str, float] | None = None
    sphericity_percent: float | None = None
    veins: dict[str, Branch] = field(default_factory=dict)
    appendage: Branch | None = None
    withheld: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def sections(self) -> dict[str, Section]:
        branches = self.veins | ({"appendage": self.appendage} if self.appendage else {})
        return {name: branch.ostium for name, branch in branches.items()}

    def as_dict(self) -> dict[str, Any]:
        counted = "vein_count" not in self.withheld
        return {
            "volume_ml": self.volume_ml,
            "body_volume_ml": self.body_volume_ml,
            "body_volume_index_ml_m2": self.body_volume_index_ml_m2,
            "diameters_mm": self.diameters_mm,
            "sphericity_percent": self.sphericity_percent,
            "vein_count": len(self.veins) if counted else None,
            "veins": [{"name": name} | vein.ostium.as_dict() for name, vein in self.veins.items()],
            "appendage_ostium": self.appendage and self.appendage.ostium.as_dict(),
            "withheld": self.withheld,
            "warnings": self.warnings,
        }


def measure_atrium(
    mask: Volume, *, scan: Volume | None = None, surface_area_m2: float | None = None
) -> AtriumFigures:
    """With the body surface area, the volume is also indexed."""
    if (
        surface_area_m2 is not None
        and not _AREA_RANGE_M2[0] <= surface_area_m2 <= _AREA_RANGE_M2[1]
    ):
        raise InputError("The body surface area must be in square metres, from 0.2 to 4.")
    whole = trim(mask)
    if whole is None or volume_ml(whole) < _SMALLEST_ML:
        raise InputError(
            f"The mask is empty or under {_SMALLEST_ML:g} mL, too small for an atrium."
        )
    if np.ptp(whole.grid.bounds_lps_mm, axis=0).max() > _LARGEST_SIDE_MM:
        raise InputError(
            f"The mask spans more than {_LARGEST_SIDE_MM:.0f} mm, too much for an atrium. Check "
            "its label, and remove loose parts."
        )
    grid = Grid.covering(widen(whole.grid.bounds_lps_mm, 5), _SPACING_MM)
    smooth = Volume(resampled(occupancy(whole), grid), grid)
    branches, removed = find_branches(smooth)
    body = largest_component((smooth.voxels > 0.5) & ~removed)
    shares = smooth.voxels * ndimage.binary_dilation(body, iterations=2) * ~removed
    figures = AtriumFigures(Mesh.round(smooth), Mesh.of(Volume(body, grid)))
    figures.veins, figures.appendage = name_branches(branches, grid.to_lps(np.argwhere(body)))
    if not figures.veins:
        figures.withheld["vein_count"] = "the mask has no vein stump that is long enough"
    if figures.appendage is None:
        figures.warnings.append(
            "No appendage was told apart. If the mask holds one, it counts as body or as a vein."
        )
    if is_cut_off(mask, scan):
        edges = (scan or mask).grid
        if (~edges.contains(figures.body_mesh.points_lps_mm, -NEAR_EDGE_MM)).mean() > 0.03:
            reason = "the atrium is cut off by the scan's edge"
            figures.withheld |= dict.fromkeys(("volume_ml", *_OF_BODY, "vein_count"), reason)
            return figures
        figures.warnings.append("A vein or the appendage runs out of the scan.")
    figures.volume_ml = volume_ml(whole)
    figures.body_volume_ml = figures.volume_ml * float(shares.sum() / smooth.voxels.sum())
    if surface_area_m2:
        figures.body_volume_index_ml_m2 = figures.body_volume_ml / surface_area_m2
    figures.diameters_mm = {
        name: float(shares.sum(axis=axis).max()) * _SPACING_MM
        for name, axis in [("anteroposterior", 1), ("transverse", 2), ("superoinferior", 0)]
    }
    figures.sphericity_percent = sphericity(figures.body_mesh)
    return figures


def sphericity(mesh: Mesh) -> float:
    """Bisbal's: 100 (1 - s / r), over the distances from the surface to its centroid."""
    areas, centres = mesh.areas_mm2, mesh.centres_lps_mm
    radii = np.linalg.norm(centres - np.average(centres, axis=0, weights=areas), axis=1)
    mean = np.average(radii, weights=areas)
    return float(100 * (1 - np.sqrt(np.average((radii - mean) ** 2, weights=areas)) / mean))
