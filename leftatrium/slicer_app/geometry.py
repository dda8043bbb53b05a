"""Between Slicer's nodes (RAS) and the library's volumes (LPS).

Everything is in a node's own frame, before its parent transforms.
"""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from leftatrium.errors import InputError
from leftatrium.imaging.grid import LPS_TO_RAS, Grid, transform_points
from leftatrium.imaging.volume import Volume
from leftatrium.slicer_app.nodes import Node, add_node


def flip_frame(points: np.ndarray) -> np.ndarray:
    """RAS to LPS, or LPS to RAS."""
    return transform_points(LPS_TO_RAS, points)


def volume_of(node: Node) -> Volume:
    """A view of a volume node's own memory."""
    image = node.GetImageData()
    if image is None or not image.GetNumberOfPoints():
        raise InputError(f"The volume {node.GetName()} is empty.")
    if image.GetNumberOfScalarComponents() > 1:
        raise InputError(f"{node.GetName()} is a colour or vector volume, not a grey-level scan.")
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return _from_image(image, matrix)


def add_volume(volume: Volume, name: str, class_name: str = "vtkMRMLScalarVolumeNode") -> Node:
    node = add_node(class_name, name)
    set_volume(node, volume)
    return node


def set_volume(node: Node, volume: Volume) -> None:
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(LPS_TO_RAS @ volume.grid.ijk_to_lps))
    node.SetAndObserveImageData(_filled(vtk.vtkImageData(), volume.voxels))


def oriented_image(labels: Volume, lattice: Grid) -> Node:
    """Labels that were cropped from a grid, as that grid's own extent."""
    image = _filled(slicer.vtkOrientedImageData(), labels.voxels)
    start = lattice.index_from(labels.grid)[2::-1, 3].round().astype(int)
    image.SetExtent(np.column_stack([start, start + labels.grid.shape[::-1] - 1]).ravel().tolist())
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(LPS_TO_RAS @ lattice.ijk_to_lps))
    return image


def segment_mask(segmentation: Node, segment_id: str) -> Volume:
    """One segment as booleans, on as much of its grid as Slicer stores. A deleted one is empty."""
    nothing = Volume.from_ijk(np.zeros((1, 1, 1), bool), np.eye(4))
    segment = segmentation.GetSegmentation().GetSegment(segment_id)
    if segment is None:
        return nothing
    segmentation.CreateBinaryLabelmapRepresentation()
    image = segmentation.GetBinaryLabelmapInternalRepresentation(segment_id)
    if image is None or image.IsEmpty() or image.GetPointData().GetScalars() is None:
        return nothing
    matrix = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(matrix)
    layer = _from_image(image, matrix)
    return layer.with_voxels(layer.voxels == segment.GetLabelValue())


def frame_to_world(node: Node) -> np.ndarray:
    """The node's parent transforms as one LPS matrix. They must leave sizes and angles alone."""
    parent, matrix = node.GetParentTransformNode(), vtk.vtkMatrix4x4()
    if parent is not None and parent.IsTransformToWorldLinear():
        parent.GetMatrixTransformToWorld(matrix)
    to_world = LPS_TO_RAS @ slicer.util.arrayFromVTKMatrix(matrix) @ LPS_TO_RAS
    axes = to_world[:3, :3]
    rigid = np.allclose(axes.T @ axes, np.eye(3), atol=1e-3) and np.linalg.det(axes) > 0
    if parent is not None and not (parent.IsTransformToWorldLinear() and rigid):
        raise InputError(
            f"{node.GetName()} is under a transform that scales, mirrors or warps it, so its sizes "
            "would be wrong. Harden the transform in the Data module first."
        )
    return np.asarray(to_world)


def _from_image(image: Node, ijk_to_ras: Node) -> Volume:
    voxels = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
    ijk_to_lps = LPS_TO_RAS @ slicer.util.arrayFromVTKMatrix(ijk_to_ras)
    ijk_to_lps[:3, 3] = transform_points(ijk_to_lps, image.GetExtent()[::2])
    return Volume.from_ijk(voxels, ijk_to_lps)


def _filled(image: Node, voxels: np.ndarray) -> Node:
    image.SetDimensions(voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(voxels.ravel(), deep=True))
    return image
