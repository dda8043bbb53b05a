"""Each panel, clicked through as a user would."""

import csv
import json
import unittest

import numpy as np
import pytest
import slicer

from leftatrium import read_fiducials, read_mask, read_scan, write_volume
from leftatrium.imaging.fiducial_files import write_fiducials

from helpers import ball, command, dice, real_cases, small_ct, small_mri
from slicer_host.scene import add_scan, cells, erase_top, open_ct, voxels_of
from slicer_host.widgets import QFileDialog

pytestmark = pytest.mark.slicer


@pytest.mark.parametrize("name", ["LAASegmentation", "LASegmentation"])
def test_self_test_passes(desktop, name):
    tests = unittest.defaultTestLoader.loadTestsFromTestCase(
        getattr(desktop.modules[name], f"{name}Test")
    )
    assert tests.countTestCases() == 1
    # With its panel open, as when a user presses the button.
    desktop.select(name)
    tests.debug()


@pytest.mark.parametrize("source", ["phantom", pytest.param("real", marks=pytest.mark.real)])
@pytest.mark.parametrize("structure", ["laa", "la"])
def test_place_apply_edit_compare_save_reopen(desktop, tmp_path, structure, source):
    if source == "real":
        image, _, points = real_cases("laa-ct" if structure == "laa" else "la-lge")[0]
    else:
        phantom = small_ct() if structure == "laa" else small_mri()
        image, points = tmp_path / "scan.nii.gz", tmp_path / "points.mrk.json"
        write_volume(phantom.image, image)
        write_fiducials(phantom.fiducials_lps_mm, points)
    extra = ["--fiducials", points] if structure == "laa" else []
    assert command(structure, image, "-o", tmp_path / "mask.nrrd", *extra).status == 0
    expected = read_mask(tmp_path / "mask.nrrd")

    volume = slicer.modules.volumes.logic().AddArchetypeVolume(str(image), "scan", 0)
    module = f"{structure.upper()}Segmentation"
    panel = desktop.select(module)
    assert panel.scan.selector.currentNode() is volume
    if structure == "laa":
        desktop.click(panel.points.place)
        for point in read_fiducials(points):
            desktop.click_in_view(point * [-1, -1, 1])
    desktop.apply(panel)
    assert panel.run.problem.text == ""
    assert "on the CPU" in panel.result.summary.text or "on the GPU" in panel.result.summary.text
    # Slicer rounds a NIfTI header in its own way, which can tip a voxel.
    assert dice(voxels_of(panel.logic.result), expected) > 0.9999

    left = erase_top(desktop, panel)
    assert desktop.editor.node.GetSourceVolumeNode() is volume
    desktop.select(module)
    desktop.click(panel.distance.show)
    write_volume(expected.with_voxels(left), tmp_path / "edited.nrrd")
    figures = json.loads(
        command("compare", tmp_path / "edited.nrrd", tmp_path / "mask.nrrd", "--json").out
    )

    def check_views():
        shown = cells(panel.distance.table)
        for name, key in [
            ("Dice", "dice"),
            ("Specificity", "specificity"),
            ("Hausdorff distance (mm)", "hd_mm"),
        ]:
            assert float(shown[name][0]) == pytest.approx(
                figures[key], abs=0.006 if "mm" in key else 3e-4
            )
        volume_ml, change_ml = map(float, next(iter(cells(panel.result.table).values())))
        assert volume_ml == pytest.approx(figures["volume_ml"], abs=0.02)
        assert change_ml == pytest.approx(
            figures["volume_ml"] - figures["reference_volume_ml"], abs=0.02
        )
        assert "Edited since" in panel.result.summary.text
        assert "Stale" not in panel.result.warning.text

    check_views()
    panel.advanced.device.currentIndex = 1
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    desktop.close_scene()
    desktop.settle()
    assert not panel.run.apply.enabled
    assert panel.advanced.device.currentData == "auto"
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    desktop.settle()
    np.testing.assert_array_equal(voxels_of(panel.logic.result), left)
    assert panel.advanced.device.currentData == "cpu"
    assert len(slicer.util.getNodesByClass("vtkMRMLTableNode")) == 2
    check_views()


def test_guide_names_each_point_and_draws_the_box(desktop, laa):
    laa.scan.selector.setCurrentNode(add_scan(small_ct().image))
    assert "Press Apply" in laa.points.guide.text
    desktop.click(laa.points.place)
    names = ["first slice", "corner 1", "corner 2", "last slice"]
    points = small_ct().fiducials_lps_mm * [-1, -1, 1]
    for count, (name, point) in enumerate(zip(names, points, strict=True), start=1):
        assert name in laa.points.guide.text
        assert laa.points.place.checked
        desktop.click_in_view(point)
        if count > 1:
            bounds = np.reshape(laa.points.outline.model.GetPolyData().GetBounds(), (3, 2))
            np.testing.assert_allclose(
                bounds.T, [points[:count].min(0), points[:count].max(0)], atol=0.11
            )
    assert [laa.logic.fiducials.GetNthControlPointLabel(n) for n in range(4)] == names
    assert not laa.points.place.checked

    laa.logic.fiducials.UnsetNthControlPointPosition(1)
    desktop.apply(laa)
    assert "corner 1" in laa.points.guide.text
    assert "there are 3" in laa.run.problem.text
    desktop.click(laa.points.restart)
    assert "Point 1 of 4" in laa.points.guide.text


