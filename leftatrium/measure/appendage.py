"""An appendage's figures. One that cannot be trusted is None, and `withheld` says why."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from leftatrium.imaging.grid import unit
from leftatrium.imaging.volume import Volume
from leftatrium.measure.appendage_shape import PLACED_BY_USER, AppendageShape, Interior
from leftatrium.measure.curves import Curve
from leftatrium.measure.depth import Depth
from leftatrium.measure.devices import ZONE_NAMES, DeviceSize, read_devices
from leftatrium.measure.landing_zones import LandingZone, automatic_planes
from leftatrium.measure.planes import Plane, angle_between
from leftatrium.measure.sections import Section, section_of
from leftatrium.measure.skeleton import Lobe

THICKEST_SLICE_MM = 1.5
# How far a section may reach behind the ostium, where the wall is only drawn on.
_RIM_MM = 1.5
_CUT_OFF = "the appendage is cut off by the scan's edge"
_UNFILLED = "a filling defect is suspected"
_NO_OSTIUM = "the ostium was not found: the mask has no flat face, nor one against an atrium"
_MISSES = "the plane does not cut the appendage"
_WHOLE_LENGTH = (
    "depth_mm",
    "centreline_length_mm",
    "bend_angle_deg",
    "lobe_count",
    "shape_class",
    "neck",
)
_FROM_OSTIUM = ("ostium", *_WHOLE_LENGTH, "vein_distance_mm", *ZONE_NAMES)


@dataclass(frozen=True)
class Neck:
    length_mm: float
    # The narrowest area-derived diameter.
    thickness_mm: float
    direction_lps: tuple[float, ...]


@dataclass(eq=False)
class AppendageFigures:
    shape: AppendageShape
    volume_ml: float | None = None
    ostium: Section | None = None
    ostium_source: str = ""
    centreline: Curve | None = None
    profile: dict[float, Section] = field(default_factory=dict)
    depth: Depth | None = None
    bend_angle_deg: float | None = None
    neck: Neck | None = None
    # The main lobe comes first.
    lobes: list[Lobe] | None = None
    vein_distance_mm: float | None = None
    vein_centre_distance_mm: float | None = None
    zones: dict[str, LandingZone] = field(default_factory=dict)
    # The ostium's and each landing zone's, whether or not they cut the appendage.
    planes: dict[str, Plane] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)

    @property
    def depth_mm(self) -> float | None:
        return self.depth.square_mm if self.depth else None

    @property
    def shape_class(self) -> str | None:
        """Kimura's rule."""
        if self.lobes is None or self.bend_angle_deg is None:
            return None
        if self.lobes[0].length_mm > 40:
            return "chicken wing" if self.bend_angle_deg < 100 else "windsock"
        return "cactus" if sum(lobe.length_mm > 10 for lobe in self.lobes) > 2 else "cauliflower"

    @property
    def sections(self) -> dict[str, Section]:
        ostium = {"ostium": self.ostium} if self.ostium else {}
        return ostium | {name: zone.section for name, zone in self.zones.items()}

    @property
    def warnings(self) -> list[str]:
        unchecked = "Without the scan, slice thickness and filling defects were not checked."
        of_depth = self.depth.warnings if self.depth else []
        return [*self.shape.notes, *of_depth, *[unchecked] * (self.shape.filling_defect is None)]

    def as_dict(self) -> dict[str, Any]:
        return {
            "volume_ml": self.volume_ml,
            "ostium": self.ostium and self.ostium.as_dict() | {"found": self.ostium_source},
            "depth_mm": self.depth_mm,
            "centreline_length_mm": self.centreline and self.centreline.length_mm,
            "bend_angle_deg": self.bend_angle_deg,
            "neck": self.neck and dataclasses.asdict(self.neck),
            "lobe_count": self.lobes and len(self.lobes),
            "lobes": self.lobes and list(map(dataclasses.asdict, self.lobes)),
            "shape_class": self.shape_class,
            "vein_distance_mm": self.vein_distance_mm,
            "vein_centre_distance_mm": self.vein_centre_distance_mm,
            "landing_zones": {
                name: self.zones[name].as_dict() if name in self.zones else None
                for name in ZONE_NAMES
            },
            "centreline_lps_mm": self.centreline
            and self.centreline.points_lps_mm.round(2).tolist(),
            "profile": [
                {"along_mm": along} | section.diameters_mm
                for along, section in self.profile.items()
            ],
            "withheld": self.withheld,
            "warnings": self.warnings,
        }


