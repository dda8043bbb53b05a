"""Planes in the patient, and directions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from leftatrium.imaging.grid import Grid, unit

PLANE_COLOURS = {
    "ostium": (0.0, 0.66, 0.42),
    "watchman": (0.12, 0.44, 0.88),
    "amulet": (0.76, 0.15, 0.61),
}


@dataclass(frozen=True, eq=False)
class Plane:
    centre_lps_mm: np.ndarray
    normal_lps: np.ndarray

    @classmethod
    def through(cls, centre_lps_mm: ArrayLike, normal_lps: ArrayLike) -> Plane:
        return cls(np.asarray(centre_lps_mm, float), unit(normal_lps))

    @classmethod
    def fitted(cls, points_lps_mm: np.ndarray, weights: np.ndarray) -> Plane:
        """By least squares. The normal may point either way."""
        centre = np.average(points_lps_mm, axis=0, weights=weights)
        offsets = points_lps_mm - centre
        return cls(centre, np.linalg.eigh(offsets.T @ (offsets * weights[:, None]))[1][:, 0])

    @cached_property
    def axes(self) -> np.ndarray:
        """Two unit vectors within the plane, as rows."""
        x, y, z = self.normal_lps.tolist()
        # The cross product with the normal, as a matrix: numpy's own is slow for one vector.
        crossing = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        first = unit(crossing[:, np.abs(self.normal_lps).argmin()])
        return np.array([first, crossing @ first])

    def heights(self, points_lps_mm: np.ndarray) -> np.ndarray:
        return np.asarray((points_lps_mm - self.centre_lps_mm) @ self.normal_lps)

    def facing(self, direction: np.ndarray) -> Plane:
        return Plane(
            self.centre_lps_mm, self.normal_lps * np.sign(self.normal_lps @ direction or 1)
        )

    def shifted(self, along_mm: float) -> Plane:
        return Plane(self.centre_lps_mm + along_mm * self.normal_lps, self.normal_lps)

    def tilted(self, angle_deg: float, towards_deg: float) -> Plane:
        angle, towards = np.radians([angle_deg, towards_deg])
        side = np.array([np.cos(towards), np.sin(towards)]) @ self.axes
        return Plane(self.centre_lps_mm, self.normal_lps * np.cos(angle) + side * np.sin(angle))

    def tilted_all_round(self, angle_deg: float, count: int) -> list[Plane]:
        return [self.tilted(angle_deg, 360 * step / count) for step in range(count)]

    def grid(self, low_mm: ArrayLike, high_mm: ArrayLike, spacing_mm: float) -> Grid:
        """Between two corners, given along the normal and the two `axes`, with a layer at 0."""
        low = np.floor(np.asarray(low_mm) / spacing_mm)
        shape = np.ceil(np.asarray(high_mm) / spacing_mm) - low + 1
        matrix = np.eye(4)
        matrix[:3, :3] = np.vstack([self.normal_lps, self.axes]).T * spacing_mm
        matrix[:3, 3] = self.centre_lps_mm + matrix[:3, :3] @ low
        return Grid(tuple(shape.astype(int).tolist()), matrix)


def angle_between(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(unit(first) @ unit(second), -1, 1))))
