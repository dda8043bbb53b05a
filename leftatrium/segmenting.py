"""One call for either structure, for the fronts that treat both alike."""

from __future__ import annotations

from pathlib import Path

from numpy.typing import ArrayLike

from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.model import AppendageModel
from leftatrium.appendage.pipeline import segment_appendage
from leftatrium.atrium.model import AtriumModel
from leftatrium.atrium.pipeline import segment_atrium
from leftatrium.imaging.segmentation import Progress, Segmentation, no_progress
from leftatrium.imaging.volume import Volume
from leftatrium.models.device import choose_device
from leftatrium.models.folder import Model, ready_model

MODELS: dict[str, type[Model]] = {"la": AtriumModel, "laa": AppendageModel}


def load(structure: str, model: str | Path | None, device: str) -> None:
    """Have a model ready before its first scan."""
    ready_model(MODELS[structure], model, choose_device(device))


def segment(
    structure: str,
    scan: Volume,
    fiducials_lps_mm: ArrayLike | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    crf: CRFSettings | bool = True,
    progress: Progress = no_progress,
) -> Segmentation:
    if structure == "la":
        return segment_atrium(scan, model=model, device=device, progress=progress)
    return segment_appendage(
        scan, fiducials_lps_mm, model=model, device=device, crf=crf, progress=progress
    )
