"""An annotator's walk through a folder of scans."""

import gzip
import shutil

import numpy as np
import pytest
import slicer

from leftatrium import read_mask, write_volume
from leftatrium.imaging.fiducial_files import write_fiducials

from helpers import small_ct, small_mri
from slicer_host.scene import erase_top, voxels_of

pytestmark = pytest.mark.slicer


@pytest.fixture
def folders(tmp_path):
    for seed in (3, 4, 5):
        write_volume(
            small_ct(seed).image, tmp_path / "scans" / "images" / f"Doe_Jane_{seed}.nii.gz"
        )
        write_fiducials(
            small_ct(seed).fiducials_lps_mm,
            tmp_path / "scans" / "fiducials" / f"Doe_Jane_{seed}.mrk.json",
        )
    return tmp_path / "scans", tmp_path / "set"


def press(desktop, panel, button):
    desktop.click(getattr(panel.annotation, button))
    desktop.wait_until(lambda: not panel.logic.busy)
    desktop.settle()


def start(desktop, scans, data_set, module="LAASegmentation"):
    panel = desktop.select(module)
    panel.annotation.scan_folder.currentPath = str(scans)
    panel.annotation.data_set.currentPath = str(data_set)
    press(desktop, panel, "start")
    return panel


def labels_in(data_set):
    return list((data_set / "labels").glob("*.nii.gz"))


def test_states_edits_and_the_data_set(desktop, folders):
    panel = start(desktop, *folders)
    left = erase_top(desktop, panel)
    press(desktop, panel, "next")
    np.testing.assert_array_equal(read_mask(*labels_in(folders[1])).voxels, left)
    assert len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1
    press(desktop, panel, "accept")
    press(desktop, panel, "next")
    assert panel.annotation.walk.states == ["corrected", "accepted", "unreviewed"]
    assert not panel.annotation.next.enabled
    press(desktop, panel, "previous")
    assert len(labels_in(folders[1])) == 2
    assert panel.annotation.accept.checked
    press(desktop, panel, "reject")
    assert len(labels_in(folders[1])) == 1
    press(desktop, panel, "previous")
    np.testing.assert_array_equal(voxels_of(panel.logic.result), left)
    assert panel.result.warning.text == ""
    assert "1 unreviewed, 1 corrected, 1 rejected" in panel.annotation.place.text

    # The reopened mask can be edited further, anywhere in the scan.
    desktop.click(panel.result.edit)
    desktop.editor.paint(np.s_[:2, :2, :2])
    left[:2, :2, :2] = 1
    desktop.close_scene()
    np.testing.assert_array_equal(read_mask(*labels_in(folders[1])).voxels, left)
    for path in folders[1].rglob("*.*"):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert b"Doe_Jane" not in content + bytes(path)


def test_edits_survive_a_crash(desktop, folders, tmp_path):
    scans, data_set = folders
    panel = start(desktop, scans, data_set)
    press(desktop, panel, "next")
    left = erase_top(desktop, panel)
    desktop.wait_until(lambda: ": corrected" in panel.annotation.place.text)
    # What is on disk now is what a crash would leave.
    shutil.copytree(data_set, tmp_path / "after the crash")
    desktop.quit()
    panel = start(desktop, scans, tmp_path / "after the crash")
    assert panel.annotation.walk.position == 1
    np.testing.assert_array_equal(voxels_of(panel.logic.result), left)
    press(desktop, panel, "start")
    np.testing.assert_array_equal(read_mask(*labels_in(tmp_path / "after the crash")).voxels, left)


def test_a_failed_save_stays_put(desktop, folders):
    panel = start(desktop, *folders)
    left = erase_top(desktop, panel)
    (folders[1] / "labels").touch()
    press(desktop, panel, "next")
    assert "Cannot write" in desktop.errors.pop()
    assert panel.annotation.walk.position == 0
    np.testing.assert_array_equal(voxels_of(panel.logic.result), left)
    (folders[1] / "labels").unlink()
    press(desktop, panel, "next")
    np.testing.assert_array_equal(read_mask(*labels_in(folders[1])).voxels, left)


@pytest.mark.parametrize(
    "then", ["apply again", "delete the result, and apply", "delete the volume"]
)
def test_nothing_displaces_a_correction(desktop, folders, then):
    panel = start(desktop, *folders)
    left = erase_top(desktop, panel)
    if then != "apply again":
        slicer.mrmlScene.RemoveNode(
            panel.logic.volume if "volume" in then else panel.logic.result.node
        )
        desktop.settle()
    if "apply" in then:
        desktop.apply(panel)
    press(desktop, panel, "next")
    press(desktop, panel, "previous")
    assert any(np.array_equal(voxels_of(each), left) for each in panel.logic.results())
    press(desktop, panel, "start")
    np.testing.assert_array_equal(read_mask(*labels_in(folders[1])).voxels, left)


def test_an_unreadable_scan_can_be_passed(desktop, folders):
    (folders[0] / "images" / "Doe_Jane_4.nii.gz").write_bytes(b"not a scan")
    panel = start(desktop, *folders)
    press(desktop, panel, "next")
    assert "damaged" in desktop.errors.pop()
    assert not panel.annotation.accept.enabled
    press(desktop, panel, "next")
    assert panel.logic.result is not None


def test_the_atrium_has_its_own_data_set(desktop, folders, tmp_path):
    press(desktop, start(desktop, *folders), "start")
    write_volume(small_mri().image, tmp_path / "mri" / "scan.nrrd")
    panel = start(desktop, tmp_path / "mri", folders[1], "LASegmentation")
    assert "holds cases of the appendage" in desktop.errors.pop()
    panel = start(desktop, tmp_path / "mri", tmp_path / "mri" / "set", "LASegmentation")
    press(desktop, panel, "accept")
    assert panel.annotation.walk.states == ["accepted"]
    np.testing.assert_array_equal(
        read_mask(*labels_in(tmp_path / "mri" / "set")).voxels, voxels_of(panel.logic.result)
    )
