"""Transforms, shear and sequences all give the plain volume's result."""

import functools

import numpy as np
import pytest
import slicer
import vtk

from leftatrium import InputError, Volume, segment_appendage

from helpers import affine, dice, small_ct
from slicer_host.scene import add_points, add_scan, add_transform, cells, open_ct, voxels_of

pytestmark = pytest.mark.slicer

RIGID = affine(origin=(100, -40, 7), turn_deg=(20, -35, 50))


@functools.cache
def plain_mask(seed=3):
    return segment_appendage(small_ct(seed).image, small_ct(seed).fiducials_lps_mm).mask.voxels


def test_volume_under_a_rigid_transform(desktop, laa):
    volume = add_scan(small_ct().image)
    volume.SetAndObserveTransformNodeID(add_transform(RIGID).GetID())
    world = (small_ct().fiducials_lps_mm * [-1, -1, 1]) @ RIGID[:3, :3].T + RIGID[:3, 3]
    laa.logic.segment(volume, add_points(world * [-1, -1, 1]))
    desktop.settle()
    assert dice(voxels_of(laa.logic.result), plain_mask()) > 0.9999
    desktop.click(laa.distance.show)
    bounds, centre = [0.0] * 6, world.mean(axis=0)
    for node in (laa.distance.view.model, laa.points.outline.model):
        node.GetRASBounds(bounds)
        assert np.linalg.norm(np.reshape(bounds, (3, 2)).mean(axis=1) - centre) < 10


def test_results_follow_a_transform_that_comes_later(desktop, laa):
    volume = open_ct(laa)
    desktop.apply(laa)
    volume.SetAndObserveTransformNodeID(add_transform(RIGID).GetID())
    desktop.settle()
    np.testing.assert_array_equal(voxels_of(laa.logic.result), plain_mask())
    assert laa.result.warning.text == ""
    volume.HardenTransform()
    desktop.settle()
    np.testing.assert_array_equal(voxels_of(laa.logic.result), plain_mask())


@pytest.mark.parametrize("kind", ["scale", "warp"])
def test_a_transform_that_changes_sizes_must_be_hardened(desktop, laa, kind):
    volume = open_ct(laa)
    desktop.apply(laa)
    transform = add_transform(affine(spacing=(1.2, 1, 1)))
    if kind == "warp":
        transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode")
        transform.SetAndObserveTransformToParent(vtk.vtkThinPlateSplineTransform())
    volume.SetAndObserveTransformNodeID(transform.GetID())
    desktop.settle()
    assert "Harden" in laa.result.warning.text
    assert not laa.result.table.visible
    with pytest.raises(InputError, match="Harden"):
        laa.logic.segment(volume)


def test_sheared_volume_has_true_volumes_after_reopening(desktop, laa, tmp_path):
    phantom, shear = small_ct(), affine(tilt_deg=15)
    scan = Volume(phantom.image.voxels, phantom.image.grid.moved(shear))
    points = phantom.fiducials_lps_mm @ shear[:3, :3].T
    laa.logic.segment(add_scan(scan), add_points(points))
    expected = segment_appendage(scan, points).mask.voxels
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    desktop.settle()
    assert dice(voxels_of(laa.logic.result), expected) > 0.9999
    shown_ml, change_ml = cells(laa.result.table)["Left atrial appendage"]
    assert float(shown_ml) == pytest.approx(expected.sum() * 0.8**3 / 1000, abs=0.006)
    assert change_ml == "+0.00"
    assert "Not edited" in laa.result.summary.text
    assert laa.result.warning.text == ""


def test_each_frame_of_a_sequence_has_its_own_result(desktop, laa):
    scene, phantom = slicer.mrmlScene, small_ct()
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    for phase, shift in [("0", 0), ("40", 3)]:
        frame = add_scan(phantom.image.with_voxels(np.roll(phantom.image.voxels, shift, axis=2)))
        sequence.SetDataNodeAtValue(frame, phase)
        scene.RemoveNode(frame)
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())

    def show(number):
        browser.SetSelectedItemNumber(number)
        slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
        desktop.settle()

    show(0)
    laa.logic.segment(browser.GetProxyNode(sequence), add_points(phantom.fiducials_lps_mm))
    first = laa.logic.result
    show(1)
    assert laa.logic.result is None
    assert not first.node.GetDisplayVisibility()
    # The user steps back while the second frame is being segmented.
    laa.logic.start()
    show(0)
    desktop.wait_until(laa.logic.poll)
    assert laa.logic.result == first
    np.testing.assert_array_equal(voxels_of(first), plain_mask())
    show(1)
    assert dice(voxels_of(laa.logic.result), np.roll(plain_mask(), 3, axis=2)) > 0.97
    assert "frame 40" in laa.result.summary.text
    assert laa.result.warning.text == ""
