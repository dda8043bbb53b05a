"""The three classical methods that Jin compares with, each inside the fiducials' box."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from leftatrium.imaging.grid import Grid, bounds_of, widen
from leftatrium.imaging.masks import largest_component
from leftatrium.imaging.sampling import upload
from leftatrium.imaging.tensors import to_array
from leftatrium.imaging.volume import Volume

_SPACING_MM = 0.8
# A wider margin mostly adds atrium, which these methods cannot tell from the appendage.
_MARGIN_MM = 2.0
_CAPACITY_SCALE = 100


def run_baseline(name: str, scan: Volume, fiducials_lps_mm: np.ndarray) -> Volume:
    grid = Grid.covering(widen(bounds_of(fiducials_lps_mm), _MARGIN_MM), _SPACING_MM)
    image = ndimage.gaussian_filter(to_array(upload(scan, grid).sample(grid)[0]), 0.7)
    # Fat or lung is 0 and blood is 1.
    return Volume(BASELINES[name](np.clip(image / np.percentile(image, 88), 0, 1.2)), grid)


def _seed(image: np.ndarray) -> tuple[int, ...]:
    """Deep in the blood, near the box's centre: where a user would click."""
    offsets = np.moveaxis(np.indices(image.shape), 0, -1) - np.array(image.shape) / 2
    depth = ndimage.distance_transform_edt(image > 0.7) - 0.5 * np.linalg.norm(offsets, axis=-1)
    return tuple(map(int, np.unravel_index(depth.argmax(), image.shape)))


def _region_growing(image: np.ndarray) -> np.ndarray:
    seed = _seed(image)
    grown = sitk.ConnectedThreshold(
        sitk.GetImageFromArray(image), [seed[::-1]], 0.6 * float(image[seed]), 2.0
    )
    return np.asarray(sitk.GetArrayFromImage(grown) > 0)


def _largest_component(image: np.ndarray) -> np.ndarray:
    bright = sitk.OtsuThreshold(sitk.GetImageFromArray(image), 0, 1)
    return largest_component(sitk.GetArrayFromImage(bright) > 0)


def _graph_cut(image: np.ndarray) -> np.ndarray:
    """Boykov's energy, with the seed as object and the box's faces as background."""
    nodes = np.arange(image.size).reshape(image.shape)
    source, sink = image.size, image.size + 1
    pull = np.clip(image - 0.5, -0.5, 0.15)
    pull[_seed(image)] = 1e3
    pull[np.pad(np.zeros(np.subtract(image.shape, 2), bool), 1, constant_values=True)] = -1e3
    edges = [(np.full_like(nodes, source), nodes, pull), (nodes, np.full_like(nodes, sink), -pull)]
    for axis in range(3):
        before, after = (np.delete(nodes, end, axis) for end in (-1, 0))
        likeness = 0.6 * np.exp(-((np.diff(image, axis=axis) / 0.1) ** 2) / 2)
        edges += [(before, after, likeness), (after, before, likeness)]
    starts, ends, weights = (
        np.concatenate([part.ravel() for part in column]) for column in zip(*edges, strict=True)
    )
    capacities = (np.maximum(weights, 0) * _CAPACITY_SCALE).astype(np.int32)
    graph = sparse.csr_matrix((capacities, (starts, ends)), shape=(sink + 1, sink + 1))
    spare = graph - csgraph.maximum_flow(graph, source, sink).flow
    spare.eliminate_zeros()
    reached = csgraph.breadth_first_order(spare, source, return_predecessors=False)
    return largest_component(np.isin(nodes, reached))


BASELINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Region growing": _region_growing,
    "Largest connected component": _largest_component,
    "Graph cut": _graph_cut,
}
