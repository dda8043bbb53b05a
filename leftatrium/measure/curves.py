"""A curve in the patient, by distance along it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from leftatrium.imaging.grid import unit
from leftatrium.measure.planes import Plane


@dataclass(frozen=True, eq=False)
class Curve:
    points_lps_mm: np.ndarray

    @cached_property
    def along_mm(self) -> np.ndarray:
        return np.r_[0, np.linalg.norm(np.diff(self.points_lps_mm, axis=0), axis=1).cumsum()]

    @property
    def length_mm(self) -> float:
        return float(self.along_mm[-1])

    def at(self, along_mm: ArrayLike) -> np.ndarray:
        axes = [
            np.interp(np.asarray(along_mm), self.along_mm, axis) for axis in self.points_lps_mm.T
        ]
        return np.stack(axes, axis=-1)

    def direction(self, along_mm: ArrayLike, span_mm: float = 6.0) -> np.ndarray:
        along = np.clip(along_mm, 0, self.length_mm)
        return unit(self.at(along + span_mm / 2) - self.at(along - span_mm / 2))

    def plane_at(self, along_mm: float) -> Plane:
        return Plane(self.at(along_mm), self.direction(along_mm))

    def smoothed(self, sigma_mm: float) -> Curve:
        """With points about 1 mm apart, and the same two ends."""
        points = self.at(np.linspace(0, self.length_mm, int(self.length_mm) + 2))
        extra = int(4 * sigma_mm) + 1
        longer = np.pad(points, [(extra, extra), (0, 0)], "reflect", reflect_type="odd")
        return Curve(ndimage.gaussian_filter1d(longer, sigma_mm, axis=0)[extra:-extra])

    def crossing_mm(self, plane: Plane) -> float:
        """Where the curve comes nearest to the plane's centre, while near the plane itself."""
        along = np.arange(0, self.length_mm, 0.1)
        points = self.at(along)
        misses = np.linalg.norm(points - plane.centre_lps_mm, axis=1)
        return float(along[(misses + 4 * np.abs(plane.heights(points))).argmin()])

    def beyond(self, along_mm: float) -> Curve:
        rest = self.points_lps_mm[self.along_mm > along_mm]
        return Curve(np.vstack([self.at(along_mm), rest]))
