import json

import numpy as np
import pytest
import surface_distance as peer
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from leftatrium import Volume, compare, write_volume
from leftatrium.imaging.masks import solid
from leftatrium.measure.comparison import onto_lattice, volume_ml

from helpers import affine, ball, command


def blob(seed, spacing):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(18, 20, 22)), 2)
    return Volume.from_ijk(values > np.quantile(values, 0.75), affine(spacing))


@given(st.integers(0, 999), st.sampled_from([(1, 1, 1), (0.625, 0.625, 1.25), (0.4, 0.7, 3)]))
def test_agrees_with_the_surface_distance_package(seed, spacing):
    mask, reference = blob(seed, spacing), blob(seed + 1, spacing)
    ours = compare(mask, reference, tolerance_mm=1.1)
    theirs = peer.compute_surface_distances(reference.voxels, mask.voxels, spacing[::-1])
    areas = [theirs[f"surfel_areas_{side}"].sum() for side in ("gt", "pred")]
    assert ours.dice == pytest.approx(peer.compute_dice_coefficient(reference.voxels, mask.voxels))
    assert ours.hd_mm == pytest.approx(peer.compute_robust_hausdorff(theirs, 100))
    # The two cut a block's surface into triangles in different ways.
    assert (
        peer.compute_robust_hausdorff(theirs, 94.8) - 1e-6
        <= ours.hd95_mm
        <= peer.compute_robust_hausdorff(theirs, 95.2) + 1e-6
    )
    assert ours.assd_mm == pytest.approx(
        np.average(peer.compute_average_surface_distance(theirs), weights=areas), rel=0.003
    )
    assert ours.surface_dice == pytest.approx(
        peer.compute_surface_dice_at_tolerance(theirs, 1.1), abs=0.003
    )


def test_overlap_figures_by_counting():
    mask, reference = np.zeros((2, 10, 10, 10), bool)
    mask[:4, :5, :5], reference[2:8, :5, :5], reference[9, 9, 9] = True, True, True
    result = compare(*(Volume.from_ijk(each, affine((1, 1, 2))) for each in (mask, reference)))
    assert (result.dice, result.jaccard) == (100 / 251, 50 / 201)
    assert (result.sensitivity, result.specificity) == (50 / 151, 799 / 849)
    assert (result.volume_ml, result.reference_volume_ml) == pytest.approx((0.2, 0.302))
    assert (result.components, result.reference_components) == (1, 2)


def test_concentric_balls_on_different_grids():
    result = compare(
        ball(12, spacing=(0.5, 0.5, 0.5)),
        ball(9, spacing=(0.4, 0.6, 0.7), turn_deg=(20, 30, 0), tilt_deg=15),
    )
    assert result.dice == pytest.approx(2 * 9**3 / (9**3 + 12**3), abs=0.01)
    # The surfaces are voxel staircases, whose nearest steps are a little closer.
    assert result.assd_mm == pytest.approx(3, abs=0.45)
    assert result.reference_volume_ml == pytest.approx(4 / 3 * np.pi * 0.9**3, rel=0.01)


@pytest.mark.parametrize("factors", [(2, 1, 1), (1, 2, 2), (2, 2, 2), (4, 1, 1)])
def test_a_mask_keeps_its_volume_on_a_coarser_grid(factors):
    fine = solid(ball(12, centre=(0.3, 0.2, 0.4)))
    coarse = onto_lattice(fine, fine.grid.shrink(factors))
    assert volume_ml(coarse) == pytest.approx(4 / 3 * np.pi * 1.2**3, rel=0.02)


def test_a_reference_beyond_the_masks_grid_still_counts():
    mask = ball(5, reach=6)
    result = compare(mask, Volume(mask.voxels, mask.grid.moved(affine(origin=(0, 900, 0)))))
    assert (result.dice, result.sensitivity, result.hd_mm) == (0, 0, pytest.approx(900, abs=0.1))


@pytest.mark.parametrize(
    ("radii", "dice", "distance", "sensitivity"),
    [((0, 0), 1, 0, None), ((0, 5), 0, None, 0), ((5, 0), 0, None, None)],
)
def test_empty_masks_have_a_defined_result(tmp_path, radii, dice, distance, sensitivity):
    for name, radius in zip("ab", radii, strict=True):
        write_volume(ball(radius), tmp_path / f"{name}.nrrd")
    finished = command("compare", tmp_path / "a.nrrd", tmp_path / "b.nrrd", "--json")
    result = json.loads(finished.out, parse_constant=pytest.fail)
    assert result["dice"] == result["jaccard"] == result["surface_dice"] == dice
    assert result["hd_mm"] == result["hd95_mm"] == result["assd_mm"] == distance
    assert result["sensitivity"] == sensitivity
    assert "is empty" in finished.err
