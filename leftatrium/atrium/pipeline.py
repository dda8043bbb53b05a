"""Normalise, U-Net 1, largest component, cuboid, U-Net 2, ensemble mean, one connected mask."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from leftatrium.atrium.model import AtriumModel
from leftatrium.atrium.preprocessing import (
    crop_round,
    leaves_room,
    normalise_locally,
    normalise_to_blood,
)
from leftatrium.errors import NotFoundError
from leftatrium.imaging.checks import check_mri, repaired
from leftatrium.imaging.grid import Grid, bounds_of
from leftatrium.imaging.masks import fill_holes, is_cut_off, largest_component, trim
from leftatrium.imaging.sampling import Field, download, keep_part, view_of
from leftatrium.imaging.segmentation import Progress, Segmentation, no_progress
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume
from leftatrium.models.confidence import Evidence, uncertainty_of
from leftatrium.models.device import choose_device, infer_on
from leftatrium.models.folder import ready_model
from leftatrium.models.precision import run_mixed

_SMALLEST_ML = 12.0
_MOST_CROPS = 4
_NOT_FOUND = (
    "The left atrium was not found. Check that the scan is a 3D cardiac MRI with bright blood, "
    "and that its header says correctly how the patient lies."
)


def segment_atrium(
    scan: Volume,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
) -> Segmentation:
    """The left atrium on late-enhancement or bright-blood MRI, with appendage and vein stumps."""
    notes: list[str] = []
    chosen = choose_device(device)
    scan = repaired(scan, check_mri(scan), notes.append)

    def work(device: torch.device) -> Segmentation:
        networks = ready_model(AtriumModel, model, device)
        progress(0.1, "Finding the atrium")
        coarse = coarse_probability(scan, networks, device)
        progress(0.4, "Outlining the atrium")
        probability, part = _outline(scan, rough_mask(coarse), networks, device)
        progress(0.9, "Drawing the mask")
        window, (values,) = download(keep_part(probability, part), scan.grid)
        mask = fill_holes(largest_component(values > 0.5))
        return Segmentation(
            scan.grid,
            window,
            mask.view(np.uint8),
            uncertainty_of(probability),
            Evidence.of(probability, part, coarse).confidence(networks.settings.confidence),
            is_cut_off(Volume(mask, scan.grid.crop(window)), scan),
            device.type,
            tuple(notes),
        )

    return infer_on(chosen, work, notes.append)


def coarse_probability(scan: Volume, model: AtriumModel, device: torch.device) -> Field:
    spacing_mm = model.settings.coarse_spacing_mm
    grid = Grid.covering(scan.grid.bounds_lps_mm, spacing_mm, model.settings.coarse.size_multiple)
    image, scanned = view_of(scan, grid, device)
    logits = run_mixed(model.coarse, normalise_locally(image, scanned, spacing_mm)[None, None])
    return Field(logits[0].sigmoid() * scanned, grid)


def rough_mask(coarse: Field) -> Volume:
    """Cropped to the atrium."""
    return _trimmed(_largest_part(coarse), coarse.grid)


def fine_probabilities(
    scan: Volume, rough: Volume, grid: Grid, model: AtriumModel, device: torch.device
) -> Tensor:
    """One for each member of the ensemble."""
    blood = Field(to_tensor(rough.voxels, device)[None], rough.grid).sample(grid, padding="zeros")
    image, scanned = view_of(scan, grid, device)
    image = normalise_to_blood(image, scanned, blood[0] > 0.5)[None, None]
    return torch.cat([run_mixed(member, image)[0].sigmoid() for member in model.ensemble]) * scanned


def _largest_part(probability: Field) -> np.ndarray:
    values = to_array(probability.values[0])
    # Weighted, so that a large but doubtful patch does not beat the atrium.
    part = largest_component(values > 0.5, weights=values - 0.5)
    if part.sum() * probability.grid.voxel_ml < _SMALLEST_ML:
        raise NotFoundError(_NOT_FOUND)
    return part


def _outline(
    scan: Volume, rough: Volume, model: AtriumModel, device: torch.device
) -> tuple[Field, np.ndarray]:
    bounds = rough.grid.bounds_lps_mm
    for _ in range(_MOST_CROPS):
        grid = crop_round(bounds, model.settings)
        votes = fine_probabilities(scan, rough, grid, model, device)
        probability = Field(votes.mean(dim=0, keepdim=True), grid)
        part = _largest_part(probability)
        outlined = _trimmed(part, grid).grid.bounds_lps_mm
        if leaves_room(grid, outlined, model.settings):
            break
        bounds = bounds_of(np.concatenate([bounds, outlined]))
    return probability, part


def _trimmed(part: np.ndarray, grid: Grid) -> Volume:
    trimmed = trim(Volume(part, grid))
    assert trimmed is not None
    return trimmed
