import numpy as np
import pytest
from scipy import ndimage

from leftatrium import compare, read_fiducials, read_mask, read_scan, simulate_ct
from leftatrium.imaging.grid import Grid
from leftatrium.phantoms.shapes import distance_to, tube

from helpers import command, small_ct


def test_a_tube_has_a_capsules_volume():
    grid = Grid.upright([0, 0, 0], (60, 70, 80), 0.5)
    inside = distance_to(tube([[-8, -6, 0, 5], [8, 6, 0, 5]]), grid, 2) < 0
    assert inside.sum() * 0.5**3 == pytest.approx(np.pi * 25 * 20 + 4 / 3 * np.pi * 125, rel=0.02)


def test_a_seed_repeats_and_another_differs():
    first, again, other = (
        simulate_ct(seed, spacing_mm=1.5, margin_mm=15).image.voxels for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_appendages_span_the_published_sizes():
    masks = [simulate_ct(seed, spacing_mm=1.2, margin_mm=15).mask for seed in range(24)]
    volumes_ml = [mask.voxels.sum() * mask.grid.voxel_ml for mask in masks]
    # Casts and CT cohorts have means of 5 to 9 mL, and range from 1 to 19.
    assert 5 < np.mean(volumes_ml) < 8.5
    assert 1.5 < np.std(volumes_ml) < 5


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_labels_lie_on_bright_blood_next_to_each_other(seed):
    labels, image = small_ct(seed).labels.voxels, small_ct(seed).image.voxels
    assert ndimage.label(labels == 1)[1] == 1
    for value in (1, 2, 3):
        assert np.median(image[ndimage.binary_erosion(labels == value)]) > 230
    for value in (1, 3):
        assert (ndimage.binary_dilation(labels == value) & (labels == 2)).sum() > 100


def test_the_command_writes_a_data_set(tmp_path):
    assert (
        command(
            "simulate", "-o", tmp_path, "--count", 2, "--seed", 3, "--spacing", 0.8, "--margin", 24
        ).status
        == 0
    )
    name = "simulated_gated_00004"
    np.testing.assert_array_equal(
        read_scan(tmp_path / "images" / f"{name}.nii.gz").voxels, small_ct(4).image.voxels
    )
    mask = read_mask(tmp_path / "labels" / f"{name}.nii.gz", 1)
    heights = mask.grid.to_lps(np.argwhere(mask.voxels))[:, 2]
    points = read_fiducials(tmp_path / "fiducials" / f"{name}.mrk.json")
    np.testing.assert_allclose(points[[0, 3], 2], [heights.max(), heights.min()], atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_folded_lobes_are_labelled_as_part_of_one_appendage(seed):
    plain, folded = (
        simulate_ct(seed, spacing_mm=1.0, margin_mm=15, folded_lobes=count).mask for count in (0, 3)
    )
    found = compare(folded, plain)
    assert found.components == 1
    assert found.dice > 0.8
    assert found.hd_mm > 3


def test_a_low_ostium_lies_further_below_the_vein():
    def vein_above_ostium_mm(low_mm):
        labels = simulate_ct(5, spacing_mm=1.5, low_ostium_mm=low_mm).labels
        # The ostium's centre is the origin.
        return labels.grid.to_lps(np.argwhere(labels.voxels == 3)).mean(axis=0)[2]

    assert vein_above_ostium_mm(12) > vein_above_ostium_mm(0) + 4
