"""The named recipes: what each one builds, and how it is trained."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Literal

from leftatrium.appendage.fcn import PAPER_FCN, FCNSettings
from leftatrium.appendage.features import PAPER_FEATURES, FeatureSettings
from leftatrium.appendage.model import AppendageSettings
from leftatrium.atrium.model import AtriumSettings
from leftatrium.errors import InputError
from leftatrium.models.unet import PAPER_UNET


@dataclass(frozen=True)
class Preset:
    settings: AtriumSettings | AppendageSettings
    method: Literal["ours", "paper", "paper from ImageNet"] = "ours"


_NARROW_FCN = FCNSettings(finest_stride=8, fusion_widths=(), classes=2)
_COLOUR = dataclasses.replace(PAPER_FEATURES, spacing_mm=0.7)
_GREY = dataclasses.replace(_COLOUR, enhancement=False, slice_offsets=(0,))

PRESETS = {
    "la": {
        "default": Preset(AtriumSettings()),
        "jia": Preset(
            AtriumSettings(coarse=PAPER_UNET, fine=PAPER_UNET, ensemble_size=11), "paper"
        ),
    },
    "laa": {
        "default": Preset(AppendageSettings()),
        "unenhanced": Preset(AppendageSettings(FeatureSettings(enhancement=False))),
        "jin": Preset(AppendageSettings(PAPER_FEATURES, PAPER_FCN), "paper from ImageNet"),
        "jin-narrow": Preset(AppendageSettings(_COLOUR, _NARROW_FCN), "paper"),
        "jin-narrow-unenhanced": Preset(AppendageSettings(_GREY, _NARROW_FCN), "paper"),
    },
}


def find_preset(structure: str, name: str, ensemble: int | None, locator: bool) -> Preset:
    preset = PRESETS[structure].get(name.lower())
    if preset is None:
        raise InputError(f"The presets for {structure} are {', '.join(PRESETS[structure])}.")
    settings = preset.settings
    if isinstance(settings, AtriumSettings):
        settings = dataclasses.replace(settings, ensemble_size=ensemble or settings.ensemble_size)
    elif ensemble:
        raise InputError("Only the atrium's model is an ensemble.")
    elif not locator or preset.method != "ours":
        settings = dataclasses.replace(settings, locator=None)
    return dataclasses.replace(preset, settings=settings)
