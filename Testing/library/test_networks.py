"""The enhancement, the networks and the losses."""

import dataclasses

import numpy as np
import pytest
import torch
from scipy import ndimage, stats

from leftatrium.appendage.enhancement import RETINEX_SCALES_MM, equalise, msrcr, pseudo_colour
from leftatrium.appendage.fcn import FCN, PAPER_FCN, FCNSettings
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.models.precision import has_bfloat16, run_mixed
from leftatrium.models.unet import PAPER_UNET, UNet, UNetSettings
from leftatrium.training.losses import contour_loss, dice_loss, sobel_edges
from leftatrium.training.optimiser import orthogonalise

from helpers import ball

NARROW_PAPER_FCN = dataclasses.replace(PAPER_FCN, widths=(4,) * 5, head_width=8)


def test_equalisation_gives_each_voxels_rank():
    image = np.random.default_rng(0).normal(100, 200, (6, 20, 20)).round()
    expected = stats.rankdata(image, "max").reshape(image.shape) * 255 / image.size
    np.testing.assert_allclose(
        to_array(equalise(to_tensor(image), to_tensor(image))), expected, atol=1e-3
    )


def test_retinex_agrees_with_scipys_gaussians():
    grey = np.random.default_rng(0).uniform(0, 1, (2, 40, 50)) * np.linspace(20, 255, 50)

    def surround(sigma):
        total, weight = (
            ndimage.gaussian_filter(each, (0, sigma, sigma), mode="constant")
            for each in (grey + 1, np.ones_like(grey))
        )
        return np.log(total / weight)

    retinex = np.log(grey + 1) - np.mean(
        [surround(scale / 0.7) for scale in RETINEX_SCALES_MM], axis=0
    )
    expected = np.clip(stats.zscore(retinex, axis=None) / 4 + 0.5, 0, 1) * 255
    np.testing.assert_allclose(to_array(msrcr(to_tensor(grey), 0.7)), expected, atol=0.2)


def test_pseudo_colour_follows_the_papers_table():
    colours = pseudo_colour(torch.tensor([0, 31.9, 32, 128, 223, 224, 255])).tolist()
    blue, green, red, yellow, pale = (
        [0, 0, 255],
        [0, 255, 0],
        [255, 0, 0],
        [255, 255, 0],
        [227, 207, 89],
    )
    assert colours == [blue, blue, green, red, yellow, pale, pale]


def test_the_papers_fcn_has_vgg16s_weights():
    with torch.device("meta"):
        network = FCN(PAPER_FCN, 3)
    # VGG-16's 138,357,544 without its last layer of 1000 classes.
    trunk = [*network.groups.parameters(), *network.head.parameters()]
    assert sum(weights.numel() for weights in trunk) == 138_357_544 - 4_097_000


@pytest.mark.parametrize("settings", [FCNSettings(), NARROW_PAPER_FCN], ids=["shipped", "paper"])
@pytest.mark.parametrize("stride", [32, 16, 8, 1])
def test_fcn_takes_any_size(settings, stride):
    if stride == 1 and not settings.fusion_widths:
        stride = 2
    network = FCN(dataclasses.replace(settings, finest_stride=stride), 3)
    assert network(torch.randn(2, 3, 37, 50)).shape == (2, settings.classes, 37, 50)


def test_a_new_skip_starts_as_bilinear_upsampling():
    fusion = FCN(NARROW_PAPER_FCN, 3).fusions[0]
    scores = torch.randn(1, 2, 5, 6)
    expected = torch.nn.functional.interpolate(scores, scale_factor=2, mode="bilinear")
    torch.testing.assert_close(fusion(scores, torch.randn(1, 4, 10, 12)), expected)


@pytest.mark.parametrize("settings", [UNetSettings(), PAPER_UNET], ids=["shipped", "paper"])
def test_every_unet_weight_gets_a_gradient(settings):
    torch.manual_seed(0)
    network = UNet(settings)
    logits = network(torch.randn(1, 1, 16, 32, 48))
    assert logits.shape == (1, 1, 16, 32, 48)
    logits.square().mean().backward()
    assert all(weights.grad.abs().sum() > 0 for weights in network.parameters())


def test_sobel_agrees_with_scipy():
    values = np.random.default_rng(0).random((6, 7, 8))
    expected = sum(np.abs(ndimage.sobel(values, axis)) for axis in range(3))[1:-1, 1:-1, 1:-1]
    np.testing.assert_allclose(to_array(sobel_edges(to_tensor(values))), expected, atol=1e-4)


def test_losses_are_least_at_the_truth():
    truth, *others = (to_tensor(ball(radius).voxels)[None, None] for radius in (8, 10, 13))
    assert dice_loss(truth, truth) == 0
    assert dice_loss(others[0], truth) == pytest.approx(1 - 2 * 8**3 / (8**3 + 10**3), abs=0.01)
    losses = [contour_loss(each, truth) for each in (truth, *others)]
    # The drain makes the truth better than an empty prediction, which has no contour.
    assert losses[0] < contour_loss(truth * 0, truth) == 0
    assert losses[0] < losses[1] < losses[2]


@pytest.mark.parametrize("shape", [(16, 100), (100, 16)])
def test_orthogonalise_nears_the_polar_factor(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    assert np.linalg.norm(to_array(orthogonalise(to_tensor(matrix))) - left @ right, 2) < 0.35


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="This CPU has no bfloat16.")
@pytest.mark.parametrize("slices", [32, 48])
def test_mixed_precision_gives_the_full_precision_gradient(slices):
    torch.manual_seed(0)
    network = UNet(UNetSettings()).eval().to(memory_format=torch.channels_last_3d)
    image, deepest = torch.randn(1, 1, slices, 48, 48), network.encoder[-1].residual[0][0].weight
    full, mixed = (
        torch.autograd.grad(logits.mean(), deepest)[0]
        for logits in (network(image), run_mixed(network, image))
    )
    assert (mixed - full).norm() < 0.2 * full.norm()
