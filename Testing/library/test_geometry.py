import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from leftatrium.imaging.grid import Grid
from leftatrium.imaging.masks import fill_holes, largest_component, occupied_window
from leftatrium.imaging.sampling import Field, blur, download, quantiles, upload
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume

from helpers import affine, volumes

ORDERS = list(
    itertools.product(itertools.permutations(range(3)), itertools.product((False, True), repeat=3))
)


def ramp(grid):
    """Linear in patient space, so any correct interpolation reproduces it."""
    return grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1)) @ [1.0, -2.0, 0.5]


@given(volumes(), st.sampled_from(ORDERS))
def test_reordering_keeps_every_voxel_in_its_place(volume, order):
    scan = volume.with_voxels(ramp(volume.grid))
    reordered = scan.reorder(*order)
    np.testing.assert_allclose(reordered.voxels, ramp(reordered.grid), atol=1e-8)
    assert reordered.grid.voxel_ml == pytest.approx(scan.grid.voxel_ml)


@pytest.mark.parametrize("order", ORDERS)
def test_canonical_order_undoes_any_other(order):
    volume = Volume.from_ijk(
        np.arange(60).reshape(3, 4, 5), affine((1, 2, 3), turn_deg=(10, 20, -15))
    )
    np.testing.assert_array_equal(volume.reorder(*order).canonical().voxels, volume.voxels)


def test_tilted_voxels_have_their_true_volume():
    assert Grid.from_ijk((2, 2, 2), affine((0.5, 0.5, 2), tilt_deg=20)).voxel_ml == pytest.approx(
        0.0005
    )


@pytest.mark.parametrize("spacing", [(0.3, 0.4, 0.6), (1, 1, 3)])
def test_resampling_there_and_back_reproduces_a_ramp(spacing):
    shape = tuple(int(40 / step) + 1 for step in spacing[::-1])
    source = Grid.from_ijk(shape, affine(spacing, (5, -60, 90), (15, 0, 30), tilt_deg=10))
    target = Grid.upright(source.centre_lps_mm, (9, 10, 11), 1.25)
    values = upload(Volume(ramp(source), source), target).sample(target)
    np.testing.assert_allclose(to_array(values[0]), ramp(target), atol=2e-3)
    window, back = download(Field(values, target), source)
    part = source.crop(window)
    inside = target.contains(part.to_lps(np.moveaxis(np.indices(part.shape), 0, -1)), -0.63)
    assert inside.sum() > 100
    np.testing.assert_allclose(back[0][inside], ramp(part)[inside], atol=2e-3)


def test_blur_agrees_with_scipy_away_from_the_edge():
    values = np.random.default_rng(0).random((24, 24, 24))
    inner = (slice(8, -8),) * 3
    expected = ndimage.gaussian_filter(values, [1.5, 0, 1])
    np.testing.assert_allclose(
        to_array(blur(to_tensor(values), [1.5, 0, 1]))[inner], expected[inner], atol=1e-3
    )


@given(st.integers(0, 1000), st.sampled_from([0, 1e-4, 0.01, 0.5, 1]), st.floats(0, 1))
def test_quantiles_under_a_mask_have_their_rank(seed, masked_share, share):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 40, 50)).astype(np.float32)
    mask = rng.random(values.shape) < masked_share
    mask.flat[rng.choice([0, mask.size - 1])] = True
    found = float(quantiles(to_tensor(values), [share], to_tensor(mask) > 0))
    assert found in values[mask]
    assert (values[mask] < found).mean() - 0.02 <= share <= (values[mask] <= found).mean() + 0.02


@given(st.integers(0, 1000), st.floats(0.002, 0.8), st.permutations(range(3)))
def test_mask_operations_agree_with_scipy(seed, share, axes):
    mask = (np.random.default_rng(seed).random((7, 8, 9)) < share).transpose(axes)
    assert occupied_window(mask) == next(iter(ndimage.find_objects(mask.astype(int))), None)
    np.testing.assert_array_equal(fill_holes(mask), ndimage.binary_fill_holes(mask))
    parts, count = ndimage.label(mask)
    assert largest_component(mask).sum() == max(
        [(parts == n + 1).sum() for n in range(count)], default=0
    )
