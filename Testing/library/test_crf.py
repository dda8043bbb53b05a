import dataclasses
import itertools

import numpy as np
import pytest
from scipy.special import expit

from leftatrium import CRFSettings, InputError
from leftatrium.appendage.crf import refine
from leftatrium.imaging.tensors import to_array, to_tensor

from helpers import dice, noisy_prediction

STRONG = CRFSettings(3.0, 0.9, 4.0, 2.5, 0.2, beta=False)


def run(logits, image, spacing, settings):
    return to_array(refine(to_tensor(logits), to_tensor(image), np.array(spacing), settings))


def brute_force(logits, image, spacing, settings):
    """Equations 7 to 10 over all pairs, with both labels written out."""
    indices = np.argwhere(np.ones(logits.shape))
    squares = (((indices[:, None] - indices) * spacing) ** 2).sum(axis=-1)
    contrasts = (image.ravel()[:, None] - image.ravel()) ** 2
    kernels = [
        np.exp(-squares / (2 * settings.smoothness_sigma_mm**2)),
        np.exp(
            -squares / (2 * settings.appearance_sigma_mm**2)
            - contrasts / (2 * settings.intensity_sigma**2)
        ),
    ]
    weights = (settings.smoothness_weight, settings.appearance_weight)
    pairs = sum(
        w * k / np.sqrt(np.outer(k.sum(1), k.sum(1))) for w, k in zip(weights, kernels, strict=True)
    )
    fcn = expit(logits.ravel().astype(float))
    if settings.beta:
        adjacent = np.abs(indices[:, None] - indices).sum(axis=-1) == 1
        beta = np.sqrt((adjacent * (fcn[:, None] - fcn) ** 2).sum(axis=1) / 6)
        pairs = pairs * (beta[:, None] + beta)
    unary = -np.log([1 - fcn, fcn])
    belief = np.array([1 - fcn, fcn])
    for _ in range(settings.iterations):
        # Potts: a label pays for the neighbours' belief in the other one.
        belief = np.exp(-unary - belief[::-1] @ pairs)
        belief /= belief.sum(axis=0)
    return belief[1].reshape(logits.shape)


@pytest.mark.parametrize(
    ("beta", "spacing"), list(itertools.product([True, False], [(1.5, 1, 1), (0.7, 0.7, 0.7)]))
)
def test_agrees_with_a_sum_over_all_pairs(beta, spacing):
    logits, image, _ = noisy_prediction((10, 12, 12))
    settings = dataclasses.replace(STRONG, beta=beta)
    exact, fast = (
        brute_force(logits, image, spacing, settings),
        expit(run(logits, image, spacing, settings)),
    )
    assert np.abs(exact - expit(logits)).mean() > 0.05
    assert np.abs(exact - fast).mean() < 0.002
    assert dice(exact > 0.5, fast > 0.5) > 0.99


def test_the_smoothness_kernel_with_beta_is_exact():
    logits, image, _ = noisy_prediction((8, 9, 10))
    settings = dataclasses.replace(STRONG, beta=True, appearance_weight=0.0)
    exact = brute_force(logits, image, (2, 0.7, 1), settings)
    np.testing.assert_allclose(expit(run(logits, image, (2, 0.7, 1), settings)), exact, atol=1e-3)


def test_agrees_with_pydensecrf():
    pytest.importorskip("pydensecrf")
    logits, image, truth = noisy_prediction((60, 100, 100))
    ours = run(logits, image, (0.7,) * 3, STRONG) > 0
    theirs = run(logits, image, (0.7,) * 3, dataclasses.replace(STRONG, backend="pydensecrf")) > 0
    assert dice(logits > 0, theirs) < 0.9
    assert dice(ours, theirs) >= 0.99
    assert dice(ours, truth) > 0.97


def test_settled_background_can_be_skipped():
    logits, image, _ = noisy_prediction((10, 12, 12))
    logits, image = np.pad(logits, 20, constant_values=-30), np.pad(image, 20)
    # One doubtful voxel in each far corner makes the CRF work on everything.
    spread = logits.copy()
    spread[0, 0, 0] = spread[-1, -1, -1] = -5
    cropped, whole = (
        expit(run(each, image, (1, 1, 1.2), dataclasses.replace(STRONG, appearance_sigma_mm=2)))
        for each in (logits, spread)
    )
    np.testing.assert_allclose(cropped, whole, atol=0.01)


@pytest.mark.parametrize(
    "wrong",
    [
        {"intensity_sigma": 0},
        {"smoothness_weight": np.nan},
        {"backend": "pydensecrf", "beta": True},
    ],
)
def test_impossible_settings_are_refused(wrong):
    with pytest.raises(InputError):
        CRFSettings(**wrong)