def measure_appendage(
    mask: Volume,
    *,
    atrium: Volume | None = None,
    vein: Volume | None = None,
    scan: Volume | None = None,
    devices: Sequence[DeviceSize] | None = None,
) -> AppendageFigures:
    """`atrium` gives the ostium, `vein` the ridge, and `scan` allows the safety checks."""
    shape = AppendageShape.of(mask, atrium=atrium, vein=vein, scan=scan)
    return figures_of(shape, devices or read_devices())


def figures_of(
    shape: AppendageShape,
    devices: Sequence[DeviceSize],
    adjusted: Mapping[str, Plane] | None = None,
) -> AppendageFigures:
    """Quick enough to follow a drag. `adjusted` holds planes in place of the automatic ones."""
    figures, adjusted = AppendageFigures(shape), adjusted or {}
    doubt = _CUT_OFF if shape.cut_off else _UNFILLED if shape.filling_defect else ""
    if doubt:
        figures.withheld["volume_ml"] = doubt
    else:
        figures.volume_ml = shape.volume_ml
    interior = shape.interior
    if interior is None:
        figures.withheld |= dict.fromkeys(_FROM_OSTIUM, doubt if shape.cut_off else _NO_OSTIUM)
        return figures
    line = interior.centreline

    def inward(plane: Plane) -> Plane:
        return plane.facing(line.direction(line.crossing_mm(plane)))

    figures.planes["ostium"] = inward(adjusted.get("ostium", interior.ostium.plane))
    ostium = _section(shape, interior, figures.planes["ostium"])
    if ostium is None:
        figures.withheld |= dict.fromkeys(_FROM_OSTIUM, _CUT_OFF if shape.cut_off else _MISSES)
        return figures
    start_mm = line.crossing_mm(ostium.plane) if "ostium" in adjusted else 0.0
    rest, vein = line.beyond(start_mm), shape.vein_opening
    figures.ostium = ostium
    figures.ostium_source = PLACED_BY_USER if "ostium" in adjusted else interior.source
    if doubt:
        figures.withheld |= dict.fromkeys(_WHOLE_LENGTH, doubt)
    else:
        _add_whole_length(figures, interior, ostium, start_mm)
    if vein is None:
        figures.withheld["vein_distance_mm"] = "no mask of the left superior vein meets the atrium"
    else:
        gaps, _ = KDTree(ostium.contour_lps_mm).query(vein.points_lps_mm)
        between = vein.plane.centre_lps_mm - ostium.plane.centre_lps_mm
        figures.vein_distance_mm = float(gaps.min())
        figures.vein_centre_distance_mm = float(np.linalg.norm(between))

    if doubt or shape.slice_mm > THICKEST_SLICE_MM + 0.005:
        thick = f"the slices are {shape.slice_mm:.1f} mm apart, over {THICKEST_SLICE_MM} mm"
        figures.withheld["device_sizes"] = doubt or thick
    planes = automatic_planes(ostium, rest, vein.plane.centre_lps_mm if vein else None)
    planes = {name: _clear_of_atrium(interior, plane) for name, plane in planes.items()}
    planes |= {name: inward(adjusted[name]) for name in ZONE_NAMES if name in adjusted}
    figures.planes |= planes
    for name in ZONE_NAMES:
        section = _section(shape, interior, planes[name]) if name in planes else None
        if section is None:
            figures.withheld[name] = _MISSES if name in planes else "the appendage is too short"
            continue
        if _enters_atrium(interior, section):
            figures.withheld[name] = "the plane runs past the ostium into the atrium"
            continue
        to_tip = float(np.linalg.norm(line.points_lps_mm[-1] - section.plane.centre_lps_mm))
        depth = figures.depth
        depth_mm = None if depth is None else to_tip if name == "watchman" else depth.usable_mm
        sizes = [size for size in devices if size.zone == name]
        allowed = "device_sizes" not in figures.withheld
        zone = LandingZone.at(interior.lumen, section, depth_mm, sizes if allowed else None)
        figures.zones[name] = zone
    return figures


