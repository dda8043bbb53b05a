"""Putting data into the scene and reading it back, through Slicer's own calls alone."""

import numpy as np
import slicer
import slicer.util

from helpers import small_ct

TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])


def add_scan(volume, name="scan"):
    return slicer.util.addVolumeFromArray(
        volume.voxels.copy(), TO_RAS @ volume.grid.ijk_to_lps, name
    )


def add_points(points_lps):
    markups = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode", "points")
    markups.CreateDefaultDisplayNodes()
    for point in points_lps:
        markups.AddControlPointWorld((point * [-1, -1, 1]).tolist())
    return markups


def add_transform(matrix_ras):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, matrix_ras)
    return node


def open_ct(panel, seed=3):
    """Chooses a phantom and its points in the panel."""
    phantom = small_ct(seed)
    volume = add_scan(phantom.image, f"ct {seed}")
    panel.scan.selector.setCurrentNode(volume)
    panel.points.selector.setCurrentNode(add_points(phantom.fiducials_lps_mm))
    return volume


def voxels_of(result, segment_id=None):
    segment_id = segment_id or result.structure.main.segment_id
    return slicer.util.arrayFromSegmentBinaryLabelmap(result.node, segment_id, result.volume)


def erase_top(desktop, panel, slices=6):
    """Goes to Segment Editor, and erases the top of the mask. Returns what is left."""
    left = voxels_of(panel.logic.result)
    start = np.flatnonzero(left.any(axis=(1, 2)))[-slices]
    desktop.click(panel.result.edit)
    desktop.editor.paint(np.s_[start:], erase=True)
    desktop.settle()
    left[start:] = 0
    return left


def cells(view):
    table = view.mrmlTableNode()
    columns = range(1, table.GetNumberOfColumns())
    return {
        table.GetCellText(row, 0): [table.GetCellText(row, column) for column in columns]
        for row in range(table.GetNumberOfRows())
    }
