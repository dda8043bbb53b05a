"""Where each occluder would sit, and what fits there."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from leftatrium.imaging.grid import unit
from leftatrium.imaging.volume import Volume
from leftatrium.measure.curves import Curve
from leftatrium.measure.devices import DeviceSize, Fit
from leftatrium.measure.planes import Plane
from leftatrium.measure.projections import edge_on_views, suggested_view
from leftatrium.measure.sections import Section, section_of

SHIFT_MM, TILT_DEG = 2.0, 10.0
_INSIDE_MM = 10.0
# Where the ridge lies from the ostium's centre, if there is no vein to show it.
_USUAL_RIDGE_LPS = np.array([0.2, 0.8, 0.55])


@dataclass(frozen=True, eq=False)
class LandingZone:
    section: Section
    # The largest change of each diameter when the plane is shifted, and when it is tilted.
    shift_changes_mm: dict[str, float] | None
    tilt_changes_mm: dict[str, float] | None
    depth_mm: float | None
    fits: list[Fit] | None

    @classmethod
    def at(
        cls,
        lumen: Volume,
        section: Section,
        depth_mm: float | None,
        sizes: Sequence[DeviceSize] | None,
    ) -> LandingZone:
        plane = section.plane
        shifted = [plane.shifted(sign * SHIFT_MM) for sign in (-1, 1)]
        tilted = plane.tilted_all_round(TILT_DEG, 6)
        fits = None
        if sizes is not None and depth_mm is not None:
            fits = [fit for size in sizes if (fit := size.fit(section, depth_mm))]
        changes = (_changes(lumen, section, planes) for planes in (shifted, tilted))
        return cls(section, next(changes), next(changes), depth_mm, fits)

    def as_dict(self) -> dict[str, Any]:
        primary, secondary = suggested_view(self.section.plane).tolist()
        return self.section.as_dict() | {
            "depth_mm": self.depth_mm,
            "change_if_shifted_2_mm": self.shift_changes_mm,
            "change_if_tilted_10_deg": self.tilt_changes_mm,
            "sizes": None if self.fits is None else list(map(dataclasses.asdict, self.fits)),
            "c_arm": {
                "suggested": {"lao_deg": primary, "cranial_deg": secondary},
                "edge_on_lao_cranial_deg": edge_on_views(self.section.plane)[::20]
                .round(1)
                .tolist(),
            },
        }


def automatic_planes(
    ostium: Section, centreline: Curve, vein_lps_mm: np.ndarray | None
) -> dict[str, Plane]:
    """None for an appendage that ends before them."""
    if centreline.length_mm <= _INSIDE_MM:
        return {}
    amulet = Plane(
        centreline.at(_INSIDE_MM), centreline.direction(_INSIDE_MM / 2, 3 * _INSIDE_MM / 2)
    )
    # From the rim over the circumflex artery, to a point inside the opposite rim: the ridge.
    centre, normal = ostium.plane.centre_lps_mm, ostium.plane.normal_lps
    ridge = _USUAL_RIDGE_LPS if vein_lps_mm is None else vein_lps_mm - centre
    ridge = unit(ridge - (ridge @ normal) * normal + 1e-6 * ostium.plane.axes[0])
    reaches = (ostium.contour_lps_mm - centre) @ ridge
    neck = unit(centreline.at(_INSIDE_MM) - centre)
    start, end = centre + reaches.min() * ridge, centre + reaches.max() * ridge + _INSIDE_MM * neck
    tilted = np.cross(np.cross(normal, ridge), end - start)
    return {"watchman": Plane.through((start + end) / 2, tilted).facing(normal), "amulet": amulet}


def _changes(lumen: Volume, section: Section, planes: list[Plane]) -> dict[str, float] | None:
    others = [section_of(lumen, plane) for plane in planes]
    if None in others:
        return None
    return {
        name: max(abs(other.diameters_mm[name] - value) for other in others if other)
        for name, value in section.diameters_mm.items()
    }
