"""A mask's wall as smooth, watertight triangles."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

from leftatrium.errors import InputError
from leftatrium.imaging.volume import Volume
from leftatrium.measure.occupancy import occupancy

# No vertex comes nearer than this to a voxel's centre, where two would merge in a file.
_LEVEL_GAP = 2e-3


@dataclass(frozen=True, eq=False)
class Mesh:
    """Each triangle's corners run anticlockwise, seen from outside."""

    points_lps_mm: np.ndarray
    triangles: np.ndarray

    @classmethod
    def of(cls, mask: Volume) -> Mesh:
        if not mask.voxels.any():
            raise InputError("The mask is empty, so it has no surface.")
        return cls.round(occupancy(mask))

    @classmethod
    def round(cls, field: Volume) -> Mesh:
        """At level 0.5 of an occupancy."""
        levels = field.voxels.ravel() - 0.5
        levels = np.copysign(np.maximum(np.abs(levels), _LEVEL_GAP), levels)
        if levels.max() < 0:
            raise InputError("The mask is too small or too thin to have a surface.")
        image = vtkImageData()
        image.SetDimensions(field.grid.shape[::-1])
        image.GetPointData().SetScalars(numpy_to_vtk(levels))
        contour = vtkFlyingEdges3D()
        contour.SetInputData(image)
        contour.SetValue(0, 0)
        contour.ComputeNormalsOff()
        contour.Update()
        found = contour.GetOutput()
        points = field.grid.to_lps(vtk_to_numpy(found.GetPoints().GetData())[:, ::-1])
        triangles = vtk_to_numpy(found.GetPolys().GetConnectivityArray()).reshape(-1, 3).copy()
        mirrored = np.linalg.det(field.grid.ijk_to_lps) < 0
        return cls(points, triangles[:, ::-1] if mirrored else triangles)

    @cached_property
    def centres_lps_mm(self) -> np.ndarray:
        return np.asarray(sum(self.points_lps_mm[corner] for corner in self.triangles.T) / 3)

    @cached_property
    def areas_mm2(self) -> np.ndarray:
        return np.asarray(np.linalg.norm(self._spans, axis=1) / 2)

    @cached_property
    def normals(self) -> np.ndarray:
        return np.asarray(self._spans / (2 * self.areas_mm2[:, None] + 1e-12))

    @cached_property
    def _spans(self) -> np.ndarray:
        first, second, third = (self.points_lps_mm[corner] for corner in self.triangles.T)
        return np.cross(second - first, third - first)
