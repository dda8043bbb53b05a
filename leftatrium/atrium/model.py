"""The networks of an atrium model."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import nn

from leftatrium.atrium.unet import UNet, UNetSettings
from leftatrium.models.folder import Model


@dataclass(frozen=True)
class AtriumSettings:
    coarse: UNetSettings = UNetSettings(widths=(16, 32, 48, 64))
    coarse_spacing_mm: float = 3.0
    fine: UNetSettings = UNetSettings()
    fine_spacing_mm: float = 1.25
    ensemble_size: int = 2


class AtriumModel(Model):
    """One U-Net that finds the atrium, and an ensemble that outlines it."""

    structure = "la"
    settings_type = AtriumSettings
    layout = torch.channels_last_3d
    settings: AtriumSettings

    def __init__(self, settings: AtriumSettings) -> None:
        super().__init__()
        self.settings = settings
        self.coarse = UNet(settings.coarse)
        self.ensemble = nn.ModuleList(UNet(settings.fine) for _ in range(settings.ensemble_size))
