"""The network of an appendage model, with the settings that belong to its weights."""

from __future__ import annotations

from dataclasses import dataclass

import torch

from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.fcn import FCN, FCNSettings
from leftatrium.appendage.features import FeatureSettings
from leftatrium.models.folder import Model


@dataclass(frozen=True)
class AppendageSettings:
    features: FeatureSettings = FeatureSettings()
    fcn: FCNSettings = FCNSettings()
    crf: CRFSettings = CRFSettings()


class AppendageModel(Model):
    structure = "laa"
    settings_type = AppendageSettings
    layout = torch.channels_last
    settings: AppendageSettings

    def __init__(self, settings: AppendageSettings) -> None:
        super().__init__()
        self.settings = settings
        self.fcn = FCN(settings.fcn, settings.features.channels)
