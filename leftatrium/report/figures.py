"""Figures as people read them, for the command, the panels and the report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leftatrium.measure.devices import LOOK_UP_NOTE, ZONE_NAMES, Fit
from leftatrium.measure.projections import suggested_view, view_name

if TYPE_CHECKING:
    from leftatrium.measure.appendage import AppendageFigures
    from leftatrium.measure.atrium import AtriumFigures
    from leftatrium.measure.comparison import Comparison
    from leftatrium.measure.landing_zones import LandingZone
    from leftatrium.measure.sections import Section

Rows = list[tuple[str, str]]
WITHHELD = "withheld"
NOT_REVIEWED = "automatic, not reviewed"
_APPENDAGE_NOTES = (
    "In brackets: how far a diameter moves if its plane shifts 2 mm / tilts 10°.",
    "The planes come from the mask's shape, which shows neither the circumflex artery nor the "
    "ridge's tip.",
    LOOK_UP_NOTE,
)
_ATRIUM_NOTES = (
    "The scan shows one phase, seldom the largest. Do not grade these volumes by echo limits.",
    "Diameters are the body's longest chords along the patient's axes.",
    "Veins that the mask joins or leaves out are not counted apart.",
)
_NAMES = {
    "volume_ml": "volume",
    "depth_mm": "depth",
    "centreline_length_mm": "length",
    "bend_angle_deg": "bend",
    "lobe_count": "lobes",
    "vein_distance_mm": "distance to the vein",
    "body_volume_ml": "body volume",
    "diameters_mm": "diameters",
    "sphericity_percent": "sphericity",
    **{zone: f"{name} zone" for zone, name in ZONE_NAMES.items()},
}


def comparison_rows(comparison: Comparison) -> Rows:
    rows = [
        ("Dice", comparison.dice, ".4f"),
        ("Jaccard", comparison.jaccard, ".4f"),
        ("Sensitivity", comparison.sensitivity, ".4f"),
        ("Specificity", comparison.specificity, ".4f"),
        ("Hausdorff distance (mm)", comparison.hd_mm, ".2f"),
        ("95% Hausdorff distance (mm)", comparison.hd95_mm, ".2f"),
        ("Mean surface distance (mm)", comparison.assd_mm, ".2f"),
        (f"Surface Dice at {comparison.tolerance_mm:g} mm", comparison.surface_dice, ".4f"),
        ("Volume (mL)", comparison.volume_ml, ".2f"),
        ("Reference volume (mL)", comparison.reference_volume_ml, ".2f"),
        ("Connected parts", comparison.components, "d"),
        ("Reference's connected parts", comparison.reference_components, "d"),
    ]
    return [
        (name, "undefined" if value is None else format(value, style))
        for name, value, style in rows
    ]


def withheld_lines(withheld: dict[str, str]) -> list[str]:
    """One for each reason."""
    by_reason: dict[str, list[str]] = {}
    for key, reason in withheld.items():
        by_reason.setdefault(reason, []).append(_NAMES.get(key, key.replace("_", " ")))
    return [f"Withheld because {why}: {', '.join(names)}." for why, names in by_reason.items()]


def figure_tables(figures: AppendageFigures | AtriumFigures) -> dict[str, Rows]:
    """By title."""
    from leftatrium.measure.appendage import AppendageFigures

    if isinstance(figures, AppendageFigures):
        return _appendage_tables(figures)
    return _atrium_tables(figures)


def notes_on(figures: AppendageFigures | AtriumFigures) -> tuple[str, ...]:
    from leftatrium.measure.appendage import AppendageFigures

    return _APPENDAGE_NOTES if isinstance(figures, AppendageFigures) else _ATRIUM_NOTES


def _shown(value: float | None, unit: str, digits: int = 1) -> str:
    return WITHHELD if value is None else f"{value:.{digits}f}{unit}"


def _appendage_tables(figures: AppendageFigures) -> dict[str, Rows]:
    neck, lobes, line = figures.neck, figures.lobes or [], figures.centreline
    body = [
        ("Volume", _shown(figures.volume_ml, " mL")),
        ("Depth, square to the ostium", _shown(figures.depth_mm, " mm")),
        ("Centreline length", _shown(line.length_mm if line else None, " mm")),
        ("Bend (180° is straight)", _shown(figures.bend_angle_deg, "°", 0)),
        ("Lobes", str(len(lobes) or WITHHELD)),
        *(
            (f"Lobe {number}", f"{lobe.length_mm:.0f} mm, {lobe.volume_ml:.1f} mL")
            for number, lobe in enumerate(lobes, start=1)
        ),
        ("Shape, from length, bend and lobes", figures.shape_class or WITHHELD),
    ]
    ostium = _section_rows(figures.ostium) if figures.ostium else [("Diameters", WITHHELD)]
    if figures.ostium:
        ostium.append(("Area", _shown(figures.ostium.area_mm2, " mm²", 0)))
        ostium.append(("Perimeter", _shown(figures.ostium.perimeter_mm, " mm")))
    ostium.append(("Rim to the left superior vein", _shown(figures.vein_distance_mm, " mm")))
    if neck:
        ostium.append(("Neck length", _shown(neck.length_mm, " mm", 0)))
        ostium.append(("Neck thickness", _shown(neck.thickness_mm, " mm")))
        ostium.append(("Neck direction", _direction(neck.direction_lps)))
    zones = {
        f"{name} landing zone": _zone_rows(figures.zones.get(zone))
        for zone, name in ZONE_NAMES.items()
    }
    return {"Appendage": body, "Ostium": ostium, **zones}


def _direction(direction_lps: tuple[float, ...]) -> str:
    names = [("right", "left"), ("anterior", "posterior"), ("inferior", "superior")]
    parts = sorted(zip(direction_lps, names, strict=True), key=lambda part: -abs(part[0]))
    return ", ".join(ends[share > 0] for share, ends in parts if abs(share) > 0.3)


def _section_rows(section: Section, zone: LandingZone | None = None) -> Rows:
    names = ("Max diameter", "Min diameter", "Mean diameter", "Area-derived", "Perimeter-derived")
    rows = []
    for name, (key, value) in zip(names, section.diameters_mm.items(), strict=True):
        text = f"{value:.1f} mm"
        if zone is not None:
            changes = (each and each[key] for each in (zone.shift_changes_mm, zone.tilt_changes_mm))
            text += (
                f" ({' / '.join(f'±{mm:.1f}' if isinstance(mm, float) else '?' for mm in changes)})"
            )
        rows.append((name, text))
    return rows


def _zone_rows(zone: LandingZone | None) -> Rows:
    if zone is None:
        return [("Diameters", WITHHELD)]
    sizes = [(f"{fit.device} {fit.size_mm:g}", _fit_text(fit)) for fit in zone.fits or []]
    return [
        *_section_rows(zone.section, zone),
        ("Depth", _shown(zone.depth_mm, " mm")),
        ("Edge-on C-arm view", view_name(suggested_view(zone.section.plane))),
        *(sizes or [("Sizes", WITHHELD if zone.fits is None else "none in the table fits")]),
    ]


def _fit_text(fit: Fit) -> str:
    depth = "deep enough" if fit.deep_enough else f"TOO SHALLOW (needs {fit.depth_needed_mm:g} mm)"
    return f"{fit.compression_percent:.0f}% compression ({fit.diameter}), {depth}"


def _atrium_tables(figures: AtriumFigures) -> dict[str, Rows]:
    body = [
        ("Mask volume", _shown(figures.volume_ml, " mL")),
        ("Body, without veins and appendage", _shown(figures.body_volume_ml, " mL")),
    ]
    if figures.body_volume_index_ml_m2:
        body.append(("Body volume index", _shown(figures.body_volume_index_ml_m2, " mL/m²")))
    for name, value in (figures.diameters_mm or {}).items():
        body.append((f"{name.capitalize()} diameter", _shown(value, " mm", 0)))
    body.append(("Sphericity", _shown(figures.sphericity_percent, "%")))
    count = WITHHELD if "vein_count" in figures.withheld else str(len(figures.veins))
    ostia = [
        (name.capitalize(), f"{each.max_diameter_mm:.0f} × {each.min_diameter_mm:.0f} mm")
        for name, each in figures.sections.items()
    ]
    return {"Atrium": body, "Ostia": [("Vein stumps in the mask", count), *ostia]}
