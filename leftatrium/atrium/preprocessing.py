"""What each U-Net sees. Training and the pipeline both go through here."""

from __future__ import annotations

import numpy as np
from torch import Tensor

from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.sampling import blur, quantiles

CROP_MARGIN_MM = 9.0
_SURROUND_SIGMA_MM = 35.0
_TINY = 1e-20


def crop_round(atrium_bounds_lps_mm: np.ndarray, spacing_mm: float, multiple: int) -> Grid:
    """The second stage's cuboid, which grows with the atrium."""
    return Grid.covering(widen(atrium_bounds_lps_mm, CROP_MARGIN_MM), spacing_mm, multiple)


def normalise_locally(image: Tensor, scanned: Tensor, spacing_mm: float) -> Tensor:
    """Brightness against its surroundings, which cancels coil shading and the field of view."""
    dark, bright = quantiles(image[scanned], [0.01, 0.99])
    image = ((image - dark) / (bright - dark + _TINY)).clamp(0, 2) * scanned
    sigmas = [_SURROUND_SIGMA_MM / spacing_mm] * 3
    # Weighted by brightness itself, so that air and unscanned space do not count.
    surround = (blur(image * image, sigmas) + 0.002) / (blur(image, sigmas) + 0.005)
    return (image / surround.clamp(min=0.2)).clamp(max=3) * 2 - 1


def normalise_to_blood(image: Tensor, scanned: Tensor, atrium: Tensor) -> Tensor:
    """Brightness with the darkest tissue at -2 and the atrium's blood at 1."""
    dark = quantiles(image[scanned], [0.01])
    blood = quantiles(image[atrium], [0.5])
    return ((image - dark) / (blood - dark).clamp(min=_TINY)).clamp(0, 2.5) * scanned * 3 - 2
