"""Occluder sizes, looked up in a table that users can replace."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.files import require_readable
from leftatrium.measure.sections import Section
from leftatrium.tables import Row, read_table

SHIPPED_TABLE = Path(__file__).with_name("devices.csv")
ZONE_NAMES = {"watchman": "Watchman FLX", "amulet": "Amulet"}
LOOK_UP_NOTE = (
    "Device sizes are a look-up in published ranges, not a recommendation. Check them against the "
    "maker's current instructions for use."
)
_DIAMETERS = {
    "max": "max_diameter_mm",
    "mean": "mean_diameter_mm",
    "area": "area_derived_mm",
    "perimeter": "perimeter_derived_mm",
}
_NUMBERS = ("size_mm", "from_mm", "to_mm", "depth_needed_mm")


@dataclass(frozen=True)
class Fit:
    device: str
    size_mm: float
    # Which diameter the table's range is for.
    diameter: str
    compression_percent: float
    depth_needed_mm: float
    deep_enough: bool


@dataclass(frozen=True)
class DeviceSize:
    device: str
    zone: str
    diameter: str
    size_mm: float
    from_mm: float
    to_mm: float
    depth_needed_mm: float

    def fit(self, section: Section, depth_mm: float) -> Fit | None:
        # As shown, so that a reader's own look-up agrees.
        diameter_mm = round(section.diameters_mm[_DIAMETERS[self.diameter]], 1)
        if not self.from_mm <= diameter_mm <= self.to_mm:
            return None
        compression = 100 * (1 - diameter_mm / self.size_mm)
        deep_enough = round(depth_mm, 1) >= self.depth_needed_mm
        return Fit(
            self.device, self.size_mm, self.diameter, compression, self.depth_needed_mm, deep_enough
        )


def read_devices(path: str | Path | None = None) -> list[DeviceSize]:
    path = Path(path or SHIPPED_TABLE)
    require_readable(path)
    return list(_sizes_in(path.absolute(), path.stat().st_mtime_ns, path.stat().st_size))


@functools.lru_cache(maxsize=4)
def _sizes_in(path: Path, *_version: int) -> list[DeviceSize]:
    sizes = [_size_in(row) for row in read_table(path, ["device", "zone", "diameter", *_NUMBERS])]
    if not sizes:
        raise InputError(f"{path} lists no device.")
    return sizes


def _size_in(row: Row) -> DeviceSize:
    for column, choices in [("zone", ZONE_NAMES), ("diameter", _DIAMETERS)]:
        if row[column].lower() not in choices:
            raise row.error(f"{column} must be one of {', '.join(choices)}")
    if not row["device"]:
        raise row.error("it names no device")
    size, lowest, highest, depth = (row.number(column) or 0 for column in _NUMBERS)
    if not (0 < lowest < highest <= size < 100 and 0 < depth < 100):
        raise row.error("it needs from_mm < to_mm <= size_mm and a depth, all from 0 to 100")
    return DeviceSize(
        row["device"], row["zone"].lower(), row["diameter"].lower(), size, lowest, highest, depth
    )