def _section(shape: AppendageShape, interior: Interior, plane: Plane) -> Section | None:
    """None where it would measure the part that was only drawn on, or the scan's edge."""
    section = section_of(interior.lumen, plane)
    if section is None:
        return None
    base = interior.ostium.plane
    offset = section.plane.centre_lps_mm - base.centre_lps_mm
    in_atrium = offset @ base.normal_lps < -_RIM_MM and np.linalg.norm(offset) < 12
    at_edge = shape.cut_off and not shape.field_of_view.contains(section.contour_lps_mm, -1.5).all()
    return None if in_atrium or at_edge else section


def _enters_atrium(interior: Interior, section: Section) -> bool:
    return bool(interior.ostium.plane.heights(section.contour_lps_mm).min() < -_RIM_MM)


def _clear_of_atrium(interior: Interior, plane: Plane) -> Plane:
    """In an appendage that bends at once, the plane turns back towards the ostium's."""
    for share in (0, 0.25, 0.5, 0.75, 1):
        normal = (1 - share) * plane.normal_lps + share * interior.ostium.plane.normal_lps
        turned = Plane.through(plane.centre_lps_mm, normal)
        section = section_of(interior.lumen, turned)
        if section is None or not _enters_atrium(interior, section):
            break
    return turned


def _add_whole_length(
    figures: AppendageFigures, interior: Interior, ostium: Section, start_mm: float
) -> None:
    figures.centreline = line = interior.centreline.beyond(start_mm)
    length = line.length_mm
    figures.depth = Depth.behind(ostium.plane, interior.lumen)
    later = {along - start_mm: each for along, each in interior.profile.items() if along > start_mm}
    figures.profile = {0.0: ostium} | later
    part_mm = max(length / 4, min(6, length / 2))
    proximal = line.at(part_mm) - line.at(0)
    figures.bend_angle_deg = 180 - angle_between(
        proximal, line.at(length) - line.at(length - part_mm)
    )
    sides = [
        dataclasses.replace(lobe, leaves_at_mm=max(0, lobe.leaves_at_mm - start_mm))
        for lobe in interior.side_lobes
    ]
    main_ml = figures.shape.volume_ml - sum(lobe.volume_ml for lobe in sides)
    figures.lobes = [Lobe(length, main_ml, tuple(line.points_lps_mm[-1].tolist()), 0.0), *sides]
    figures.neck = _neck(line, figures.profile, sides, unit(proximal))


def _neck(line: Curve, profile: dict[float, Section], sides: list[Lobe], first: np.ndarray) -> Neck:
    """It ends at the first turn of 30°, widening by a fifth or side lobe, or else half way."""
    limit_mm = min([line.length_mm / 2, *(lobe.leaves_at_mm for lobe in sides)])
    end_mm, narrowest = 0.0, profile[0].area_derived_mm
    for along, section in profile.items():
        turned = along > 3 and angle_between(first, line.direction(along)) > 30
        if along > limit_mm or turned or section.area_derived_mm > 1.2 * narrowest:
            break
        end_mm, narrowest = along, min(narrowest, section.area_derived_mm)
    return Neck(end_mm, narrowest, tuple(unit(line.at(max(end_mm, 3)) - line.at(0)).tolist()))
