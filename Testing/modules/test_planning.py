"""From a scan to a plan in the panels: no clicks, planes, phases, the report and fine-tuning."""

import json

import numpy as np
import pytest
import slicer
import trimesh

from leftatrium import write_volume
from leftatrium.models.card import model_folder, read_card

from helpers import affine, command, dice, small_ct
from slicer_host.scene import add_scan, add_transform, erase_top, open_ct, voxels_of
from slicer_host.widgets import QFileDialog

pytestmark = pytest.mark.slicer


def shown(panel, title):
    """The rows under one heading of the table."""
    table, rows = panel.measurements.view.table, {}
    for row in range(table.GetNumberOfRows()):
        name, value = (table.GetCellText(row, column) for column in (0, 1))
        if value:
            rows[next(reversed(rows))][name] = value
        else:
            rows[name] = {}
    return rows[title.upper()]


def plane(name):
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsPlaneNode")
    (node,) = (
        each for each in nodes if each.GetName().startswith(name) and each.GetDisplayVisibility()
    )
    return node


def drag(desktop, node, along_mm):
    centre = np.add(node.GetCenterWorld(), np.multiply(node.GetNormalWorld(), along_mm))
    node.SetCenterWorld(centre.tolist())
    desktop.settle()
    return centre


def write_report(desktop, panel, path):
    QFileDialog.answers.append(str(path))
    desktop.click(panel.report.report)
    desktop.wait_until(lambda: not panel.report.writing.busy)
    return path.read_text("utf-8") if path.exists() else None


