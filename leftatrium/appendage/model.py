"""The network of an appendage model, with the settings that belong to its weights."""

from __future__ import annotations

from dataclasses import dataclass

from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.fcn import FCN, FCNSettings
from leftatrium.appendage.features import FeatureSettings
from leftatrium.appendage.locator import LocatorSettings
from leftatrium.models.confidence import ConfidenceSettings
from leftatrium.models.folder import Model
from leftatrium.models.unet import UNet


@dataclass(frozen=True)
class AppendageSettings:
    features: FeatureSettings = FeatureSettings()
    fcn: FCNSettings = FCNSettings()
    crf: CRFSettings = CRFSettings(0.37, 1.7, 2.58, 3.24, 0.09)
    confidence: ConfidenceSettings = ConfidenceSettings(1.089, 1.831, 1.66, 0.409)
    # A model without one borrows the shipped model's.
    locator: LocatorSettings | None = LocatorSettings()


class AppendageModel(Model):
    structure = "laa"
    settings_type = AppendageSettings
    settings: AppendageSettings

    def __init__(self, settings: AppendageSettings) -> None:
        super().__init__()
        self.settings = settings
        self.fcn = FCN(settings.fcn, settings.features.channels)
        self.locator = UNet(settings.locator.unet) if settings.locator else None
