"""Normalise, U-Net 1, largest component, cuboid, U-Net 2, ensemble mean, one connected mask."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from leftatrium.atrium.model import AtriumModel
from leftatrium.atrium.preprocessing import crop_round, normalise_locally, normalise_to_blood
from leftatrium.errors import NotFoundError
from leftatrium.imaging.checks import check_mri, repaired
from leftatrium.imaging.grid import Grid, bounds_of
from leftatrium.imaging.masks import fill_holes, largest_component, touched_faces, trim
from leftatrium.imaging.sampling import Field, download, keep_part, upload, within
from leftatrium.imaging.segmentation import Progress, Segmentation, no_progress
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume
from leftatrium.models.device import choose_device, infer_on
from leftatrium.models.folder import ready_model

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
        rough = _locate(scan, networks, device)
        progress(0.4, "Outlining the atrium")
        probability = _outline(scan, rough, networks, device)
        progress(0.9, "Drawing the mask")
        window, values = download(probability, scan.grid)
        mask = fill_holes(largest_component(values[0] > 0.5))
        return Segmentation(scan.grid, window, mask.view(np.uint8), device.type, tuple(notes))

    return infer_on(chosen, work, notes.append)


def _view(scan: Volume, grid: Grid, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The scan on a network's grid, and which voxels of that were scanned."""
    source = upload(scan, grid, device)
    positions = source.positions(grid)
    return source.sample_at(positions)[0], within(positions)


def _largest_part(probability: torch.Tensor, grid: Grid) -> np.ndarray:
    values = to_array(probability)
    # Weighted, so that a large but doubtful patch does not beat the atrium.
    part = largest_component(values > 0.5, weights=values - 0.5)
    if part.sum() * grid.voxel_ml < _SMALLEST_ML:
        raise NotFoundError(_NOT_FOUND)
    return part


def _locate(scan: Volume, model: AtriumModel, device: torch.device) -> Volume:
    spacing_mm = model.settings.coarse_spacing_mm
    grid = Grid.covering(scan.grid.bounds_lps_mm, spacing_mm, model.settings.coarse.size_multiple)
    image, scanned = _view(scan, grid, device)
    logits = model.coarse(normalise_locally(image, scanned, spacing_mm)[None, None])[0, 0]
    return Volume(_largest_part(logits.sigmoid() * scanned, grid), grid)


def _outline(scan: Volume, rough: Volume, model: AtriumModel, device: torch.device) -> Field:
    settings = model.settings
    blood = Field(to_tensor(rough.voxels, device)[None], rough.grid)
    bounds = _bounds(rough)
    for _ in range(_MOST_CROPS):
        grid = crop_round(bounds, settings.fine_spacing_mm, settings.fine.size_multiple)
        image, scanned = _view(scan, grid, device)
        image = normalise_to_blood(image, scanned, blood.sample(grid, padding="zeros")[0] > 0.5)
        votes = [member(image[None, None])[0, 0].sigmoid() for member in model.ensemble]
        probability = torch.stack(votes).mean(dim=0)
        part = _largest_part(probability * scanned, grid)
        # A mask that reaches the cuboid's side would have a flat face, so the cuboid grows.
        if not touched_faces(part).any():
            break
        bounds = bounds_of(np.concatenate([bounds, _bounds(Volume(part, grid))]))
    return keep_part(Field(probability[None], grid), part)


def _bounds(mask: Volume) -> np.ndarray:
    trimmed = trim(mask)
    assert trimmed is not None
    return trimmed.grid.bounds_lps_mm
