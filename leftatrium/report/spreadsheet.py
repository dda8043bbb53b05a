"""CSV files that are safe to open in a spreadsheet."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leftatrium.files import written_whole

if TYPE_CHECKING:
    from leftatrium.measure.structures import Figures

_SECTION = ("max_diameter_mm", "min_diameter_mm", "perimeter_derived_mm", "area_mm2")
# Each is a path into the JSON of `leftatrium measure`.
FIGURE_COLUMNS = {
    "la": (
        *("volume_ml", "body_volume_ml", "sphericity_percent", "vein_count"),
        *(f"diameters_mm.{axis}" for axis in ("anteroposterior", "transverse", "superoinferior")),
    ),
    "laa": (
        *("volume_ml", "depth_mm", "centreline_length_mm", "bend_angle_deg", "lobe_count"),
        *("shape_class", "vein_distance_mm"),
        *(f"ostium.{name}" for name in _SECTION),
        *(
            f"landing_zones.{zone}.{name}"
            for zone in ("watchman", "amulet")
            for name in (*_SECTION, "depth_mm")
        ),
    ),
}


def figure_cells(figures: Figures) -> dict[str, Any]:
    """A figure that is withheld leaves its cell empty."""
    found, cells = figures.as_dict(), {}
    for column in FIGURE_COLUMNS["laa" if "ostium" in found else "la"]:
        value: Any = found
        for key in column.split("."):
            value = value and value[key]
        cells[column] = round(float(value), 2) if isinstance(value, float) else value
    return cells


def write_csv(path: Path, rows: Iterable[Sequence[str | float | None]]) -> None:
    # The byte-order mark makes Excel read UTF-8.
    with (
        written_whole(path) as draft,
        draft.open("w", newline="", encoding="utf-8-sig", errors="replace") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: str | float | None) -> str | float | None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
