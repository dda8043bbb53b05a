"""The CRF's settings, apart from its code so that reading them needs no torch."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from leftatrium.errors import InputError
from leftatrium.models.card import CARD_NAME, model_folder, read_card

# Narrower kernels than these would need a bilateral grid of gigabytes.
LIMITS = {
    "smoothness_weight": (0.0, 50.0),
    "smoothness_sigma_mm": (0.1, 20.0),
    "appearance_weight": (0.0, 50.0),
    "appearance_sigma_mm": (1.0, 30.0),
    "intensity_sigma": (0.05, 2.0),
    "iterations": (1, 50),
}


@dataclass(frozen=True)
class CRFSettings:
    """Jin's w1, σ1, w2, σ2 and σ3, in that order. σ3 is a share of the blood's brightness."""

    smoothness_weight: float = 2.0
    smoothness_sigma_mm: float = 0.7
    appearance_weight: float = 2.0
    appearance_sigma_mm: float = 2.1
    intensity_sigma: float = 0.15
    beta: bool = True
    iterations: int = 5
    backend: Literal["torch", "pydensecrf"] = "torch"

    def __post_init__(self) -> None:
        for name, (lowest, highest) in LIMITS.items():
            if not lowest <= getattr(self, name) <= highest:
                raise InputError(f"The CRF's {name} must be from {lowest} to {highest}.")
        if self.backend == "pydensecrf" and self.beta:
            raise InputError("pydensecrf has no beta factor. Turn beta off to use it.")


def model_crf_settings(model: str | Path | None) -> CRFSettings:
    """The settings that were chosen for a model's weights."""
    folder = model_folder("laa", model)
    try:
        return CRFSettings(**read_card("laa", folder)["settings"]["crf"])
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / CARD_NAME} is damaged.") from error
