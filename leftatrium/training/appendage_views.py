"""Randomly warped and rescanned views of an appendage, with their targets."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from leftatrium.appendage.box import view_grid, view_round
from leftatrium.appendage.features import Features, FeatureSettings
from leftatrium.imaging.fiducials import derive_fiducials
from leftatrium.imaging.grid import Grid, bounds_of, unit, widen
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import trim
from leftatrium.imaging.sampling import Field, blur, upload, within
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.scans import ghosted
from leftatrium.training.augment import posed, random_field, random_pose, random_warp
from leftatrium.training.cases import Case
from leftatrium.training.context_labels import NOT_APPENDAGE

_CPU = torch.device("cpu")
_SIMULATED_SHARE = 0.45
_NEIGHBOURHOOD_MM, _FULLNESS_AT_WALL = 3.5, 0.33


@dataclass(frozen=True, eq=False)
class View:
    features: Features
    labels: Tensor
    # The share of each voxel that is appendage.
    appendage: Tensor
    # Up to 1 in the appendage's thin lobes and tips, and 0 in its body and outside it.
    thinness: Tensor


class RandomViews:
    """A view depends on nothing but the seed and its number."""

    def __init__(
        self, real: list[Case], simulated: list[Path], settings: FeatureSettings, seed: int
    ) -> None:
        # The simulated cases stay on disk: there are many, and each worker would get a copy.
        self._real, self._simulated = real, simulated
        self.settings, self.seed = settings, seed

    def draw(self, number: int, device: torch.device = _CPU) -> View:
        rng = np.random.default_rng([self.seed, number])
        simulated = bool(self._simulated) and rng.random() < _SIMULATED_SHARE
        if simulated:
            case = Case.load(self._simulated[rng.integers(len(self._simulated))])
        else:
            case = self._real[rng.integers(len(self._real))]
        centre, offsets = _outline(case)
        spacing_mm = self.settings.spacing_mm
        strength = rng.uniform(0.3, 1.3)
        pose = random_pose(rng, 15 * strength, 0.12, 0.11 * strength) / (1 if simulated else 1.05)
        extent = bounds_of(offsets @ np.linalg.inv(pose).T)
        layout = view_grid(view_round(extent + rng.normal(0, 1.5, (2, 3))), spacing_mm)
        grid = posed(layout, pose, centre)
        warp = random_warp(rng, grid, 1.7 * strength, rng.uniform(12, 22), device)
        warp += random_warp(rng, grid, 1.5 * strength, 36, device)

        label = Field(to_tensor(case.label.voxels, device)[None], case.label.grid)
        positions = label.positions(grid, warp)
        labels = functional.grid_sample(
            label.values[None], positions[None], "nearest", align_corners=False
        )[0, 0]
        labels = labels.long().masked_fill(~within(positions), NOT_APPENDAGE)
        inside = Field((label.values == Label.APPENDAGE).float(), label.grid)
        appendage = inside.sample_at(positions, "zeros")[0]

        mask = Volume(to_array(appendage >= appendage.max() / 2), layout)
        clicks = derive_fiducials(mask) + rng.normal(0, rng.choice([0.5, 1.5, 2.5]), (4, 3))
        box = bounds_of(np.clip(clicks, *widen(layout.bounds_lps_mm, -2)))
        image = upload(case.image, _region_round(grid, spacing_mm), device).sample(grid, warp)[0]
        image = self._rescan(rng, image, layout, simulated)
        features = Features(image, layout, widen(box, 0.1), self.settings)
        return View(features, labels, appendage, thinness(appendage, spacing_mm))

    def _rescan(
        self, rng: np.random.Generator, image: Tensor, grid: Grid, simulated: bool
    ) -> Tensor:
        """The same anatomy with another dose of contrast, motion, sharpness and noise."""
        spacing_mm = self.settings.spacing_mm
        # Its own generator: a view must not depend on which step first asks for it.
        noise = torch.Generator(image.device).manual_seed(int(rng.integers(2**31)))
        if rng.random() < 0.1:
            travel = unit(rng.normal(size=3)) * rng.uniform(1.6, 8) / spacing_mm
            image = to_tensor(ghosted(to_array(image), travel), image.device)
        if rng.random() < 0.1:
            image = blur(image, [rng.uniform(1, 2.2) / spacing_mm, 0, 0])
        if not simulated:
            if rng.random() < 0.35:
                image = image + (image - blur(image, [1.3 / spacing_mm] * 3)) * rng.uniform(0, 1)
            image = image + (image - 40).clamp(min=0) * (float(np.exp(rng.normal(0.1, 0.4))) - 1)
        patchy = random_field(rng, grid, 25, image.device) * rng.uniform(0, 0.1)
        image = image + (image - 40).clamp(min=0) * patchy + rng.normal(0, 10)
        if rng.random() < 0.25:
            through, across = rng.uniform(0, [1.5, 0.8]) / spacing_mm
            image = blur(image, [through, across, across])
        if rng.random() < 0.5:
            grain = blur(
                torch.empty_like(image).normal_(generator=noise),
                rng.uniform(0.3, [1.5, 0.7, 0.7]).tolist(),
            )
            image = image + grain * (rng.uniform(0, 35) / grain.std())
        return image


def thinness(shares: Tensor, spacing_mm: float) -> Tensor:
    """How far each voxel's neighbourhood is from being as full as at a thick body's wall."""
    fullness = blur(shares, [_NEIGHBOURHOOD_MM / spacing_mm] * 3)
    return (1 - fullness / _FULLNESS_AT_WALL).clamp(min=0) * (2 * shares - 1).clamp(min=0)


def _region_round(grid: Grid, spacing_mm: float) -> Grid:
    return Grid.covering(widen(grid.bounds_lps_mm, 6), spacing_mm)


def _outline(case: Case) -> tuple[np.ndarray, np.ndarray]:
    """The appendage's centre, and some of its points from there."""
    mask = trim(case.label.with_voxels(case.label.voxels == Label.APPENDAGE))
    assert mask is not None
    points = mask.grid.to_lps(np.argwhere(mask.voxels))
    centre = bounds_of(points).mean(axis=0)
    return centre, points[:: len(points) // 2000 + 1] - centre