def test_changed_inputs_mark_the_result_stale(desktop, laa):
    volume = open_ct(laa)
    desktop.apply(laa)
    markups, first = laa.logic.fiducials, laa.logic.result

    def change_voxels():
        slicer.util.arrayFromVolume(volume)[5, 5, 5] += 1
        slicer.util.arrayFromVolumeModified(volume)

    for change, named in [
        (
            lambda: markups.SetNthControlPointPosition(
                0, np.add(markups.GetNthControlPointPosition(0), 1)
            ),
            "fiducials",
        ),
        (lambda: laa.advanced.numbers["smoothness_weight"].setValue(9.0), "CRF"),
        (laa.advanced.use_crf.click, "CRF"),
        (change_voxels, "the volume"),
        (lambda: volume.SetOrigin(np.add(volume.GetOrigin(), 0.5)), "position"),
    ]:
        assert "Stale" not in laa.result.warning.text
        change()
        desktop.settle()
        assert named in laa.result.warning.text
        desktop.apply(laa)
    # An untouched result is replaced where it stands.
    assert laa.logic.results() == [first]


def test_crf_settings_reach_the_pipeline(desktop, laa):
    from leftatrium import segment_appendage

    phantom = small_ct()
    open_ct(laa)
    laa.advanced.use_crf.click()
    desktop.apply(laa)
    plain = voxels_of(laa.logic.result)
    np.testing.assert_array_equal(
        plain, segment_appendage(phantom.image, phantom.fiducials_lps_mm, crf=False).mask.voxels
    )
    laa.advanced.use_crf.click()
    laa.advanced.numbers["smoothness_weight"].value = 40.0
    desktop.apply(laa)
    assert dice(voxels_of(laa.logic.result), plain) < 0.995
    desktop.click(laa.advanced.reset)
    assert laa.advanced.numbers["smoothness_weight"].value < 40


