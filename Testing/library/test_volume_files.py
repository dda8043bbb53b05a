"""Scans and masks as users save them."""

import gzip

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from pydicom.uid import generate_uid

from leftatrium import InputError, Volume, read_mask, read_scan, write_volume

from dicom_writer import PATIENT_NAME, write_multi_frame, write_series
from helpers import affine, ball, volumes

TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
VOXELS = np.random.default_rng(0).integers(-1000, 2000, (12, 10, 14), np.int16)
SCAN = Volume.from_ijk(VOXELS, affine((0.683594, 0.7, 1.25), (10, -20, 300), (5, 10, -20)))
TILTED = Volume.from_ijk(VOXELS, affine((0.683594, 0.7, 1.25), (10, -20, 300), tilt_deg=15))


def assert_same(found, expected):
    np.testing.assert_array_equal(found.voxels, expected.voxels)
    np.testing.assert_allclose(found.grid.ijk_to_lps, expected.grid.ijk_to_lps, atol=1e-3)


def nifti(voxels_kji, scan=SCAN, **options):
    return nibabel.Nifti1Image(voxels_kji.T, TO_RAS @ scan.grid.ijk_to_lps, **options)


@given(volumes(), st.sampled_from([".nii", ".nii.gz", ".nrrd", ".mha", ".NII.GZ", ".NRRD"]))
def test_files_round_trip(tmp_path_factory, volume, suffix):
    folder = tmp_path_factory.mktemp("files") / "Herz ä 心脏"
    write_volume(volume, folder / f"SCAN{suffix}")
    assert [path.name for path in folder.iterdir()] == [f"SCAN{suffix}"]
    assert_same(read_scan(folder / f"SCAN{suffix}"), volume)


@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
def test_itk_puts_our_voxels_where_we_do(tmp_path, suffix):
    write_volume(SCAN, tmp_path / f"scan{suffix}")
    image = sitk.ReadImage(tmp_path / f"scan{suffix}")
    assert image[13, 2, 5] == VOXELS[5, 2, 13]
    np.testing.assert_allclose(
        image.TransformIndexToPhysicalPoint([13, 2, 5]), SCAN.grid.to_lps([5, 2, 13]), atol=1e-3
    )


@pytest.mark.parametrize(
    "form", ["float64", "big-endian", "intercept", "trailing axis", "metres", "qform only"]
)
def test_nifti_forms(tmp_path, form):
    image = nifti(
        VOXELS.astype(float)
        if form == "float64"
        else VOXELS[None]
        if form == "trailing axis"
        else VOXELS
    )
    if form == "big-endian":
        image = nifti(VOXELS, header=nibabel.Nifti1Header(endianness=">"))
    elif form == "intercept":
        image = nifti((VOXELS + 1024).astype(np.uint16))
        image.header.set_slope_inter(1, -1024)
    elif form == "metres":
        image.set_sform(np.diag([1e-3] * 3 + [1]) @ image.affine)
        image.header.set_xyzt_units("meter")
    elif form == "qform only":
        image.set_qform(image.affine, 1)
        image.set_sform(None, 0)
    nibabel.save(image, tmp_path / "scan.nii")
    assert_same(read_scan(tmp_path / "scan.nii"), SCAN)


def test_sheared_sform_without_a_qform(tmp_path):
    nibabel.save(nifti(VOXELS, TILTED), tmp_path / "scan.nii")
    assert_same(read_scan(tmp_path / "scan.nii"), TILTED)


@pytest.mark.parametrize("name", ["scan.nii.gz", "scan.mha", "vector.nrrd"])
def test_phases_are_listed_and_never_mixed(tmp_path, name):
    write_volume(SCAN, tmp_path / "one.mha")
    phases = [sitk.ReadImage(tmp_path / "one.mha") + number for number in range(10)]
    sitk.WriteImage(
        sitk.Compose(phases) if "vector" in name else sitk.JoinSeries(phases), tmp_path / name
    )
    with pytest.raises(InputError, match="10 phases"):
        read_scan(tmp_path / name)
    with pytest.raises(InputError, match="no phase 11"):
        read_scan(tmp_path / name, phase=11)
    assert_same(read_scan(tmp_path / name, phase=4), SCAN.with_voxels(VOXELS + 3))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5])
def test_a_cut_file_is_named_as_damaged(tmp_path, capfd, suffix, share):
    path = tmp_path / f"scan{suffix}"
    write_volume(SCAN, path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)
    assert capfd.readouterr().err == ""


def test_a_flipped_bit_in_a_compressed_file_is_noticed(tmp_path):
    path = tmp_path / "scan.nii.gz"
    content = bytearray(gzip.compress(nifti(VOXELS).to_bytes(), compresslevel=0))
    content[1500] ^= 64
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


