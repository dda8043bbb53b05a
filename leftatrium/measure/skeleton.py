"""The main lobe's centreline and the side lobes, from shortest paths through the lumen."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from leftatrium.imaging.grid import unit
from leftatrium.imaging.interpolation import resampled, values_at
from leftatrium.imaging.volume import Volume
from leftatrium.measure.curves import Curve
from leftatrium.measure.planes import Plane
from leftatrium.measure.sections import Section

_MOST_NODES = 14_000
_FINEST_MM = 0.7
_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])
# A lobe is at least this long, is not much wider than long, and admits a 2 mm probe.
_SHORTEST_LOBE_MM, _WIDEST_LOBE, _PROBE_MM = 6.0, 1.2, 2.0
_MOST_CANDIDATES = 16
_DIRECTIONS = unit(_STEPS).T


@dataclass(frozen=True)
class Lobe:
    length_mm: float
    volume_ml: float
    tip_lps_mm: tuple[float, ...]
    # Where along the centreline it leaves the main lobe.
    leaves_at_mm: float


class Skeleton:
    """Made from a lumen that was `opened`, and its ostium."""

    def __init__(self, lumen: Volume, ostium: Section, solid: Volume) -> None:
        self._lumen, self._ostium = lumen, ostium.plane
        volume_mm3 = float((solid.voxels > 0.5).sum()) * solid.grid.voxel_ml * 1000
        self._step_mm = step_mm = max(_FINEST_MM, (volume_mm3 / _MOST_NODES) ** (1 / 3))
        grid = lumen.grid.shrink([step_mm / lumen.grid.spacing_mm[0]] * 3)
        inside = resampled(lumen, grid) > 0.5
        depth = ndimage.distance_transform_edt(inside, step_mm).astype(np.float32)
        self._depth = Volume(ndimage.gaussian_filter(depth, 0.7), grid)
        indices = np.argwhere(inside)
        points = grid.to_lps(indices)
        # The part drawn on into the atrium counts for depth, but no path runs through it.
        own = (self._ostium.heights(points) > 0) | (values_at(solid, points) > 0.5)
        indices, self._points = indices[own], points[own]
        self._radii = depth[tuple(indices.T)]
        self._graph, self._centred = self._graphs(indices, grid.shape)
        offsets = np.linalg.norm(self._points - self._ostium.centre_lps_mm, axis=1)
        self._start = int(offsets.argmin())
        heights = np.abs(self._ostium.heights(self._points))
        self._at_ostium = (heights < 1.5 * step_mm) & (offsets < ostium.max_diameter_mm / 2 + 2)
        _, self._parents = csgraph.dijkstra(
            self._centred, indices=self._start, return_predecessors=True
        )
        self._main = self._path_to(self._main_end())
        self.centreline = self._centreline()

    def _graphs(
        self, indices: np.ndarray, shape: tuple[int, ...]
    ) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        """With each step's length, and with a cost that keeps a path far from the wall."""
        numbers = np.full(np.add(shape, 2), -1, np.int32)
        numbers[tuple(indices.T + 1)] = np.arange(len(indices))
        strides = np.array(numbers.strides) // numbers.itemsize
        steps = np.vstack([_STEPS, -_STEPS])
        neighbours = numbers.ravel()[((indices + 1) @ strides)[:, None] + steps @ strides]
        starts, kinds = np.nonzero(neighbours >= 0)
        ends = neighbours[starts, kinds]
        lengths = (np.linalg.norm(steps, axis=1) * self._step_mm)[kinds]
        costs = lengths / (self._radii[starts] + self._radii[ends]) ** 2
        rows = np.searchsorted(starts, np.arange(len(indices) + 1))
        size = (len(indices), len(indices))
        first, second = (sparse.csr_matrix((each, ends, rows), size) for each in (lengths, costs))
        return first, second

    def _distances(self, nodes: np.ndarray | list[int], limit_mm: float = np.inf) -> np.ndarray:
        return np.asarray(
            csgraph.dijkstra(self._graph, indices=nodes, min_only=True, limit=limit_mm)
        )

    def _main_end(self) -> int:
        """The middle of the farthest end. Its farthest point may be a corner."""
        reach = self._distances([self._start])
        admits_probe = self._radii >= min(_PROBE_MM / 2, self._radii.max())
        farthest = int(np.where(np.isfinite(reach) & admits_probe, reach, -1).argmax())
        from_farthest = self._distances([farthest], 30)
        depth_mm = max(4, 1.5 * self._radii[from_farthest < 12].max())
        last = np.flatnonzero(np.isfinite(from_farthest) & (reach > reach[farthest] - depth_mm))
        _, parts = csgraph.connected_components(self._graph[last][:, last], directed=False)
        end = last[parts == parts[last == farthest]]
        middle = np.average(self._points[end], axis=0, weights=self._radii[end] ** 2)
        return int(end[np.linalg.norm(self._points[end] - middle, axis=1).argmin()])

    def _path_to(self, node: int) -> list[int]:
        path = [node]
        while self._parents[path[-1]] >= 0:
            path.append(int(self._parents[path[-1]]))
        return path[::-1]

    def _centreline(self) -> Curve:
        start, normal = self._ostium.centre_lps_mm, self._ostium.normal_lps
        points = np.vstack([start, self._points[self._main[1:]]])
        if Curve(points).length_mm < 3:
            points = np.vstack([start, start + 0.5 * normal])
        curve = Curve(points).smoothed(2.0)
        for _ in range(4):
            curve = self._recentred(curve).smoothed(1.5)
        end, heading = curve.points_lps_mm[-1], curve.direction(curve.length_mm, 12)
        tip = end + heading * distance_to_wall(self._lumen, end, heading)
        return Curve(np.vstack([curve.points_lps_mm, tip]))

    def _recentred(self, curve: Curve) -> Curve:
        """Each point moves, square to the curve, towards the deepest lumen round it."""
        points, tangents = curve.points_lps_mm, curve.direction(curve.along_mm)
        axes = np.stack([Plane(points[0], tangent).axes for tangent in tangents])
        disc = np.mgrid[-1:1:9j, -1:1:9j].reshape(2, -1).T
        disc = disc[np.linalg.norm(disc, axis=1) <= 1]
        offsets = disc @ axes * values_at(self._depth, points)[:, None, None]
        weights = values_at(self._depth, points[:, None] + offsets) ** 4 + 1e-9
        moves = (weights[..., None] * offsets).sum(axis=1) / weights.sum(axis=1, keepdims=True)
        # The curve stays tied to the ostium's centre.
        points = points + moves * np.minimum(curve.along_mm / 4, 1)[:, None]
        # In a shallow appendage the deepest lumen is the part drawn on into the atrium.
        behind = np.minimum(self._ostium.heights(points), 0) * (curve.along_mm < 12)
        return Curve(points - behind[:, None] * self._ostium.normal_lps)

    def side_lobes(self) -> list[Lobe]:
        """Whatever lies farthest from the centrelines so far is tried as a lobe's tip."""
        along = np.arange(0, self.centreline.length_mm, 1.0)
        line = self.centreline.at(along)
        spine = np.zeros(len(self._points), bool)
        spine[[int(((self._points - point) ** 2).sum(axis=1).argmin()) for point in line]] = True
        remoteness = self._distances(np.flatnonzero(spine))
        remoteness[~np.isfinite(remoteness) | self._at_ostium] = 0
        owners = np.full(len(spine), -1)
        found: list[tuple[float, tuple[float, ...], float]] = []
        for _ in range(_MOST_CANDIDATES):
            tip = int(remoteness.argmax())
            if remoteness[tip] < _SHORTEST_LOBE_MM + 1:
                break
            depths = self._distances([tip], remoteness[tip])
            length_mm = self._pouch_length(depths, spine | self._at_ostium)
            remoteness[depths < max(length_mm, _SHORTEST_LOBE_MM)] = 0
            if length_mm:
                pouch = depths < length_mm
                owners[pouch] = len(found)
                mouth = self._points[pouch & (depths > length_mm - 2 * self._step_mm)].mean(axis=0)
                path = [node for node in self._path_to(tip) if pouch[node]]
                course = Curve(np.vstack([mouth, self._points[path][2:]])).smoothed(2.0)
                leaves_at = float(along[np.linalg.norm(line - mouth, axis=1).argmin()])
                found.append((course.length_mm, tuple(self._points[tip].tolist()), leaves_at))
                spine[self._path_to(tip)] = True
                remoteness = np.minimum(remoteness, self._distances(np.flatnonzero(spine)))
        node_ml = self._step_mm**3 / 1000
        return [
            Lobe(length, int((owners == number).sum()) * node_ml, tip, leaves_at)
            for number, (length, tip, leaves_at) in enumerate(found)
        ]

    def _pouch_length(self, depths: np.ndarray, taken: np.ndarray) -> float:
        """How far from a tip the lumen stays a pouch, or 0 for a mere corner or bulge."""
        reached = np.isfinite(depths)
        end_mm = depths[taken & reached].min(initial=depths[reached].max())
        depths, spans = depths[reached], self._points[reached] @ _DIRECTIONS
        best_mm, best_shape = 0.0, _WIDEST_LOBE
        for length_mm in np.arange(_SHORTEST_LOBE_MM, end_mm, self._step_mm):
            front = np.abs(depths - length_mm) < 0.75 * self._step_mm
            shape = (np.ptp(spans[front], axis=0).max() + self._step_mm) / length_mm
            admits_probe = (depths < length_mm).sum() * self._step_mm**3 / length_mm > _PROBE_MM**2
            if shape <= best_shape and admits_probe:
                best_mm, best_shape = float(length_mm), shape
        return best_mm


def distance_to_wall(lumen: Volume, start_lps_mm: np.ndarray, direction: np.ndarray) -> float:
    along = np.arange(0, np.linalg.norm(np.ptp(lumen.grid.corners_lps_mm, axis=0)), 0.1)
    inside = values_at(lumen, start_lps_mm + along[:, None] * direction) > 0.5
    return float(along[inside.argmin()])
