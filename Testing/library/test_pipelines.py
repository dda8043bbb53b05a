"""Both pipelines with the shipped weights, on phantoms that they were not trained on."""

import functools

import numpy as np
import pytest
import torch
from scipy import ndimage

from leftatrium import InputError, Volume, compare, segment_appendage, segment_atrium
from leftatrium.atrium import pipeline as atrium_pipeline
from leftatrium.imaging.grid import Grid
from leftatrium.measure.structures import Masks, measure
from leftatrium.models.device import infer_on

from helpers import affine, dice, phantom_for, small_ct, small_mri

BOTH = pytest.mark.parametrize("structure", ["laa", "la"])


def segment(structure, scan=None, **options):
    scan = scan or phantom_for(structure).image
    if structure == "la":
        return segment_atrium(scan, **options)
    return segment_appendage(scan, small_ct().fiducials_lps_mm, **options)


plain = functools.cache(segment)


def resampled(volume, grid):
    matrix = volume.grid.index_from(grid)
    return Volume(
        ndimage.affine_transform(
            volume.voxels, matrix, output_shape=grid.shape, order=1, mode="nearest"
        ),
        grid,
    )


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_appendage_and_its_neighbours(seed):
    phantom = small_ct(seed)
    result = segment_appendage(phantom.image, phantom.fiducials_lps_mm)
    assert dice(result.mask, phantom.mask) > 0.9
    assert ndimage.label(result.mask.voxels)[1] == 1
    assert result.warnings == []
    for label in (2, 3):
        assert dice(result.labels == label, phantom.labels.voxels[result.window] == label) > 0.7


def test_atrium():
    assert dice(plain("la").mask, small_mri().mask) > 0.85
    assert ndimage.label(plain("la").mask.voxels)[1] == 1
    assert plain("la").warnings == []


@BOTH
@pytest.mark.parametrize(
    "pose", [{"turn_deg": (12, -8, 25)}, {"tilt_deg": 15}], ids=["oblique", "tilted"]
)
def test_odd_grids_give_the_same_anatomy(structure, pose):
    scan = phantom_for(structure).image
    spacing = np.array([0.683594, 0.683594, 1.25]) * (1 if structure == "laa" else 1.9)
    grid = Grid.from_ijk(
        (53, 101, 97) if structure == "laa" else (53, 131, 137), affine(spacing, **pose)
    )
    grid = grid.moved(affine(origin=scan.grid.centre_lps_mm - grid.centre_lps_mm))
    comparison = compare(segment(structure, resampled(scan, grid)).mask, plain(structure).mask)
    assert comparison.dice > 0.93
    assert comparison.volume_ml == pytest.approx(comparison.reference_volume_ml, rel=0.06)


@BOTH
@pytest.mark.parametrize("padding", [-3024, -32768])
def test_padding_values_change_nothing(structure, padding):
    scan = phantom_for(structure).image
    voxels = scan.voxels.copy()
    voxels[:, :8, :8] = voxels[:, -8:, -8:] = padding
    assert dice(segment(structure, scan.with_voxels(voxels)).mask, plain(structure).mask) > 0.99


@BOTH
def test_a_few_missing_voxels_are_filled_in(structure):
    scan = phantom_for(structure).image
    voxels = scan.voxels.astype(float)
    holes = np.argwhere(plain(structure).mask.voxels)[::500]
    voxels[tuple(holes.T)] = np.resize([np.nan, np.inf, -np.inf], len(holes))
    result = segment(structure, scan.with_voxels(voxels))
    assert dice(result.mask, plain(structure).mask) > 0.995
    assert f"{len(holes)} NaN" in result.warnings[0]


@pytest.mark.parametrize(("scale", "shift"), [(1e-4, 0), (900.0, 0), (0.01, -3), (1, -700)])
def test_mri_may_have_any_scale(scale, shift):
    scan = small_mri().image
    assert (
        dice(segment("la", scan.with_voxels(scan.voxels * scale + shift)).mask, plain("la").mask)
        > 0.995
    )


@pytest.mark.parametrize("voxels", [3, 5])
def test_a_coarse_mask_that_is_too_small_costs_no_volume(monkeypatch, voxels):
    expected, rough_mask = plain("la").mask.voxels.sum(), atrium_pipeline.rough_mask

    def shrunk(coarse):
        rough = rough_mask(coarse)
        return rough.crop(tuple(slice(voxels, size - voxels) for size in rough.grid.shape))

    monkeypatch.setattr(atrium_pipeline, "rough_mask", shrunk)
    assert segment("la").mask.voxels.sum() == pytest.approx(expected, rel=0.015)


def test_a_box_that_is_too_small_grows():
    phantom = small_ct(4)
    points = phantom.fiducials_lps_mm
    shrunk = points.copy()
    shrunk[:, 2] = points[:, 2].mean() + (points[:, 2] - points[:, 2].mean()) * 0.3
    assert dice(segment_appendage(phantom.image, shrunk).mask, phantom.mask) > 0.8


@BOTH
def test_a_structure_cut_by_the_edge_is_named(structure):
    phantom = phantom_for(structure)
    columns = np.flatnonzero(phantom.mask.voxels.any(axis=(0, 1)))
    scan = phantom.image.crop(
        (
            *(slice(0, size) for size in phantom.image.grid.shape[:2]),
            slice(0, columns[len(columns) * 2 // 3]),
        )
    )
    points = np.clip(small_ct().fiducials_lps_mm, *scan.grid.bounds_lps_mm)
    result = segment_appendage(scan, points) if structure == "laa" else segment_atrium(scan)
    assert "cut off" in result.warnings[-1]
    for known in (scan, None):
        assert measure(structure, Masks(result.mask), known).volume_ml is None


@pytest.mark.parametrize(
    ("structure", "change", "cause"),
    [
        ("laa", lambda voxels: (voxels + 1024) / 2048, "not a CT in Hounsfield"),
        ("laa", lambda voxels: np.abs(voxels), "may be an MRI"),
        ("laa", lambda voxels: np.minimum(voxels, 45 + voxels % 9), "without contrast"),
        ("laa", lambda voxels: voxels * 0 + 7, "constant"),
        ("la", lambda voxels: np.where(voxels % 3, voxels, np.nan), "NaN"),
        ("la", lambda voxels: np.random.default_rng(0).permuted(voxels), "not found"),
    ],
)
def test_a_wrong_scan_gets_words(structure, change, cause):
    scan = phantom_for(structure).image
    with pytest.raises(InputError, match=cause):
        segment(structure, scan.with_voxels(change(scan.voxels)))


def test_ct_given_to_the_atrium_model():
    with pytest.raises(InputError, match="needs an MRI"):
        segment_atrium(small_ct().image)


def test_work_moves_to_the_cpu_when_the_gpu_is_full():
    def work(device):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError
        return device.type

    notes = []
    assert infer_on(torch.device("cuda"), work, notes.append) == "cpu"
    assert "out of memory" in notes[0]