@pytest.fixture
def measured(desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    desktop.click(laa.measurements.show)
    return laa


def test_find_places_four_points_and_apply_needs_none(desktop, laa):
    laa.scan.selector.setCurrentNode(add_scan(small_ct().image))
    desktop.click(laa.points.find)
    desktop.wait_until(lambda: not laa.logic.busy)
    points = slicer.util.arrayFromMarkupsControlPoints(laa.logic.fiducials) * [-1, -1, 1]
    np.testing.assert_allclose(points[[0, 3], 2], small_ct().fiducials_lps_mm[[0, 3], 2], atol=3)
    assert laa.logic.result is None

    laa.scan.selector.setCurrentNode(add_scan(small_ct(4).image))
    desktop.apply(laa)
    assert dice(voxels_of(laa.logic.result), small_ct(4).mask) > 0.9
    assert laa.result.warning.text == ""


def test_the_panel_shows_the_commands_figures_under_any_rotation(desktop, measured, tmp_path):
    result, labels = measured.logic.result, small_ct().labels
    voxels = sum(voxels_of(result, key) * n for n, key in enumerate(("LAA", "LA", "LSPV"), 1))
    write_volume(labels.with_voxels(voxels.astype(np.uint8)), tmp_path / "labels.nrrd")
    expected = json.loads(
        command("measure", tmp_path / "labels.nrrd", "--structure", "laa", "--json").out
    )["ostium"]
    assert shown(measured, "Ostium")["Max diameter"] == f"{expected['max_diameter_mm']:.1f} mm"
    before = shown(measured, "Amulet landing zone")

    turn = affine(origin=(9, 8, 7), turn_deg=(20, -35, 50))
    result.volume.SetAndObserveTransformNodeID(add_transform(turn).GetID())
    desktop.settle()
    world = turn[:3] @ [*np.multiply(expected["centre_lps_mm"], [-1, -1, 1]), 1]
    assert plane("Ostium").GetCenterWorld() == pytest.approx(world, abs=0.01)
    assert measured.measurements.view.centreline.GetNthControlPointPositionWorld(
        0
    ) == pytest.approx(world, abs=0.1)
    assert shown(measured, "Amulet landing zone") == before


def test_an_adjusted_plane_outlasts_edits_runs_and_saving(desktop, measured, tmp_path):
    section, before = measured.measurements, shown(measured, "Amulet landing zone")
    assert "automatic, not reviewed" in section.status.text
    centre = drag(desktop, plane("Amulet"), -4)
    dragged = shown(measured, "Amulet landing zone")
    assert dragged["Area-derived"] != before["Area-derived"]
    desktop.click(section.confirm)
    desktop.apply(measured)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    desktop.settle()
    assert shown(measured, "Amulet landing zone") == dragged
    assert "confirmed" in section.status.text

    volume = shown(measured, "Appendage")["Volume"]
    erase_top(desktop, measured)
    assert shown(measured, "Appendage")["Volume"] != volume
    assert "not reviewed" in section.status.text
    desktop.apply(measured)
    assert plane("Amulet").GetCenterWorld() == pytest.approx(centre, abs=0.01)
    desktop.click(section.confirm)
    drag(desktop, plane("Ostium"), 1)
    assert "not reviewed" in section.status.text

    desktop.click(section.reset)
    assert shown(measured, "Amulet landing zone") == before


def test_slices_turn_to_the_plane(desktop, measured):
    measured.measurements.plane.currentIndex = 1
    desktop.click(measured.measurements.align)
    view = slicer.util.getNodesByClass("vtkMRMLSliceNode")[0]
    matrix = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
    assert matrix[:3, 2] == pytest.approx(plane("Watchman").GetNormalWorld())
    assert matrix[:3, 3] == pytest.approx(plane("Watchman").GetCenterWorld())


def test_report_and_mesh(desktop, measured, tmp_path):
    measured.logic.volume.SetName("Doe^Jane")
    measured.report.case.text = "<b>7"
    erase_top(desktop, measured)
    page = write_report(desktop, measured, tmp_path / "report.html")
    for text in ("&lt;b&gt;7", "edited after", shown(measured, "Ostium")["Perimeter"]):
        assert text in page
    assert "Doe^" not in page

    QFileDialog.answers.append(str(tmp_path / "mesh.stl"))
    desktop.click(measured.report.mesh)
    expected_mm3 = voxels_of(measured.logic.result).sum() * 0.8**3
    assert trimesh.load(tmp_path / "mesh.stl").volume == pytest.approx(expected_mm3, rel=0.03)

    measured.advanced.use_crf.click()
    assert write_report(desktop, measured, tmp_path / "stale.html") is None
    assert "stale" in desktop.errors.pop()


def test_a_stored_result_outlasts_an_update_of_the_shipped_model(desktop, measured, tmp_path):
    result = measured.logic.result
    inputs = result.record["inputs"]
    earlier = read_card("laa", model_folder("laa", None))["replaces"][0]
    result.note(inputs=inputs | {"weights": earlier, "crf": inputs["crf"] | {"iterations": 4}})
    assert f"{earlier:08x}" in write_report(desktop, measured, tmp_path / "report.html")
    result.note(inputs=inputs | {"weights": earlier + 1})
    assert measured.logic.stale_input(result) == "the model"


def test_uncertainty_lies_on_the_wall(desktop, measured):
    desktop.click(measured.result.doubt)
    view = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")[0]
    doubt = slicer.util.arrayFromVolume(slicer.mrmlScene.GetNodeByID(view.GetForegroundVolumeID()))
    assert 0 < (doubt > 50).mean() < 0.03
    measured.scan.selector.setCurrentNode(add_scan(small_ct(4).image))
    assert view.GetForegroundVolumeID() is None


def test_atrium_volume_is_indexed(desktop, la):
    desktop.click(la.scan.example)
    desktop.apply(la)
    desktop.click(la.measurements.show)
    la.measurements.area.value = 2.0
    desktop.settle()
    rows = shown(la, "Atrium")
    body, index = (
        float(rows[key].split()[0])
        for key in ("Body, without veins and appendage", "Body volume index")
    )
    assert index == pytest.approx(body / 2, abs=0.06)


def test_every_phase_of_a_sequence(desktop, laa):
    from leftatrium import Volume
    from leftatrium.imaging.interpolation import resampled

    scene, scan = slicer.mrmlScene, small_ct().image
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode")
    for phase, scale in {"0": 0.9, "40": 1.08, "70": 1.0}.items():
        zoom = affine((scale,) * 3, scan.grid.centre_lps_mm * (1 - scale))
        voxels = resampled(Volume(scan.voxels, scan.grid.moved(zoom)), scan.grid, "nearest")
        frame = add_scan(scan.with_voxels(voxels))
        sequence.SetDataNodeAtValue(frame, phase)
        scene.RemoveNode(frame)
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSelectedItemNumber(0)
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)
    laa.scan.selector.setCurrentNode(browser.GetProxyNode(sequence))
    assert "withheld" in laa.cycle.summary.text

    desktop.click(laa.cycle.run_all)
    desktop.wait_until(lambda: not laa.logic.busy)
    desktop.settle()
    assert laa.cycle.cycle.emptying_percent == pytest.approx(100 * (1 - (0.9 / 1.08) ** 3), abs=5)
    assert laa.logic.result.frame == "40"
    assert laa.result.warning.text == ""
    laa.cycle.phase.currentIndex = 3
    desktop.settle()
    assert laa.logic.result.frame == "70"


def test_fine_tuning_loads_a_model_that_is_no_worse(desktop, laa, tmp_path):
    for seed in (3, 4, 5):
        write_volume(small_ct(seed).image, tmp_path / "images" / f"case{seed}.nii")
        write_volume(small_ct(seed).mask, tmp_path / "labels" / f"case{seed}.nii")
    row = laa.annotation.fine_tuning
    laa.annotation.data_set.currentPath = str(tmp_path)
    desktop.click(row.start)
    desktop.click(row.start)
    assert not row.tuning.worker.busy
    row.minutes.value = 0.02
    desktop.click(row.start)
    desktop.wait_until(lambda: row.verdict.text)
    (model,) = (tmp_path / "models").iterdir()
    results = json.loads((model / "card.json").read_text())["results"]
    worse = results["dice_after"] < results["dice_before"]
    assert laa.logic.settings.model == ("" if worse else str(model))
    assert ("WORSE" in row.verdict.text) == worse
