"""The appendage's depth, and whether it hangs on the exact tilt of the ostium."""

from __future__ import annotations

from dataclasses import dataclass

from leftatrium.imaging.volume import Volume
from leftatrium.measure.planes import Plane
from leftatrium.measure.skeleton import distance_to_wall

_TILT_DEG = 5.0
_UNSTEADY_RATIO = 1.5


@dataclass(frozen=True)
class Depth:
    square_mm: float
    # Over slight tilts. They lie far apart where the line just clears or just meets a fold.
    least_mm: float
    most_mm: float

    @classmethod
    def behind(cls, ostium: Plane, lumen: Volume) -> Depth:
        planes = [ostium, *ostium.tilted_all_round(_TILT_DEG, 8)]
        depths = [distance_to_wall(lumen, ostium.centre_lps_mm, each.normal_lps) for each in planes]
        return cls(depths[0], min(depths), max(depths))

    @property
    def unsteady(self) -> bool:
        return self.most_mm > _UNSTEADY_RATIO * self.least_mm

    @property
    def usable_mm(self) -> float:
        """What a device can count on."""
        return self.least_mm if self.unsteady else self.square_mm

    @property
    def warnings(self) -> list[str]:
        warning = (
            f"The depth runs from {self.least_mm:.1f} to {self.most_mm:.1f} mm if the ostium tilts "
            f"by {_TILT_DEG:.0f}°, so the Amulet is checked against the least."
        )
        return [warning] if self.unsteady else []
