"""Four fiducials, box, enhancement, FCN on each axial slice, dense 3D CRF, one connected mask."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from leftatrium.appendage.box import crop_near, fiducial_box
from leftatrium.appendage.crf import refine
from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.locator import rough_probability
from leftatrium.appendage.model import AppendageModel
from leftatrium.appendage.prediction import (
    NOT_BETWEEN_FIDUCIALS,
    Prediction,
    crf_intensity,
    predict,
)
from leftatrium.errors import NotFoundError
from leftatrium.imaging.checks import AIR_HU, check_ct, repaired
from leftatrium.imaging.fiducials import derive_fiducials
from leftatrium.imaging.filling import FILLING_DEFECT, has_filling_defect
from leftatrium.imaging.grid import Grid, Window, bounds_of, widen
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import fill_holes, is_cut_off, largest_component
from leftatrium.imaging.sampling import Field, download, keep_part
from leftatrium.imaging.segmentation import POOR_BELOW, Progress, Segmentation, no_progress
from leftatrium.imaging.tensors import to_array
from leftatrium.imaging.volume import Volume
from leftatrium.models.confidence import Evidence, uncertainty_of
from leftatrium.models.device import choose_device, infer_on
from leftatrium.models.folder import ready_model

_LOCATOR_THRESHOLD = 0.3
_SMALLEST_ROUGH_ML = 0.8
_UNFILLED_CONFIDENCE = round(POOR_BELOW - 0.05, 3)
_NOT_FOUND = (
    "The appendage was not found. Check that the CT shows the heart, with contrast, and that its "
    "header says correctly how the patient lies. If so, place four fiducials."
)


def segment_appendage(
    scan: Volume,
    fiducials_lps_mm: ArrayLike | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    crf: CRFSettings | bool = True,
    progress: Progress = no_progress,
) -> Segmentation:
    """The appendage on contrast CT, and the atrium and vein next to it.

    Without fiducials it is located first. `crf` is True for the model's own settings, False for
    the FCN alone, or other settings.
    """
    notes: list[str] = []
    chosen = choose_device(device)
    if fiducials_lps_mm is None:
        progress(0.05, "Finding the appendage")
        fiducials_lps_mm = locate_appendage(scan, model=model, device=device)
    check_ct(scan)
    box = fiducial_box(fiducials_lps_mm, scan.grid)
    nearby = repaired(crop_near(scan, box), AIR_HU, notes.append)

    def work(device: torch.device) -> Segmentation:
        network = ready_model(AppendageModel, model, device)
        progress(0.2, "Running the FCN")
        prediction = predict(nearby, box, network, device)
        log_odds, grid = prediction.log_odds, prediction.grid
        if crf:
            progress(0.7, "Running the CRF")
            settings = crf if isinstance(crf, CRFSettings) else network.settings.crf
            intensity = crf_intensity(prediction.features)
            log_odds = refine(log_odds, intensity, grid.spacing_mm, settings)
        progress(0.9, "Drawing the mask")
        part = prediction.boxed_part(log_odds)
        window, labels = _labels(prediction, Field(log_odds.sigmoid()[None], grid), part, scan.grid)
        # From the FCN, since the CRF makes every voxel look certain.
        probability = Field((prediction.log_odds.sigmoid() * prediction.scanned)[None], grid)
        evidence = Evidence.of(probability, part, _rough(nearby, network, device))
        confidence, remarks = evidence.confidence(network.settings.confidence), list(notes)
        if has_filling_defect(nearby, Volume(part, grid)):
            confidence, remarks = min(confidence, _UNFILLED_CONFIDENCE), [*notes, FILLING_DEFECT]
        cut_off = is_cut_off(Volume(labels == Label.APPENDAGE, scan.grid.crop(window)), scan)
        uncertainty = uncertainty_of(probability)
        return Segmentation(
            scan.grid, window, labels, uncertainty, confidence, cut_off, device.type, tuple(remarks)
        )

    return infer_on(chosen, work, notes.append)


def locate_appendage(
    scan: Volume, *, model: str | Path | None = None, device: str = "auto"
) -> np.ndarray:
    """The four fiducials, in LPS mm, for a cardiac or whole-chest CT."""
    chosen = choose_device(device)
    check_ct(scan)

    def work(device: torch.device) -> np.ndarray:
        network = ready_model(AppendageModel, model, device)
        rough = _rough(scan, network, device)
        shares = to_array(rough.values[0])
        part = largest_component(shares > _LOCATOR_THRESHOLD, weights=shares**2)
        if shares[part].sum() * rough.grid.voxel_ml < _SMALLEST_ROUGH_ML:
            raise NotFoundError(_NOT_FOUND)
        # The FCN was trained on boxes from fine masks, so its own first mask gives a better one.
        box = widen(bounds_of(derive_fiducials(Volume(part, rough.grid))), 1.0)
        nearby = repaired(crop_near(scan, box), AIR_HU, lambda _note: None)
        try:
            first = predict(nearby, box, network, device)
        except NotFoundError:
            raise NotFoundError(_NOT_FOUND) from None
        return derive_fiducials(Volume(first.boxed_part(first.log_odds), first.grid))

    return infer_on(chosen, work, lambda _note: None)


def _rough(scan: Volume, model: AppendageModel, device: torch.device) -> Field:
    if model.locator is None:
        model = ready_model(AppendageModel, None, device)
    assert model.locator is not None
    assert model.settings.locator is not None
    return rough_probability(scan, model.locator, model.settings.locator, device)


def _labels(
    prediction: Prediction, probability: Field, part: np.ndarray, target: Grid
) -> tuple[Window, np.ndarray]:
    window = target.window_round(prediction.grid)
    grid = target.crop(window)
    labels = np.zeros(grid.shape, np.uint8)
    if len(prediction.neighbours):
        # One part of each, since vessels of the lung look like the vein.
        atrium, vein = to_array(prediction.neighbours)
        blood = (atrium + vein > 0.5) & ~part
        vein_part = largest_component(blood & (vein > atrium))
        for label, own in [
            (Label.ATRIUM, largest_component(blood & ~vein_part)),
            (Label.VEIN, vein_part),
        ]:
            if own.any():
                shares = prediction.neighbours[label - Label.ATRIUM :].sum(dim=0, keepdim=True)
                inner, values = download(keep_part(Field(shares, prediction.grid), own), grid)
                labels[inner][values[0] > 0.5] = label
    inner, values = download(keep_part(probability, part), grid)
    appendage = fill_holes(largest_component(values[0] > 0.5))
    if not appendage.any():
        raise NotFoundError(NOT_BETWEEN_FIDUCIALS)
    labels[inner][appendage] = Label.APPENDAGE
    return window, labels
