"""Fiducials as Slicer saves them: .mrk.json (points or a box), .fcsv, and exported tables."""

from __future__ import annotations

import csv
import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.fiducials import FIDUCIAL_NAMES
from leftatrium.imaging.grid import bounds_of
from leftatrium.tables import read_text

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/"
    "Schema/markups-schema-v1.0.3.json#"
)
_LARGEST_FILE_BYTES = 5_000_000
_SIGNS_TO_LPS = {"lps": (1, 1, 1), "1": (1, 1, 1), "ras": (-1, -1, 1), "0": (-1, -1, 1)}
_IS_PLACED = {"defined": True, "undefined": False, "preview": False, "missing": False}
_MM_PER_UNIT = {"mm": 1.0, "um": 0.001, "cm": 10.0, "m": 1000.0}
# In an .fcsv row, two columns without a heading follow the named ones. The first is the status.
_FCSV_STATUS_COLUMN, _FCSV_UNPLACED = 14, ("0", "1", "3")


def read_fiducials(path: str | Path) -> np.ndarray:
    """The placed points, as rows of LPS mm. A box gives the four points that span it."""
    path = Path(path)
    if path.suffix.lower() == ".json":
        return _read_json(path)
    if path.suffix.lower() in (".fcsv", ".csv", ".tsv", ".txt"):
        return _read_table(path)
    raise InputError(f"{path} is not a markups file. Save the points as .mrk.json or .fcsv.")


def write_fiducials(points_lps_mm: np.ndarray, path: Path) -> None:
    points = [
        {"label": name, "position": position, "positionStatus": "defined"}
        for name, position in zip(FIDUCIAL_NAMES, points_lps_mm.tolist(), strict=True)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
    with written_whole(path) as draft:
        draft.write_text(json.dumps({"@schema": _SCHEMA, "markups": [markup]}, indent=1))


def _signs(system: str, path: Path) -> np.ndarray:
    if system.strip().lower() not in _SIGNS_TO_LPS:
        raise InputError(f"{path} must say whether its coordinate system is LPS or RAS.")
    return np.array(_SIGNS_TO_LPS[system.strip().lower()])


def _read_json(path: Path) -> np.ndarray:
    try:
        markups = json.loads(read_text(path, _LARGEST_FILE_BYTES))["markups"]
        return np.concatenate([np.empty((0, 3))] + [_points_of(each, path) for each in markups])
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not valid JSON: {error.msg} on line {error.lineno}."
        ) from error
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a Slicer markups file.") from error


def _points_of(markup: dict[str, Any], path: Path) -> np.ndarray:
    if markup.get("type") == "ROI":
        corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * markup["size"]
        axes = np.reshape(markup.get("orientation", np.eye(3)), (3, 3))
        low, high = bounds_of(corners @ axes.T + markup["center"])
        points = [[*low[:2], high[2]], low, high, [*high[:2], low[2]]]
    else:
        points = [
            point["position"]
            for point in markup.get("controlPoints", [])
            if _IS_PLACED[point.get("positionStatus", "defined").strip().lower()]
        ]
    unit = markup.get("coordinateUnits", "mm")
    scale = _MM_PER_UNIT[(unit if isinstance(unit, str) else unit[0]).strip().lower()]
    # LPS is the schema's default.
    signs = _signs(markup.get("coordinateSystem", "LPS"), path)
    return np.array(points, dtype=float).reshape(len(points), 3) * signs * scale


def _read_table(path: Path) -> np.ndarray:
    lines = read_text(path, _LARGEST_FILE_BYTES).splitlines()
    stated = re.search(r"coordinate\s*system\s*=\s*(\w+)", "\n".join(lines), re.IGNORECASE)
    for number, line in enumerate(lines):
        heading = re.sub(r"#\s*columns\s*=", "", line.lower())
        names = [name.strip('" ') for name in re.split("[,;\t]", heading)]
        for axes in ("xyz", "lps", "ras"):
            if set(axes) <= set(names):
                # Files from before the coordinate system was stated are in RAS.
                old = "ras" if re.search("fiducial list file", lines[0], re.IGNORECASE) else ""
                system = axes if axes != "xyz" else stated[1] if stated else old
                rows = _placed_rows(lines, number + 1, names, axes, path)
                return np.reshape(rows, (-1, 3)) * _signs(system, path)
    raise InputError(
        f"{path} has no heading that names the columns x, y, z (or l, p, s or r, a, s)."
    )


def _placed_rows(
    lines: list[str], start: int, names: list[str], axes: str, path: Path
) -> list[list[float]]:
    points = []
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip(' \t,;"') or line.lstrip(' \t,;"').startswith("#"):
            continue
        # The comma comes last, since it may be a decimal mark.
        splits = (next(csv.reader([line], delimiter=mark)) for mark in ";\t,")
        cells = [cell.strip() for cell in max(splits, key=lambda each: min(len(each), len(names)))]
        row = dict(zip(names, cells, strict=False))
        status = cells[_FCSV_STATUS_COLUMN:][:1] if "associatednodeid" in names else []
        if row.get("defined", "1").lower() in ("0", "false") or set(status) & set(_FCSV_UNPLACED):
            continue
        try:
            points.append([float(row[axis].replace(",", ".").replace("−", "-")) for axis in axes])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"Line {number} of {path} lacks three numbers for its point."
            ) from error
    return points
