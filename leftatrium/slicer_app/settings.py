"""A module's settings, which are saved with the scene in its parameter node."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any

from leftatrium.appendage.crf_settings import CRFSettings, model_crf_settings
from leftatrium.slicer_app.nodes import Node

_PARAMETER = "Settings"


@dataclass(frozen=True)
class Settings:
    device: str = "auto"
    # Empty for the shipped model.
    model: str = ""
    use_crf: bool = True
    # Only where the user departs from the model's own.
    crf: dict[str, Any] = field(default_factory=dict)
    # Empty for the shipped table of sizes.
    devices: str = ""
    data_set: str = ""
    scan_folder: str = ""

    @classmethod
    def read(cls, parameters: Node) -> Settings:
        return cls(**json.loads(parameters.GetParameter(_PARAMETER) or "{}"))

    def write(self, parameters: Node) -> None:
        parameters.SetParameter(_PARAMETER, json.dumps(dataclasses.asdict(self)))

    def crf_settings(self) -> CRFSettings:
        return dataclasses.replace(model_crf_settings(self.model), **self.crf)
