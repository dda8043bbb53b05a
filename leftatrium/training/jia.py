"""Jia's recipe: each U-Net on its own split and augmentation, with Adam and a plateau schedule."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from leftatrium.atrium.model import AtriumModel
from leftatrium.atrium.preprocessing import normalise_locally, normalise_to_blood, tight_crop_round
from leftatrium.imaging.grid import Grid, bounds_of
from leftatrium.imaging.sampling import within
from leftatrium.models.precision import run_mixed
from leftatrium.training.atrium_samples import CoarseSamples, FineSamples, PreparedScan
from leftatrium.training.augment import posed
from leftatrium.training.cases import Case
from leftatrium.training.loop import History, Run, Stage, Step
from leftatrium.training.losses import CONTOUR_WEIGHT, contour_loss, dice_loss
from leftatrium.training.schedules import plateau

_VALIDATION_SHARE = 0.2
_COARSE_SHARE = 0.25
# Instance normalisation needs more than one voxel at the deepest level.
_SMALLEST_SIDE = 32


@dataclass(frozen=True)
class Augmentation:
    """The largest turn, shift and zoom. Shift and zoom are shares of the view."""

    turn_deg: float = 0.0
    shift: float = 0.0
    zoom: float = 0.0
    flips: bool = False

    def pose(self, rng: np.random.Generator) -> np.ndarray:
        turn = Rotation.from_euler("z", rng.uniform(-1, 1) * self.turn_deg, degrees=True)
        mirror = [*rng.choice([-1, 1], 2), 1] if self.flips else [1, 1, 1]
        return np.asarray(turn.as_matrix() * mirror * (1 + rng.uniform(-1, 1) * self.zoom))


# Section 2.3.2's options. The members take them in turn.
_AUGMENTATIONS = (
    Augmentation(10, 0.1, 0.1),
    Augmentation(7, 0.1, 0.2),
    Augmentation(10, 0.1, 0.2, flips=True),
    Augmentation(7, 0.0, 0.1, flips=True),
    Augmentation(0, 0.1, 0.0),
)


def _adam(network: nn.Module) -> list[torch.optim.Optimizer]:
    return [torch.optim.Adam(network.parameters())]


def train_jia(model: AtriumModel, cases: list[Case], run: Run) -> dict[str, History]:
    """Every second member adds the contour loss to Dice."""
    settings = model.settings

    def whole_view(scan: PreparedScan) -> Grid:
        bounds = scan.image.grid.bounds_lps_mm - scan.centre_lps_mm
        return Grid.covering(bounds, settings.coarse_spacing_mm, _SMALLEST_SIDE)

    def crop(scan: PreparedScan) -> Grid:
        return tight_crop_round(bounds_of(scan.offsets_mm), settings)

    coarse = _Trainer(
        CoarseSamples(cases, settings.coarse_spacing_mm, run.device).scans,
        [case.patient for case in cases],
        whole_view,
        lambda image, scanned, _label: normalise_locally(
            image, scanned, settings.coarse_spacing_mm
        ),
        run,
    )
    fine = _Trainer(
        FineSamples(cases, settings, run.device).scans,
        coarse.patients,
        crop,
        lambda image, scanned, label: normalise_to_blood(image, scanned, label >= label.max() / 2),
        run,
    )
    histories = {"coarse": coarse.fit("coarse", _COARSE_SHARE, model.coarse, _AUGMENTATIONS[0])}
    share = (1 - _COARSE_SHARE) / len(model.ensemble)
    members = zip(model.ensemble, itertools.cycle(_AUGMENTATIONS))
    for number, (member, augmentation) in enumerate(members, start=1):
        contour = number % 2 == 0
        name = f"fine-{number}-{'contour' if contour else 'dice'}"
        histories[name] = fine.fit(name, share, member, augmentation, contour)
    return histories


@dataclass(frozen=True, eq=False)
class _Trainer:
    scans: list[PreparedScan]
    patients: list[int]
    layout: Callable[[PreparedScan], Grid]
    normalise: Callable[[Tensor, Tensor, Tensor], Tensor]
    run: Run

    def fit(
        self,
        name: str,
        share: float,
        network: nn.Module,
        augmentation: Augmentation,
        contour: bool = False,
    ) -> History:
        rng = np.random.default_rng([self.run.seed, *name.encode()])
        people = rng.permutation(np.unique(self.patients))
        held = np.isin(self.patients, people[: math.ceil(_VALIDATION_SHARE * len(people))])
        validation = [*itertools.compress(self.scans, held)]
        training = [*itertools.compress(self.scans, ~held)] or validation

        def loss(scan: PreparedScan, changes: Augmentation, rng: np.random.Generator) -> Tensor:
            layout = self.layout(scan)
            shift = rng.uniform(-1, 1, 3) * changes.shift * np.ptp(layout.bounds_lps_mm, axis=0)
            grid = posed(layout, changes.pose(rng), scan.centre_lps_mm + shift * [1, 1, 0])
            positions = scan.image.positions(grid)
            label = scan.label.sample(grid, padding="zeros")
            image = self.normalise(scan.image.sample_at(positions)[0], within(positions), label[0])
            probability = run_mixed(network, image[None, None]).sigmoid()
            extra = CONTOUR_WEIGHT * contour_loss(probability, label[None]) if contour else 0
            return dice_loss(probability, label[None]) + extra

        def step_loss(step: Step) -> Tensor:
            return loss(training[step.rng.integers(len(training))], augmentation, step.rng)

        def validate() -> float:
            return float(np.mean([loss(scan, Augmentation(), rng).item() for scan in validation]))

        stage = Stage(name, share, 5e-4, 1, _adam, plateau, largest_gradient=math.inf)
        return self.run.fit(stage, network, step_loss, validate)
