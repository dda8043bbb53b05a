"""What each U-Net sees. Training and the pipeline both go through here."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from leftatrium.atrium.model import AtriumSettings
from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.sampling import blur, quantiles

# A network stops short of its cuboid's side, and the coarse mask often lacks the appendage.
_CROP_MARGIN_MM = 20.0
_TIGHT_MARGIN_MM = 9.0
_LEAST_MARGIN_SHARE = 0.7
_SURROUND_SIGMA_MM = 35.0
_TINY = 1e-20


def crop_round(atrium_bounds_lps_mm: np.ndarray, settings: AtriumSettings) -> Grid:
    """The second stage's cuboid, which grows with the atrium."""
    return _cuboid(widen(atrium_bounds_lps_mm, _margin_mm(settings)), settings)


def tight_crop_round(atrium_bounds_lps_mm: np.ndarray, settings: AtriumSettings) -> Grid:
    """For training, where a wider one costs time and gains no accuracy."""
    return _cuboid(widen(atrium_bounds_lps_mm, _TIGHT_MARGIN_MM), settings)


def leaves_room(crop: Grid, atrium_bounds_lps_mm: np.ndarray, settings: AtriumSettings) -> bool:
    """Whether the cuboid's sides are too far from an outline to have held it back."""
    needed = widen(atrium_bounds_lps_mm, _LEAST_MARGIN_SHARE * _margin_mm(settings))
    return bool(crop.contains(needed).all())


def _cuboid(bounds_lps_mm: np.ndarray, settings: AtriumSettings) -> Grid:
    return Grid.covering(bounds_lps_mm, settings.fine_spacing_mm, settings.fine.size_multiple)


def _margin_mm(settings: AtriumSettings) -> float:
    # Instance statistics change with the field of view, so that must stay as it was in training.
    return _CROP_MARGIN_MM if settings.fine.normalisation == "batch" else _TIGHT_MARGIN_MM


def normalise_locally(image: Tensor, scanned: Tensor, spacing_mm: float) -> Tensor:
    """Brightness against its surroundings, which cancels coil shading and the field of view."""
    dark, bright = quantiles(image, [0.01, 0.99], scanned)
    image = ((image - dark) / (bright - dark + _TINY)).clamp(0, 2) * scanned
    sigmas = [_SURROUND_SIGMA_MM / spacing_mm] * 3
    # Weighted by brightness itself, so that air and unscanned space do not count.
    surround = (blur(image * image, sigmas) + 0.002) / (blur(image, sigmas) + 0.005)
    return (image / surround.clamp(min=0.2)).clamp(max=3) * 2 - 1


def normalise_to_blood(image: Tensor, scanned: Tensor, atrium: Tensor) -> Tensor:
    """Brightness with the darkest tissue at -2 and the atrium's blood at 1."""
    dark = quantiles(image, [0.01], scanned)
    blood = quantiles(image, [0.5], atrium)
    return ((image - dark) / (blood - dark).clamp(min=_TINY)).clamp(0, 2.5) * scanned * 3 - 2
