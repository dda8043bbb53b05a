"""The report's pictures, each a row of panels across the page."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from leftatrium.imaging.volume import Volume
from leftatrium.measure.appendage import AppendageFigures
from leftatrium.measure.atrium import AtriumFigures
from leftatrium.measure.devices import ZONE_NAMES
from leftatrium.measure.planes import PLANE_COLOURS
from leftatrium.measure.projections import (
    detector_direction,
    edge_on_views,
    suggested_view,
    view_name,
)
from leftatrium.report.overlay import cut_through, draw_slices, grey_window
from leftatrium.report.surfaces import draw_surface

_WIDTH_INCHES = 9.0
_CUTS = [("Axial", 0.7), ("Axial", 0.4), ("Coronal", 0.5), ("Sagittal", 0.5)]
_APPENDAGE_VIEWS_DEG = [(-25, 25), (-25, -25), (45, 0), (90, 0)]
_ATRIUM_VIEWS = {
    "From behind": (0, 1, 0),
    "From the front": (0, -1, 0),
    "From the left": (1, 0, 0),
    "From above (front at the bottom)": (0, -0.02, 1),
}


def pictures_of(
    scan: Volume, labels: Volume, figures: AppendageFigures | AtriumFigures
) -> dict[str, Figure]:
    """By caption."""
    slices, panels = _row(len(_CUTS))
    draw_slices(panels, _CUTS, scan, labels)
    if isinstance(figures, AtriumFigures):
        return {
            "The body (red), what is cut off it (grey), and the ostia.": _atrium_views(figures),
            "The mask on the scan.": slices,
        }
    pictures = {
        "Ostium (green), Watchman FLX zone (blue), Amulet zone (magenta) and centreline.": (
            _appendage_views(figures)
        ),
        "The appendage (red), and any mask of the atrium (blue) and the vein (yellow).": slices,
    }
    if figures.ostium is not None:
        pictures["The scan in each plane, with a 10 mm bar."] = _sections(scan, figures)
        pictures["Sections square to the centreline, and the C-arm's edge-on views."] = _plots(
            figures
        )
    return pictures


def _row(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(_WIDTH_INCHES, _WIDTH_INCHES / 4 + 0.2))
    margins = {"left": 0.004, "right": 0.996, "bottom": 0, "top": 0.9, "wspace": 0.03}
    return figure, list(figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0])


def _appendage_views(figures: AppendageFigures) -> Figure:
    lines = [(each.contour_lps_mm, PLANE_COLOURS[name]) for name, each in figures.sections.items()]
    if figures.centreline:
        lines.append((figures.centreline.points_lps_mm, (0.13, 0.13, 0.13)))
    figure, panels = _row(len(_APPENDAGE_VIEWS_DEG))
    for axes, view in zip(panels, np.array(_APPENDAGE_VIEWS_DEG), strict=True):
        draw_surface(axes, figures.shape.mesh, "#f2bf4d", detector_direction(view), lines)
        axes.set_title(view_name(view), fontsize=9)
    return figure


def _atrium_views(figures: AtriumFigures) -> Figure:
    gaps, _ = KDTree(figures.body_mesh.points_lps_mm).query(
        figures.mesh.centres_lps_mm, distance_upper_bound=1.5
    )
    colours = np.where(np.isfinite(gaps)[:, None], [0.85, 0.45, 0.36], [0.75, 0.77, 0.8])
    figure, panels = _row(len(_ATRIUM_VIEWS))
    for axes, (name, direction) in zip(panels, _ATRIUM_VIEWS.items(), strict=True):
        lines = [
            (each.contour_lps_mm, PLANE_COLOURS["ostium" if key == "appendage" else "watchman"])
            for key, each in figures.sections.items()
            if each.plane.normal_lps @ direction > -0.5
        ]
        draw_surface(axes, figures.mesh, colours, np.array(direction), lines)
        axes.set_title(name, fontsize=9)
    return figure


def _sections(scan: Volume, figures: AppendageFigures) -> Figure:
    sections = figures.sections
    reach = 8 + max(section.max_diameter_mm for section in sections.values()) * 0.7
    images = [
        cut_through(scan, each.plane.grid([0, -reach, -reach], [0, reach, reach], reach / 100))
        for each in sections.values()
    ]
    window = grey_window(images)
    figure, panels = _row(len(sections))
    for axes, (name, section), image in zip(panels, sections.items(), images, strict=True):
        extent = (-reach, reach, reach, -reach)
        axes.imshow(image, cmap="gray", clim=window, extent=extent)
        outline = (section.contour_lps_mm - section.plane.centre_lps_mm) @ section.plane.axes.T
        axes.plot(*outline.T[::-1], color=PLANE_COLOURS[name], linewidth=1.3)
        axes.plot([2 - reach, 12 - reach], [reach - 2] * 2, color="#ffd84d", linewidth=2)
        size = f"{section.max_diameter_mm:.1f} × {section.min_diameter_mm:.1f} mm"
        axes.set_title(f"{ZONE_NAMES.get(name, 'Ostium')}: {size}", fontsize=9)
        axes.set_axis_off()
    return figure


def _plots(figures: AppendageFigures) -> Figure:
    figure = Figure(figsize=(_WIDTH_INCHES, 2.7))
    margins = {"left": 0.06, "right": 0.99, "bottom": 0.17, "top": 0.96, "wspace": 0.2}
    profile, views = figure.subplots(1, 2, gridspec_kw=margins)
    for name, style in [("max", "-"), ("mean", ":"), ("min", "--")]:
        values = [each.diameters_mm[f"{name}_diameter_mm"] for each in figures.profile.values()]
        profile.plot(list(figures.profile), values, style, color="0.2", label=name)
    profile.set(xlabel="Along the centreline (mm)", ylabel="Diameter (mm)", ylim=0)
    profile.legend(fontsize=8, loc="lower left", ncols=3)
    profile.set_visible(bool(figures.profile))
    for name, zone in figures.zones.items():
        plane, colour = zone.section.plane, PLANE_COLOURS[name]
        views.plot(*edge_on_views(plane).T, color=colour)
        views.plot(*suggested_view(plane), "o", color=colour)
    views.set(xlabel="RAO (−) to LAO (+), degrees", ylabel="CAU (−) to CRA (+)")
    views.set(xlim=(-90, 90), ylim=(-70, 70), xticks=range(-90, 91, 30), yticks=range(-60, 61, 30))
    for axes in (profile, views):
        axes.grid(color="0.9")
    return figure
