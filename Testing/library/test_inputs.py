"""Scans as users bring them, through both whole pipelines."""

import functools
import itertools
import json
import re
import subprocess
import sys

import nibabel
import numpy as np
import pytest
from scipy import ndimage

from leftatrium import InputError, Volume, compare, read_mask, read_scan, write_volume
from leftatrium.measure.structures import Masks, measure
from leftatrium.segmenting import segment

from dicom_writer import write_series
from helpers import DATA, ROOT, affine, command, dice, phantom_for, real_cases, small_ct

BOTH = pytest.mark.parametrize("structure", ["laa", "la"])
ORDERS = list(
    itertools.product(itertools.permutations(range(3)), itertools.product((False, True), repeat=3))
)


def outline_and_measure(structure, scan):
    result = segment(structure, scan, small_ct().fiducials_lps_mm)
    found = measure(structure, Masks.from_labels(result.cropped), scan)
    diameters = [mm for each in found.sections.values() for mm in each.diameters_mm.values()]
    return result.mask, diameters


@functools.cache
def plain(structure):
    return outline_and_measure(structure, phantom_for(structure).image)


def assert_plain(structure, scan):
    mask, diameters = outline_and_measure(structure, scan)
    assert mask.grid is scan.grid
    assert dice(mask.canonical(), plain(structure)[0]) >= 0.995
    assert diameters == pytest.approx(plain(structure)[1], abs=0.2)


@BOTH
def test_all_48_axis_orders(structure, tmp_path):
    for order in ORDERS:
        write_volume(phantom_for(structure).image.reorder(*order), tmp_path / "scan.nii")
        assert_plain(structure, read_scan(tmp_path / "scan.nii"))


@BOTH
def test_a_dicom_copy(structure, tmp_path):
    write_series(phantom_for(structure).image, tmp_path)
    assert_plain(structure, read_scan(tmp_path))


@BOTH
@pytest.mark.parametrize("source", ["phantom", pytest.param("real", marks=pytest.mark.real)])
def test_voxels_flipped_under_an_unchanged_header(structure, source):
    scan = phantom_for(structure).image
    if source == "real":
        scan = read_scan(real_cases("laa-ct" if structure == "laa" else "la-lge")[1][0]).canonical()
    try:
        doubted = segment(structure, scan.with_voxels(scan.voxels[:, ::-1])).poor
    except InputError as error:
        doubted = "header" in str(error)
    assert doubted


@BOTH
def test_a_scan_without_a_heart(structure):
    scan = phantom_for(structure).image
    blobs = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=scan.grid.shape), 3)
    voxels = np.sort(scan.voxels, axis=None)[blobs.argsort(axis=None).argsort()]
    with pytest.raises(InputError, match="not found"):
        segment(structure, scan.with_voxels(voxels.reshape(scan.grid.shape)))


@pytest.mark.parametrize(("structure", "scale"), [("la", 1.35), ("laa", 1.6)])
def test_a_very_large_structure_gets_no_flat_face(structure, scale):
    phantom, zoom = phantom_for(structure), affine((scale,) * 3, origin=(40, -30, 20))
    scan = Volume(phantom.image.voxels, phantom.image.grid.moved(zoom))
    points = phantom.fiducials_lps_mm * scale + zoom[:3, 3]
    mask = segment(structure, scan, points).mask.voxels
    assert dice(mask, phantom.mask) > 0.8
    for others in [(1, 2), (0, 2), (0, 1)]:
        areas = np.trim_zeros(mask.sum(axis=others))
        assert max(areas[0], areas[-1]) < 0.15 * areas.max()


def test_the_uncertainty_map_lies_on_the_scans_grid_and_the_wall(tmp_path):
    write_volume(small_ct().image, tmp_path / "ct.nii")
    outputs = ["-o", tmp_path / "mask.nii", "--uncertainty", tmp_path / "doubt.nii", "--json"]
    assert json.loads(command("laa", tmp_path / "ct.nii", *outputs).out)["confidence"] > 0.9
    doubt, mask = read_scan(tmp_path / "doubt.nii").voxels, read_mask(tmp_path / "mask.nii").voxels
    wall = ndimage.maximum_filter(mask, 5) != ndimage.minimum_filter(mask, 5)
    assert wall[doubt > 50].mean() > 0.9


def test_a_header_that_mirrors_itself_is_refused(tmp_path):
    image = nibabel.Nifti1Image(np.zeros((4, 4, 4), np.int16), np.eye(4))
    image.set_qform(np.diag([-1.0, 1, 1, 1]), 1)
    image.set_sform(np.eye(4), 1)
    nibabel.save(image, tmp_path / "scan.nii")
    with pytest.raises(InputError, match="contradicts itself"):
        read_scan(tmp_path / "scan.nii")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory")
@pytest.mark.parametrize(
    ("shape", "cause"), [((30000,) * 3, "limit of"), ((1024, 1024, 2000), "memory|damaged")]
)
def test_a_huge_header_under_a_memory_cap(tmp_path, shape, cause):
    import resource

    header = nibabel.Nifti1Image(np.zeros((2, 2, 2), np.int16), affine((0.3,) * 3)).header
    header.set_data_shape(shape)
    (tmp_path / "scan.nii").write_bytes(header.binaryblock + bytes(1000))
    finished = subprocess.run(
        [
            sys.executable,
            "-m",
            "leftatrium",
            "laa",
            tmp_path / "scan.nii",
            "-o",
            tmp_path / "m.nii",
        ],
        cwd=ROOT,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
    )
    assert finished.returncode == 2
    assert re.search(cause, finished.stderr)


@pytest.mark.real
def test_whole_real_scans_need_no_fiducials():
    for image, label, _ in real_cases("laa-ct"):
        assert compare(segment("laa", read_scan(image)).mask, read_mask(label, 1)).dice > 0.9
    with pytest.raises(InputError, match="contrast"):
        segment("laa", read_scan(next((DATA / "ct-no-contrast").rglob("*.nii.gz"))))
