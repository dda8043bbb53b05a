"""Four fiducials, box, enhancement, FCN on each axial slice, dense 3D CRF, one connected mask."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from leftatrium.appendage.box import (
    GROWTH_MM,
    MOST_GROWTHS,
    crop_near,
    fiducial_box,
    view_grid,
    view_round,
)
from leftatrium.appendage.crf import refine
from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.features import Features
from leftatrium.appendage.model import AppendageModel
from leftatrium.errors import InputError, NotFoundError
from leftatrium.imaging.checks import AIR_HU, check_ct, repaired
from leftatrium.imaging.grid import Grid, Window
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import fill_holes, largest_component, touched_faces
from leftatrium.imaging.sampling import Field, download, keep_part, upload, within
from leftatrium.imaging.segmentation import Progress, Segmentation, no_progress
from leftatrium.imaging.tensors import to_array
from leftatrium.imaging.volume import Volume
from leftatrium.models.device import choose_device, infer_on
from leftatrium.models.folder import ready_model

_PIXELS_PER_BATCH = 60_000
_SMALLEST_ML = 0.4
# Unenhanced blood is 30 to 60 HU.
_FAINTEST_BLOOD_HU = 85.0
_NOT_FOUND = "No appendage was found between the fiducials. Check that they surround it."


@dataclass(frozen=True, eq=False)
class _Prediction:
    """The FCN's view of the box."""

    grid: Grid
    features: Features
    scanned: Tensor
    # The appendage against all the rest.
    log_odds: Tensor
    # The shares of atrium and vein in the rest.
    neighbours: Tensor


def segment_appendage(
    scan: Volume,
    fiducials_lps_mm: ArrayLike,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    crf: CRFSettings | bool = True,
    progress: Progress = no_progress,
) -> Segmentation:
    """The appendage on contrast CT, and the atrium and vein next to it.

    `crf` is True for the model's own settings, False for the FCN alone, or other settings.
    """
    notes: list[str] = []
    chosen = choose_device(device)
    check_ct(scan)
    box = fiducial_box(fiducials_lps_mm, scan.grid)
    nearby = repaired(crop_near(scan, box), AIR_HU, notes.append)

    def work(device: torch.device) -> Segmentation:
        network = ready_model(AppendageModel, model, device)
        progress(0.1, "Running the FCN")
        prediction = _predict_whole(nearby, box, network, device)
        log_odds = prediction.log_odds
        if crf:
            progress(0.7, "Running the CRF")
            settings = crf if isinstance(crf, CRFSettings) else network.settings.crf
            intensity = prediction.features.intensity.clamp(-0.5, 1.5)
            log_odds = refine(log_odds, intensity, prediction.grid.spacing_mm, settings)
        progress(0.9, "Drawing the mask")
        window, labels = _labels(prediction, log_odds, scan.grid)
        return Segmentation(scan.grid, window, labels, device.type, tuple(notes))

    return infer_on(chosen, work, notes.append)


def _predict_whole(
    scan: Volume, box: np.ndarray, model: AppendageModel, device: torch.device
) -> _Prediction:
    """Widens the view on each side that the appendage reaches, so that it gets no flat face."""
    view = view_round(box)
    for _ in range(MOST_GROWTHS + 1):
        prediction = _predict(
            scan, view_grid(view, model.settings.features.spacing_mm), box, model, device
        )
        reached = touched_faces(_boxed_part(prediction, prediction.log_odds))
        if not reached.any():
            break
        view = view + reached[:, ::-1] * [[-GROWTH_MM], [GROWTH_MM]]
    return prediction


def _predict(
    scan: Volume, grid: Grid, box: np.ndarray, model: AppendageModel, device: torch.device
) -> _Prediction:
    source = upload(scan, grid, device)
    positions = source.positions(grid)
    features = Features(source.sample_at(positions)[0], grid, box, model.settings.features)
    if (blood_hu := float(features.blood_hu)) < _FAINTEST_BLOOD_HU:
        raise InputError(
            f"There is no contrast-filled blood between the fiducials (its brightest part is "
            f"{blood_hu:.0f} HU). The CT is without contrast, or the fiducials miss the appendage."
        )
    batches = torch.arange(grid.shape[0], device=device).split(
        max(1, _PIXELS_PER_BATCH // (grid.shape[1] * grid.shape[2]))
    )
    logits = torch.cat([model.fcn(features.of_slices(slices)) for slices in batches])
    background, appendage, *neighbours = logits.movedim(1, 0).contiguous()
    rest = torch.stack([background, *neighbours])
    total = rest.logsumexp(dim=0)
    return _Prediction(
        grid, features, within(positions), appendage - total, (rest[1:] - total).exp()
    )


def _boxed_part(prediction: _Prediction, log_odds: Tensor) -> np.ndarray:
    """The connected part that fills most of the fiducials' box."""
    in_box = np.zeros(prediction.grid.shape, bool)
    in_box[prediction.features.box_window] = True
    part = largest_component(to_array((log_odds > 0) & prediction.scanned) > 0, weights=in_box)
    if (part & in_box).sum() * prediction.grid.voxel_ml < _SMALLEST_ML:
        raise NotFoundError(_NOT_FOUND)
    return part


def _labels(prediction: _Prediction, log_odds: Tensor, target: Grid) -> tuple[Window, np.ndarray]:
    window = target.window_round(prediction.grid)
    grid = target.crop(window)
    labels = np.zeros(grid.shape, np.uint8)
    if len(prediction.neighbours):
        _, (atrium, vein) = download(Field(prediction.neighbours, prediction.grid), target)
        # One part of each, since vessels of the lung look like the vein.
        blood = atrium + vein > 0.5
        labels[blood] = Label.ATRIUM
        labels[largest_component(blood & (vein > atrium))] = Label.VEIN
    probability = Field(log_odds.sigmoid()[None], prediction.grid)
    inner, values = download(keep_part(probability, _boxed_part(prediction, log_odds)), grid)
    appendage = fill_holes(largest_component(values[0] > 0.5))
    if not appendage.any():
        raise NotFoundError(_NOT_FOUND)
    labels[inner][appendage] = Label.APPENDAGE
    atrium = labels == Label.ATRIUM
    labels[atrium & ~largest_component(atrium)] = 0
    return window, labels
