"""A mask's surface as small elements with areas (Nikolov et al. 2018)."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkMarchingCubes

from leftatrium.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Surface:
    """One element in each block of 2x2x2 voxels that the surface crosses."""

    points_lps_mm: np.ndarray
    areas_mm2: np.ndarray

    @classmethod
    def of(cls, mask: Volume) -> Surface:
        codes: np.ndarray = np.pad(mask.voxels != 0, 1).view(np.uint8)
        for axis, shift in enumerate((4, 2, 1)):
            layers = np.moveaxis(codes, axis, 0)
            codes = np.moveaxis(layers[:-1] | (layers[1:] << shift), 0, axis)
        crossed = np.flatnonzero((codes != 0) & (codes != 255))
        blocks = np.column_stack(np.unravel_index(crossed, codes.shape))
        areas = _block_areas(mask.grid.index_to_lps[:3, :3])
        return cls(mask.grid.to_lps(blocks - 0.5), areas[codes.ravel()[crossed]])

    def nearest(self, points_lps_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the distance to the nearest element and that element's index."""
        tree = KDTree(self.points_lps_mm, leafsize=32, balanced_tree=False, compact_nodes=False)
        distances, indices = tree.query(points_lps_mm, workers=-1)
        # Rounded, so that a distance of whole voxels falls on the right side of a tolerance.
        return distances.round(9), indices


def _block_areas(axes: np.ndarray) -> np.ndarray:
    """The area of the marching-cubes triangles, for each of the 256 ways to fill a block."""
    codes, triangles = _triangles()
    edges = (triangles[:, 1:] - triangles[:, :1]) @ axes.T
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
    return np.bincount(codes, areas, minlength=256)


@functools.cache
def _triangles() -> tuple[np.ndarray, np.ndarray]:
    """Contours a row of all the blocks. A block and its inverse get the same triangles."""
    bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
    minority = np.where(bits.sum(axis=1, keepdims=True) > 4, 1 - bits, bits)
    image = vtkImageData()
    image.SetDimensions(2, 2, 512)
    image.GetPointData().SetScalars(numpy_to_vtk(minority.ravel().astype(np.float32), deep=True))
    contour = vtkMarchingCubes()
    contour.SetInputData(image)
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.Update()
    mesh = contour.GetOutput()
    vertices = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    triangles = vtk_to_numpy(mesh.GetPoints().GetData())[vertices, ::-1].astype(float)
    codes, offsets = np.divmod(triangles[..., 0].mean(axis=1), 2)
    # The rest lie between two blocks.
    own = offsets < 1
    return codes[own].astype(int), triangles[own]
