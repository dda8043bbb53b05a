import base64
import json
import re
import xml.etree.ElementTree as ET

import numpy as np
import pydicom
import pytest
import trimesh
import vtk
from vtk.util.numpy_support import vtk_to_numpy

from leftatrium import Volume, read_mask, write_volume

from dicom_writer import PATIENT_ID, PATIENT_NAME, write_multi_frame, write_series
from helpers import ball, command, small_ct, small_mri


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def report(folder, *arguments):
    finished = command("report", *arguments, "-o", "report.html")
    assert finished.status == 0, finished.err
    return (folder / "report.html").read_text("utf-8")


def test_from_a_scan_to_a_page_that_needs_no_other_file(folder):
    write_series(small_ct().image, folder / "dicom")
    page = report(folder, "dicom", "--case", "<script>x</script>")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert [source[:11] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == [
        "data:image/"
    ] * 4
    for text in (
        "CT series 1, one phase",
        "not edited",
        "automatic, not reviewed",
        "not a medical",
    ):
        assert text in page
    assert PATIENT_NAME not in page
    assert PATIENT_ID not in page
    assert PATIENT_ID in report(folder, "dicom", "--patient-details")


def test_a_note_on_reading_the_scan_is_on_the_page(folder):
    write_series(small_ct().image, folder / "dicom")
    write_series(
        small_ct().image.crop((slice(0, 2), slice(0, 20), slice(0, 20))), folder / "dicom" / "scout"
    )
    assert "The other series are too short" in report(folder, "dicom")


def test_a_report_tells_an_edited_mask_and_refuses_a_stale_one(folder):
    import nibabel

    write_volume(small_mri().image, "mri.nii")
    assert command("la", "mri.nii", "-o", "mask.nii").status == 0
    figures = json.loads(command("measure", "mask.nii", "--structure", "la", "--json").out)
    page = report(folder, "mri.nii", "--mask", "mask.nii")
    assert "as predicted" in page
    assert f"{figures['body_volume_ml']:.1f} mL" in page

    image = nibabel.load("mask.nii", mmap=False)
    voxels = np.asarray(image.dataobj)
    voxels[tuple(np.argwhere(voxels)[0])] = 0
    nibabel.save(nibabel.Nifti1Image(voxels, image.affine, image.header), "mask.nii")
    assert "edited after" in report(folder, "mri.nii", "--mask", "mask.nii")

    write_volume(small_mri().image.with_voxels(small_mri().image.voxels[::-1]), "other.nii")
    assert "stale" in command("report", "other.nii", "--mask", "mask.nii", "-o", "r.html").err


def read_vtp(path):
    def array(element, kind):
        return np.frombuffer(base64.b64decode(element.text.strip())[4:], kind).reshape(-1, 3)

    piece = ET.parse(path).find("PolyData/Piece")
    return array(piece.find("Points/DataArray"), "<f4"), array(piece.find("Polys/DataArray"), "<i8")


def read_carto(path):
    reader = vtk.vtkPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    data = reader.GetOutput()
    triangles = vtk_to_numpy(data.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    return vtk_to_numpy(data.GetPoints().GetData()), triangles


def read_carp(path):
    triangles = np.loadtxt(path.with_suffix(".elem"), int, skiprows=1, usecols=(1, 2, 3))
    assert len(np.loadtxt(path.with_suffix(".lon"), skiprows=1)) == len(triangles)
    return np.loadtxt(path, skiprows=1) / 1000, triangles


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("suffix", [".stl", ".PLY", ".vtp", ".vtk", ".pts"])
def test_meshes_are_smooth_and_watertight(folder, suffix, flipped):
    mask = ball(10, centre=(2, -3, 1), spacing=(0.6, 0.7, 1.2), turn_deg=(10, 20, 30))
    write_volume(mask.reorder((0, 1, 2), (flipped, False, False)), "mask.nrrd")
    path = folder / f"mesh{suffix}"
    assert command("export", "mask.nrrd", "-o", path).status == 0
    reader = {".vtp": read_vtp, ".vtk": read_carto, ".pts": read_carp}.get(suffix)
    mesh = trimesh.Trimesh(*reader(path)) if reader else trimesh.load(path)
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(4 / 3 * np.pi * 1000, rel=0.02)
    assert mesh.area == pytest.approx(4 * np.pi * 100, rel=0.02)
    assert mesh.center_mass == pytest.approx([2, -3, 1], abs=0.1)


@pytest.mark.parametrize("form", ["series", "multi-frame"])
def test_dicom_seg_refers_to_its_source(folder, form):
    mask = ball(7, centre=(2, -3, 1))
    scan = Volume(mask.voxels.astype(np.int16) * 400 - 100, mask.grid)
    write_volume(mask, "mask.nii")
    (folder / "dicom").mkdir()
    if form == "series":
        write_series(scan, folder / "dicom")
    else:
        write_multi_frame(scan, folder / "dicom" / "heart.dcm")
    finished = command(
        "export", "mask.nii", "-o", "seg.dcm", "--scan", "dicom", "--structure", "laa"
    )
    assert "patient's name" in finished.err

    seg = pydicom.dcmread("seg.dcm")
    sources = {
        (source := pydicom.dcmread(path)).SOPInstanceUID: source
        for path in (folder / "dicom").rglob("*")
        if path.is_file() and path.suffix != ".txt"
    }
    assert seg.PatientID == PATIENT_ID
    assert seg.pixel_array.sum() == read_mask("mask.nii").voxels.sum()
    for frame, groups in zip(seg.pixel_array, seg.PerFrameFunctionalGroupsSequence, strict=True):
        reference = groups.DerivationImageSequence[0].SourceImageSequence[0]
        pixels = sources[reference.ReferencedSOPInstanceUID].pixel_array
        pixels = pixels if form == "series" else pixels[reference.ReferencedFrameNumber - 1]
        np.testing.assert_array_equal(frame > 0, pixels > 1200)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mask.nii", "-o", "mesh.obj"], "must end in"),
        (["mask.nii", "-o", "seg.dcm"], "--scan"),
        (["mask.nii", "-o", "seg.dcm", "--scan", "mask.nii", "--structure", "la"], "must be DICOM"),
        (["empty.nii", "-o", "mesh.stl"], "empty"),
    ],
)
def test_bad_exports_leave_nothing(folder, arguments, cause):
    write_volume(ball(6), "mask.nii")
    write_volume(ball(0), "empty.nii")
    assert cause in command("export", *arguments).err
    assert len(list(folder.iterdir())) == 2
