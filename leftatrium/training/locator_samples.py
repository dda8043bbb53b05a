"""Random training views for the appendage's locator."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.locator import locator_input
from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import trim
from leftatrium.imaging.sampling import Field, blur, upload, within
from leftatrium.imaging.tensors import to_tensor
from leftatrium.training.augment import (
    posed,
    random_field,
    random_pose,
    random_warp,
    wrong_orientation,
)
from leftatrium.training.cases import Case

_PATCH = (48, 48, 48)
_SIMULATED_SHARE = 0.35
_WRONG_HEADER_SHARE = 0.12
_ELSEWHERE_SHARE = 0.2


class LocatorSamples:
    def __init__(
        self, real: list[Case], simulated: list[Case], spacing_mm: float, device: torch.device
    ) -> None:
        self._spacing_mm, self._device = spacing_mm, device
        self._real, self._simulated = ([*map(self._prepare, cases)] for cases in (real, simulated))

    def _prepare(self, case: Case) -> tuple[Field, Field]:
        scan = case.wide or case.image
        mask = trim(case.label.with_voxels(case.label.voxels == Label.APPENDAGE))
        assert mask is not None
        grid = Grid.covering(widen(mask.grid.bounds_lps_mm, 6), 1.0)
        inside = Field(to_tensor(mask.voxels, self._device)[None], mask.grid)
        shares = blur(inside.sample(grid, padding="zeros"), [1.0] * 3)
        return upload(scan, scan.grid, self._device), Field(shares, grid)

    def draw(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        simulated = bool(self._simulated) and rng.random() < _SIMULATED_SHARE
        scans = self._simulated if simulated else self._real
        scan, mask = scans[rng.integers(len(scans))]
        centre = mask.grid.centre_lps_mm
        if rng.random() < _ELSEWHERE_SHARE:
            centre = scan.grid.to_lps(rng.uniform(0.1, 0.9, 3) * scan.grid.shape)
        layout = Grid.upright(rng.normal(0, 20, 3), _PATCH, self._spacing_mm)
        pose = random_pose(rng, 10, 0.12, 0.07)
        # A scan with a wrong header has no appendage to find, so that it is refused.
        wrong = rng.random() < _WRONG_HEADER_SHARE
        grid = posed(layout, wrong_orientation(rng) @ pose if wrong else pose, centre)
        warp = random_warp(rng, grid, rng.uniform(1, 4.5), 30, self._device)
        positions = scan.positions(grid, warp)
        scanned = within(positions) & self._field_of_view(rng)
        image = self._rescan(rng, scan.sample_at(positions)[0], grid, simulated)
        label = mask.sample(grid, warp, "zeros")[0]
        return locator_input(image, scanned), label * scanned * (not wrong)

    def _field_of_view(self, rng: np.random.Generator) -> Tensor:
        """Cardiac scans and crops end near the heart, on any side."""
        scanned = torch.zeros(_PATCH, dtype=torch.bool, device=self._device)
        cuts = rng.integers(0, 14, (3, 2)) * (rng.random((3, 2)) < rng.choice([0, 0.3, 0.9]))
        ends = zip(cuts.tolist(), _PATCH, strict=True)
        scanned[tuple(slice(low, size - high) for (low, high), size in ends)] = True
        return scanned

    def _rescan(
        self, rng: np.random.Generator, image: Tensor, grid: Grid, simulated: bool
    ) -> Tensor:
        """Another dose of contrast, timed for another chamber, at another sharpness."""
        timing = random_field(rng, grid, 45, self._device) * rng.uniform(0, 0.35)
        gain = (timing + (0 if simulated else rng.normal(0.1, 0.45))).exp()
        image = image + (image - 40).clamp(min=0) * (gain - 1) + rng.normal(0, 10)
        if rng.random() < 0.6:
            image = image + (image - blur(image, [0.8] * 3)) * rng.uniform(-0.5, 1.2)
        return image + torch.randn_like(image) * rng.uniform(0, 15)
