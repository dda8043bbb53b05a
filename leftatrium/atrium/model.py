"""The networks of an atrium model."""

from __future__ import annotations

from dataclasses import dataclass

from torch import nn

from leftatrium.models.confidence import ConfidenceSettings
from leftatrium.models.folder import Model
from leftatrium.models.unet import UNet, UNetSettings


@dataclass(frozen=True)
class AtriumSettings:
    coarse: UNetSettings = UNetSettings(widths=(16, 32, 48, 64))
    coarse_spacing_mm: float = 3.0
    fine: UNetSettings = UNetSettings()
    fine_spacing_mm: float = 1.25
    ensemble_size: int = 2
    confidence: ConfidenceSettings = ConfidenceSettings(0.995, 1.378, 0.501, 0.285)


class AtriumModel(Model):
    """One U-Net that finds the atrium, and an ensemble that outlines it."""

    structure = "la"
    settings_type = AtriumSettings
    settings: AtriumSettings

    def __init__(self, settings: AtriumSettings) -> None:
        super().__init__()
        self.settings = settings
        self.coarse = UNet(settings.coarse)
        self.ensemble = nn.ModuleList(UNet(settings.fine) for _ in range(settings.ensemble_size))