def test_running_again_keeps_every_kind_of_edit(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    left = erase_top(desktop, laa)
    edited = laa.logic.result
    desktop.apply(laa)
    laa.logic.result.node.GetSegmentation().AddEmptySegment("thrombus")
    desktop.apply(laa)
    laa.logic.result.node.GetSegmentation().GetSegment("LAA").SetName("mine")
    desktop.apply(laa)
    assert laa.result.choices.count == 4
    np.testing.assert_array_equal(voxels_of(edited), left)
    assert not edited.node.GetDisplayVisibility()
    laa.result.choices.currentIndex = laa.result.choices.findData(edited.node.GetID())
    assert laa.logic.result == edited
    assert edited.node.GetDisplayVisibility()


def test_an_edit_made_during_a_run_is_kept(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    first = laa.logic.result
    laa.logic.start()
    left = erase_top(desktop, laa)
    desktop.wait_until(laa.logic.poll)
    np.testing.assert_array_equal(voxels_of(first), left)
    assert laa.logic.result != first


def test_painting_over_everything_leaves_the_prediction_alone(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    before = cells(laa.result.table)
    desktop.click(laa.result.edit)
    desktop.editor.paint(np.s_[:])
    desktop.settle()
    atrium = "Left atrium (nearby part)"
    assert cells(laa.result.table)[atrium] == ["0.00", f"-{before[atrium][0]}"]
    desktop.editor.logic.Undo()
    desktop.settle()
    assert cells(laa.result.table) == before
    assert "Not edited" in laa.result.summary.text


def test_each_volume_keeps_its_own_fiducials_and_result(desktop, laa):
    first = open_ct(laa)
    desktop.apply(laa)
    markups, result = laa.logic.fiducials, laa.logic.result
    laa.scan.selector.setCurrentNode(add_scan(small_ct(4).image))
    assert (laa.logic.fiducials, laa.logic.result) == (None, None)
    assert not markups.GetDisplayVisibility()
    assert not result.node.GetDisplayVisibility()
    assert not laa.result.table.visible
    desktop.click(laa.points.place)
    laa.scan.selector.setCurrentNode(first)
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() != interaction.Place
    assert (laa.logic.fiducials, laa.logic.result) == (markups, result)
    assert result.node.GetDisplayVisibility()


def test_results_have_terminology_neighbours_and_surfaces(desktop, laa):
    desktop.click(laa.scan.example)
    desktop.apply(laa)
    node = laa.logic.result.node
    for segment_id, code in [("LAA", "33626005"), ("LA", "82471001"), ("LSPV", "122972007")]:
        entry = node.GetSegmentation().GetSegment(segment_id).GetTerminology().split("~")
        assert len(entry) == 7
        assert entry[2].split("^")[:2] == ["SCT", code]
        assert node.GetClosedSurfaceInternalRepresentation(segment_id).GetNumberOfPoints() > 500


def test_distance_view_finds_a_known_bump(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    result = laa.logic.result
    reference = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", "other reader")
    reference.SetReferenceImageGeometryParameterFromVolumeNode(result.volume)
    for name in ("nothing", "reading"):
        reference.GetSegmentation().AddEmptySegment(name, name)
    voxels = voxels_of(result)
    k, j, i = max(np.argwhere(voxels).tolist())
    voxels[k : k + 9, j, i] = 1
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, reference, "reading", result.volume)
    laa.distance.selector.setCurrentNode(reference)
    desktop.click(laa.distance.show)
    assert "empty" in laa.distance.problem.text
    assert not laa.distance.worst.enabled
    laa.distance.segments.currentIndex = 1
    assert cells(laa.distance.table)["Hausdorff distance (mm)"] == ["6.40"]
    assert laa.distance.view.histogram().sum() == pytest.approx(1)
    assert slicer.modules.colors.logic().GetColorLegendDisplayNode(laa.distance.view.model)

    desktop.click(laa.distance.worst)
    tip_ras = small_ct().image.grid.to_lps([k + 8.5, j, i]) * [-1, -1, 1]
    slice_to_ras = slicer.util.arrayFromVTKMatrix(
        slicer.util.getNodesByClass("vtkMRMLSliceNode")[0].GetSliceToRAS()
    )
    np.testing.assert_allclose(slice_to_ras[:3, 3], tip_ras, atol=0.5)

    slicer.mrmlScene.RemoveNode(reference)
    desktop.settle()
    assert cells(laa.distance.table)["Dice"] == ["1.0000"]
    desktop.click(laa.distance.show)
    assert laa.distance.view.model is None
    assert result.node.GetDisplayNode().GetSegmentVisibility3D("LAA")


def test_views_survive_deleted_parts(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    desktop.click(laa.distance.show)
    result = laa.logic.result
    result.node.GetSegmentation().RemoveSegment("LAA")
    desktop.settle()
    assert cells(laa.distance.table)["Dice"] == ["0.0000"]
    slicer.mrmlScene.RemoveNode(result.prediction_node)
    desktop.settle()
    assert "prediction was deleted" in laa.distance.problem.text
    slicer.mrmlScene.RemoveNode(result.node)
    desktop.settle()
    assert "No result" in laa.result.summary.text


def test_csv_keeps_names_as_text(desktop, laa, tmp_path):
    open_ct(laa)
    desktop.apply(laa)
    laa.logic.result.node.GetSegmentation().GetSegment("LAA").SetName('=HYPERLINK("x"), Öhrchen')
    left = erase_top(desktop, laa)
    QFileDialog.answers.append(str(tmp_path / "volumes.csv"))
    desktop.click(laa.result.export)
    row = next(csv.DictReader((tmp_path / "volumes.csv").read_text("utf-8-sig").splitlines()))
    assert row["segment"] == '\'=HYPERLINK("x"), Öhrchen'
    assert float(row["volume_ml"]) == pytest.approx(left.sum() * 0.8**3 / 1000, abs=0.001)
    assert float(row["change_ml"]) < 0


def test_wrong_input_is_named_in_the_panel(desktop, la, tmp_path):
    la.scan.selector.setCurrentNode(add_scan(ball(8)))
    desktop.apply(la)
    assert "looks like a mask" in la.run.problem.text
    desktop.click(la.scan.example)
    assert la.run.problem.text == ""
    la.advanced.model.currentPath = str(tmp_path)
    assert "not a model folder" in la.advanced.problem.text
    desktop.apply(la)
    assert "not a model folder" in la.run.problem.text
    assert la.logic.result is None


def test_saved_training_case_is_what_train_reads(desktop, laa, tmp_path):
    open_ct(laa).SetName("Doe^Jane")
    desktop.apply(laa)
    desktop.click(laa.annotation.save)
    assert "data-set folder" in desktop.errors.pop()
    laa.annotation.data_set.currentPath = str(tmp_path / "set")
    desktop.click(laa.annotation.save)
    desktop.wait_until(lambda: not laa.annotation.saving.busy)
    left = erase_top(desktop, laa).copy()
    laa.annotation.save.click()
    # What happens in the scene during the save does not reach the files.
    slicer.util.arrayFromVolume(laa.logic.volume)[:] = 0
    desktop.wait_until(lambda: not laa.annotation.saving.busy)
    (image,), (label,) = ((tmp_path / "set" / part).iterdir() for part in ("images", "labels"))
    assert "Doe" not in image.name
    np.testing.assert_array_equal(read_scan(image).voxels, small_ct().image.voxels)
    np.testing.assert_array_equal(read_mask(label).voxels, left)
    assert read_mask(label).grid.matches(small_ct().image.grid)
    assert (
        command(
            "train",
            "laa",
            tmp_path / "set",
            "-o",
            tmp_path / "model",
            "--steps",
            1,
            "--simulated",
            0,
        ).status
        == 0
    )
