"""The FCN on each axial slice of the fiducials' box."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.box import GROWTH_MM, MOST_GROWTHS, view_grid, view_round
from leftatrium.appendage.fcn import FCN
from leftatrium.appendage.features import Features
from leftatrium.appendage.model import AppendageModel
from leftatrium.errors import InputError, NotFoundError
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.masks import largest_component, touched_faces
from leftatrium.imaging.sampling import view_of
from leftatrium.imaging.tensors import to_array
from leftatrium.imaging.volume import Volume
from leftatrium.models.precision import run_mixed

# What fits a processor's cache, and what keeps a GPU busy.
_PIXELS_PER_BATCH = {"cpu": 100_000, "cuda": 2_000_000}
_SMALLEST_ML = 0.4
# Unenhanced blood is 30 to 60 HU.
_FAINTEST_BLOOD_HU = 85.0
NOT_BETWEEN_FIDUCIALS = "No appendage was found between the fiducials. Check that they surround it."


@dataclass(frozen=True, eq=False)
class Prediction:
    grid: Grid
    features: Features
    scanned: Tensor
    # The appendage against all the rest.
    log_odds: Tensor
    # The shares of atrium and vein in the rest.
    neighbours: Tensor

    def boxed_part(self, log_odds: Tensor) -> np.ndarray:
        """The connected part that fills most of the fiducials' box."""
        in_box = np.zeros(self.grid.shape, bool)
        in_box[self.features.box_window] = True
        part = largest_component(to_array((log_odds > 0) & self.scanned) > 0, weights=in_box)
        if (part & in_box).sum() * self.grid.voxel_ml < _SMALLEST_ML:
            raise NotFoundError(NOT_BETWEEN_FIDUCIALS)
        return part


def predict(
    scan: Volume, box: np.ndarray, model: AppendageModel, device: torch.device
) -> Prediction:
    """Widens the view on each side that the appendage reaches, so that it gets no flat face."""
    view, settings = view_round(box), model.settings.features
    for _ in range(MOST_GROWTHS + 1):
        grid = view_grid(view, settings.spacing_mm)
        image, scanned = view_of(scan, grid, device)
        features = Features(image, grid, box, settings)
        if (blood_hu := float(features.blood_hu)) < _FAINTEST_BLOOD_HU:
            raise InputError(
                f"There is no contrast-filled blood in the appendage's box (its brightest part is "
                f"{blood_hu:.0f} HU). The CT is without contrast, or the box misses the appendage."
            )
        prediction = Prediction(grid, features, scanned, *class_odds(model.fcn, features))
        reached = touched_faces(prediction.boxed_part(prediction.log_odds))
        if not reached.any():
            break
        view = view + reached[:, ::-1] * [[-GROWTH_MM], [GROWTH_MM]]
    return prediction


def class_odds(fcn: FCN, features: Features) -> tuple[Tensor, Tensor]:
    """The appendage's log-odds against all the rest, and each neighbour's share of that rest."""
    depth, rows, columns = features.intensity.shape
    slices = torch.arange(depth, device=features.intensity.device)
    batches = slices.split(max(1, _PIXELS_PER_BATCH[slices.device.type] // (rows * columns)))
    logits = torch.cat([run_mixed(fcn, features.of_slices(batch)) for batch in batches])
    background, appendage, *neighbours = logits.movedim(1, 0).contiguous()
    rest = torch.stack([background, *neighbours])
    total = rest.logsumexp(dim=0)
    return appendage - total, (rest[1:] - total).exp()


def crf_intensity(features: Features) -> Tensor:
    return features.intensity.clamp(-0.5, 1.5)
