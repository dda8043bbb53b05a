"""Random training samples for the two U-Nets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leftatrium.atrium.model import AtriumSettings
from leftatrium.atrium.preprocessing import normalise_locally, normalise_to_blood, tight_crop_round
from leftatrium.imaging.grid import Grid, bounds_of, widen
from leftatrium.imaging.sampling import Field, blur, quantiles, upload, within
from leftatrium.imaging.tensors import to_array
from leftatrium.training.augment import (
    posed,
    random_field,
    random_motion,
    random_pose,
    random_warp,
    wrong_orientation,
)
from leftatrium.training.cases import Case, draw_weights

_COARSE_PATCH = (48, 48, 64)
_FINE_PATCH = (64, 64, 80)
_WRONG_HEADER_SHARE = 0.12
_MOTION_SHARE, _THICK_SLICES_SHARE = 0.15, 0.08


@dataclass(frozen=True, eq=False)
class PreparedScan:
    """A case at one network's resolution, with its darkest tissue at 0 and its blood at 1."""

    image: Field
    label: Field
    centre_lps_mm: np.ndarray
    # Points of the atrium, from its centre.
    offsets_mm: np.ndarray


def _prepare(case: Case, spacing_mm: float, reach_mm: float, device: torch.device) -> PreparedScan:
    region = Grid.covering(widen(case.label.grid.bounds_lps_mm, reach_mm), spacing_mm)
    image, label = upload(case.image, region, device), upload(case.label, region, device)
    shares = to_array(label.values[0])
    points = label.grid.to_lps(np.argwhere(shares >= shares.max() / 2))
    centre = bounds_of(points).mean(axis=0)
    dark = quantiles(image.values, [0.01])
    on_label = image.sample(label.grid)[label.values >= label.values.max() / 2]
    blood = quantiles(on_label, [0.5])
    scaled = ((image.values - dark) / (blood - dark).clamp(min=1e-20)).clamp(0, 4)
    return PreparedScan(
        Field(scaled, image.grid), label, centre, points[:: len(points) // 4000 + 1] - centre
    )


class _Samples:
    reach_mm: float

    def __init__(self, cases: list[Case], spacing_mm: float, device: torch.device) -> None:
        self.scans = [_prepare(case, spacing_mm, self.reach_mm, device) for case in cases]
        self.weights = draw_weights(cases)
        self.spacing_mm = spacing_mm
        self.device = device

    def pick(self, rng: np.random.Generator) -> PreparedScan:
        return self.scans[rng.choice(len(self.scans), p=self.weights)]

    def rescan(self, rng: np.random.Generator, image: Tensor, grid: Grid, shading: float) -> Tensor:
        """The same anatomy from another scanner: contrast, coil shading, resolution and noise."""
        image = image ** float(np.exp(rng.normal(0, 0.2)))
        shade = random_field(rng, grid, rng.uniform(50, 120), self.device)
        image = image * (shade * rng.uniform(0, shading)).exp()
        if rng.random() < 0.25:
            image = image + blur(torch.randn_like(image), [0.6, 0, 0]) * rng.uniform(0, 0.16)
        if rng.random() < 0.2:
            image = blur(image, (rng.uniform(0, [1.3, 0.8, 0.8]) / self.spacing_mm).tolist())
        elif rng.random() < 0.3:
            # Undoes the smoothing that interpolation adds.
            image = image + (image - blur(image, [0.8] * 3)) * rng.uniform(0, 1)
        return image


class FineSamples(_Samples):
    reach_mm = 45.0

    def __init__(self, cases: list[Case], settings: AtriumSettings, device: torch.device) -> None:
        super().__init__(cases, settings.fine_spacing_mm, device)
        self._settings = settings

    def draw(self, rng: np.random.Generator, whole: bool) -> tuple[Tensor, Tensor]:
        """A whole crop round the atrium, or a patch of fixed size from it."""
        scan = self.pick(rng)
        strength = rng.uniform(0.3, 1.3)
        pose = random_pose(rng, 9 * strength, 0.09, 0.06 * strength)
        points = scan.offsets_mm @ np.linalg.inv(pose).T
        layout = tight_crop_round(bounds_of(points) + rng.normal(0, 3, (2, 3)), self._settings)
        if not whole:
            slack = np.maximum(np.subtract(layout.shape, _FINE_PATCH), 8)[::-1] * self.spacing_mm
            centre = layout.centre_lps_mm + rng.uniform(-0.5, 0.5, 3) * slack
            layout = Grid.upright(centre, _FINE_PATCH, self.spacing_mm)
        grid = posed(layout, pose, scan.centre_lps_mm)
        warp = random_warp(rng, grid, 2.2 * strength, 28, self.device)
        label = scan.label.sample(grid, warp, "zeros")[0]
        positions = scan.image.positions(grid, warp)
        image = scan.image.sample_at(positions, str(rng.choice(["border", "reflection"])))[0]
        # Half of the time the anatomy goes on past the edge, as it does in an uncropped scan.
        scanned = within(positions) | bool(rng.random() < 0.5)
        if rng.random() < _MOTION_SHARE:
            image = random_motion(rng, image, grid, travel_mm=9)
        if rng.random() < _THICK_SLICES_SHARE:
            image = blur(image, [rng.uniform(1, 4) / self.spacing_mm, 0, 0])
        image = self.rescan(rng, image, grid, shading=0.2)
        image = normalise_to_blood(image, scanned, label >= label.max() / 2)
        return (image + 2) * rng.normal(1, 0.03) - 2, label


class CoarseSamples(_Samples):
    reach_mm = 250.0

    def draw(self, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """A view with the atrium off centre or out of sight, often in made-up surroundings."""
        scan = self.pick(rng)
        offset = rng.normal(0, 28 if rng.random() < 0.75 else 80, 3)
        layout = Grid.upright(offset, _COARSE_PATCH, self.spacing_mm)
        pose = random_pose(rng, 11, 0.12, 0.06)
        # A scan with a wrong header has no atrium to find, so that it is refused.
        wrong = rng.random() < _WRONG_HEADER_SHARE
        grid = posed(layout, wrong_orientation(rng) @ pose if wrong else pose, scan.centre_lps_mm)
        label = scan.label.sample(grid, padding="zeros")[0]
        positions = scan.image.positions(grid)
        image, scanned = scan.image.sample_at(positions)[0], within(positions)
        if rng.random() < 0.65 or scanned.sum() < 1000:
            blend = self._soft_edge(rng, positions) + blur(label, [1.0] * 3) * 4
            image = torch.lerp(self._surroundings(rng, grid), image, blend.clamp(max=1))
            # A slab, as most scans are, or no limit at all.
            reach = positions[..., 2].abs()
            scanned = reach <= (max(1.0, float(reach.median())) if rng.random() < 0.5 else np.inf)
        image = self.rescan(rng, image, grid, shading=0.4)
        return normalise_locally(image, scanned, self.spacing_mm), label * scanned * (not wrong)

    def _soft_edge(self, rng: np.random.Generator, positions: Tensor) -> Tensor:
        return ((1 - positions.abs().amax(dim=-1)) / rng.uniform(0.02, 0.2)).clamp(0, 1)

    def _surroundings(self, rng: np.random.Generator, grid: Grid) -> Tensor:
        """Organ-like blobs and sheets of fat, overlaid with decoys: scans without their atrium."""
        shapes = random_field(rng, grid, rng.uniform(25, 70), self.device)
        scene = ((shapes - rng.normal(0.4, 0.6)) * 8).sigmoid() * rng.uniform(0.1, 1.3)
        scene += (-(((shapes + rng.normal(0.5, 0.5)) * 6) ** 2)).clamp(min=-9).exp() * rng.uniform(
            0, 2
        )
        scene *= 1 + 0.15 * random_field(rng, grid, 8, self.device)
        for _ in range(2):
            decoy = self.pick(rng)
            layout = Grid.upright(rng.normal(0, 60, 3), grid.shape, self.spacing_mm)
            view = posed(
                layout, random_pose(rng, rng.choice([10.0, 90.0]), 0.1, 0.1), decoy.centre_lps_mm
            )
            positions = decoy.image.positions(view)
            atrium = blur(decoy.label.sample(view, padding="zeros")[0], [1.5] * 3) * 4
            blend = (self._soft_edge(rng, positions) - atrium).clamp(min=0)
            scene = torch.lerp(scene, decoy.image.sample_at(positions)[0], blend)
        return scene.clamp(min=0)
