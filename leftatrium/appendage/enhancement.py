"""Jin's enhancement: histogram equalisation, multi-scale retinex, and eight pseudo-colours."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from leftatrium.imaging.sampling import blur
from leftatrium.imaging.tensors import to_tensor

LOWEST_HU, HIGHEST_HU = -1024, 3071
# The paper gives no scales. These span a lobe, the appendage and the whole box.
RETINEX_SCALES_MM = (2.0, 8.0, 24.0)
# Table I, one row for each 32 grey levels.
COLOURS = (
    (0, 0, 255),
    (0, 255, 0),
    (193, 210, 240),
    (141, 75, 18),
    (255, 0, 0),
    (250, 140, 53),
    (255, 255, 0),
    (227, 207, 89),
)
_RESTORATION_ALPHA = 125.0
_GREY_SPREAD = 2.0


def equalise(image_hu: Tensor, sample_hu: Tensor) -> Tensor:
    """Each voxel's rank within the sample, from 0 to 255."""
    counts = torch.bincount(_levels(sample_hu).flatten(), minlength=HIGHEST_HU - LOWEST_HU + 1)
    return (counts.cumsum(0) * (255 / sample_hu.numel())).take(_levels(image_hu))


def _levels(values_hu: Tensor) -> Tensor:
    return (values_hu.clamp(LOWEST_HU, HIGHEST_HU) + (0.5 - LOWEST_HU)).long()


def msrcr(grey: Tensor, spacing_mm: float) -> Tensor:
    """Multi-scale retinex with colour restoration on each axial slice, from 0 to 255."""
    light = grey + 1
    sigmas = [scale / spacing_mm for scale in RETINEX_SCALES_MM]
    surround = torch.stack([blur(light, [0, sigma, sigma]) for sigma in sigmas]).log().mean(dim=0)
    # On a grey image each channel is a third of the sum, so restoration is one constant.
    retinex = (light.log() - surround) * math.log(_RESTORATION_ALPHA / 3)
    spread, mean = torch.std_mean(retinex)
    return ((retinex - mean) / (2 * _GREY_SPREAD * spread + 1e-6) + 0.5).clamp(0, 1) * 255


def pseudo_colour(grey: Tensor) -> Tensor:
    """Grey levels to RGB, both from 0 to 255, with the colour as a new last axis."""
    return torch.nn.functional.embedding((grey / 32).long(), to_tensor(COLOURS, grey.device))
