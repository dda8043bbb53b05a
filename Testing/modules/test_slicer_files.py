"""The library reads what Slicer itself writes."""

import numpy as np
import pytest
import slicer

from leftatrium import InputError, compare, read_fiducials, read_mask

from helpers import affine, ball
from slicer_host.scene import add_points, add_scan

pytestmark = pytest.mark.slicer

POINTS = np.array([[41.3, -3.4, -136.5], [28, -9, -147.5], [61, 20.5, -147.5], [50.5, 5, -156]])


def save(storage, node, path):
    slicer.mrmlScene.AddNode(storage)
    storage.SetFileName(str(path))
    assert storage.WriteData(node)
    return path


@pytest.mark.parametrize("ras", [False, True])
@pytest.mark.parametrize("name", ["points.mrk.json", "points.fcsv"])
def test_points_with_one_unplaced(desktop, tmp_path, name, ras):
    markups = add_points(np.insert(POINTS, 2, [7, 8, 9], axis=0))
    markups.UnsetNthControlPointPosition(2)
    markups.SetNthControlPointLabel(0, 'top, "first"; a; b')
    storage = (
        slicer.vtkMRMLMarkupsJsonStorageNode()
        if "json" in name
        else slicer.vtkMRMLMarkupsFiducialStorageNode()
    )
    storage.SetCoordinateSystem(storage.CoordinateSystemRAS if ras else storage.CoordinateSystemLPS)
    np.testing.assert_allclose(read_fiducials(save(storage, markups, tmp_path / name)), POINTS)


def test_a_turned_box(desktop, tmp_path):
    box = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    box.SetSize(20, 30, 44)
    box.SetAndObserveObjectToNodeMatrix(
        slicer.util.vtkMatrixFromArray(affine(origin=(5, 6, 7), turn_deg=(10, 25, 40)))
    )
    bounds = [0.0] * 6
    box.GetRASBounds(bounds)
    points = read_fiducials(
        save(slicer.vtkMRMLMarkupsROIJsonStorageNode(), box, tmp_path / "box.mrk.json")
    ) * [-1, -1, 1]
    np.testing.assert_allclose(
        [points.min(axis=0), points.max(axis=0)], np.reshape(bounds, (3, 2)).T, atol=1e-6
    )


@pytest.mark.parametrize("centres", [[-8, 8], [-1, 0, 1]], ids=["one layer", "three layers"])
def test_segmentation_file(desktop, tmp_path, centres):
    masks = [ball(5, (x, 0, 0), turn_deg=(0, 10, 0)) for x in centres]
    volume = add_scan(masks[0])
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    for number, mask in enumerate(masks):
        key = node.GetSegmentation().AddEmptySegment("", f"Part {number}")
        slicer.util.updateSegmentBinaryLabelmapFromArray(mask.voxels, node, key, volume)
    path = save(slicer.vtkMRMLSegmentationStorageNode(), node, tmp_path / "parts.seg.nrrd")
    with pytest.raises(InputError, match="Part 1"):
        read_mask(path)
    for number, mask in enumerate(masks):
        assert compare(read_mask(path, f"part {number}"), mask).dice == 1