@pytest.mark.parametrize(
    ("sizes", "spacing", "cause"),
    [
        ("100000 100000 100000", 0.5, "limit of"),
        ("512 512 300", 50, "spacing"),
        ("1000 1000 1000", 5, "spans"),
    ],
)
def test_absurd_headers_are_refused_before_reading(tmp_path, sizes, spacing, cause):
    (tmp_path / "scan.nrrd").write_text(
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {sizes}\nspace: left-posterior-superior\n"
        f"space directions: ({spacing},0,0) (0,{spacing},0) (0,0,{spacing})\n"
        "endian: little\nencoding: raw\n\n"
    )
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / "scan.nrrd")


@pytest.mark.parametrize("name", ["rgb.nii", "rgb.nrrd", "rgb.mha"])
def test_colour_pictures_are_named(tmp_path, name):
    sitk.WriteImage(
        sitk.GetImageFromArray(np.ones((8, 8, 8, 3), np.uint8), isVector=True), tmp_path / name
    )
    with pytest.raises(InputError, match="colour"):
        read_scan(tmp_path / name)


@pytest.mark.parametrize("scan", [SCAN, TILTED], ids=["oblique", "tilted"])
@pytest.mark.parametrize("form", [{}, {"noise_mm": 1e-4}, {"compress": True}], ids=str)
def test_dicom_series(tmp_path, scan, form):
    write_series(scan, tmp_path, **form)
    assert_same(read_scan(tmp_path), scan)


def test_multi_frame_dicom(tmp_path):
    write_multi_frame(SCAN, tmp_path / "heart.dcm")
    assert_same(read_scan(tmp_path / "heart.dcm"), SCAN)
    assert_same(read_scan(tmp_path), SCAN)


def test_dicom_scout_is_passed_over_and_two_series_are_listed(tmp_path):
    write_series(Volume.from_ijk(VOXELS[:3], np.eye(4)), tmp_path)
    paths = write_series(SCAN, tmp_path, number=2)
    (tmp_path / "copy").write_bytes(paths[0].read_bytes())
    notes = []
    assert_same(read_scan(tmp_path, note=notes.append), SCAN)
    assert "series number 2" in notes[0]
    write_series(TILTED, tmp_path, number=7)
    with pytest.raises(InputError, match="3: CT series number 7, 12 axial") as refusal:
        read_scan(tmp_path)
    assert PATIENT_NAME not in str(refusal.value)
    assert_same(read_scan(tmp_path, series=3), TILTED)


def test_dicom_phases_under_one_series(tmp_path):
    uid, later = generate_uid(), SCAN.with_voxels(VOXELS + 7)
    write_series(later, tmp_path, uid=uid, TriggerTime=400)
    paths = write_series(SCAN, tmp_path, uid=uid, TriggerTime=0)
    with pytest.raises(InputError, match="2 phases"):
        read_scan(tmp_path)
    assert_same(read_scan(tmp_path, phase=2), later)
    paths[4].unlink()
    with pytest.raises(InputError, match="missing"):
        read_scan(tmp_path, phase=1)


@pytest.mark.parametrize("compress", [False, True])
def test_missing_and_cut_dicom_slices_are_named(tmp_path, capfd, compress):
    paths = write_series(TILTED, tmp_path, compress=compress)
    with pytest.raises(InputError, match="single slice"):
        read_scan(paths[0])
    paths[4].write_bytes(paths[4].read_bytes()[:-100])
    with pytest.raises(InputError, match=f"{paths[4].name} is damaged"):
        read_scan(tmp_path)
    paths[4].unlink()
    with pytest.raises(InputError, match=r"between the slices at 303\.8 and 306\.2"):
        read_scan(tmp_path)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("inside", "outside"), [(255, 0), (1.0, 0.0), (0.9, 0.1), (8, 0), (1.0, np.nan)]
)
def test_masks_of_any_value(tmp_path, inside, outside):
    mask = ball(6)
    write_volume(mask.with_voxels(np.where(mask.voxels, inside, outside)), tmp_path / "mask.nii")
    assert_same(read_mask(tmp_path / "mask.nii"), mask)


def test_several_labels_need_a_choice(tmp_path):
    inner, outer = ball(4), ball(8)
    write_volume(outer.with_voxels(outer.voxels + inner.voxels * 7), tmp_path / "labels.mha")
    with pytest.raises(InputError, match="several labels: 1, 8"):
        read_mask(tmp_path / "labels.mha")
    with pytest.raises(InputError, match="no label 2"):
        read_mask(tmp_path / "labels.mha", 2)
    assert_same(read_mask(tmp_path / "labels.mha", 8), inner)


def test_a_scan_is_not_taken_for_a_mask(tmp_path):
    write_volume(SCAN, tmp_path / "scan.nrrd")
    with pytest.raises(InputError, match="not a mask"):
        read_mask(tmp_path / "scan.nrrd")
