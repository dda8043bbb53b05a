"""A coarse 3D U-Net that finds the appendage in a cardiac or whole-chest CT."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor

from leftatrium.imaging.checks import AIR_HU
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.sampling import Field, view_of
from leftatrium.imaging.volume import Volume
from leftatrium.models.precision import run_mixed
from leftatrium.models.unet import UNet, UNetSettings


@dataclass(frozen=True)
class LocatorSettings:
    unet: UNetSettings = UNetSettings(widths=(16, 32, 48, 64))
    spacing_mm: float = 3.0


def locator_input(image_hu: Tensor, scanned: Tensor) -> Tensor:
    """Soft tissue and blood get most of the range. What was not scanned counts as air."""
    image_hu = image_hu.masked_fill(~scanned, AIR_HU).clamp(AIR_HU, 700)
    return (image_hu / 200).tanh() + image_hu / 700


def rough_probability(
    scan: Volume, network: UNet, settings: LocatorSettings, device: torch.device
) -> Field:
    """The share of each coarse voxel that is appendage."""
    grid = Grid.covering(scan.grid.bounds_lps_mm, settings.spacing_mm, settings.unet.size_multiple)
    image_hu, scanned = view_of(scan, grid, device)
    image = locator_input(image_hu, scanned)
    return Field(run_mixed(network, image[None, None])[0].sigmoid() * scanned, grid)
