"""Training of the atrium's U-Nets."""

from __future__ import annotations

import dataclasses
from functools import partial

from torch import Tensor, nn

from leftatrium.atrium.model import AtriumModel
from leftatrium.models.precision import run_mixed
from leftatrium.training.atrium_samples import CoarseSamples, FineSamples
from leftatrium.training.cases import Case
from leftatrium.training.loop import History, Run, Stage, Step, as_batch
from leftatrium.training.losses import CONTOUR_WEIGHT, contour_loss, dice_and_cross_entropy

COARSE = Stage("coarse", share=0.15, learning_rate=3e-3, freeze_statistics_at=0.8)
FINE = Stage("fine", share=0.70, learning_rate=2e-3, freeze_statistics_at=0.65)
_BRANCHES_SHARE = 0.15


def train_atrium(model: AtriumModel, cases: list[Case], run: Run) -> dict[str, History]:
    return {COARSE.name: _train_coarse(model, cases, run), **_train_ensemble(model, cases, run)}


def _train_coarse(model: AtriumModel, cases: list[Case], run: Run) -> History:
    samples = CoarseSamples(cases, model.settings.coarse_spacing_mm, run.device)

    def step_loss(step: Step) -> Tensor:
        images, labels = as_batch([samples.draw(step.rng) for _ in range(3)])
        return dice_and_cross_entropy(run_mixed(model.coarse, images), labels)

    return run.fit(COARSE, model.coarse, step_loss)


def _train_ensemble(model: AtriumModel, cases: list[Case], run: Run) -> dict[str, History]:
    """Train the first member on Dice. The others branch from it, every second one on contours.

    In fine-tuning each goes on from its own weights, which may have been learnt independently.
    """
    samples = FineSamples(cases, model.settings, run.device)

    def step_loss(network: nn.Module, contour: bool, step: Step) -> Tensor:
        # Batch statistics need two patches of one size; once frozen, the whole crop is learnt.
        whole = step.statistics_frozen
        drawn = [samples.draw(step.rng, whole) for _ in range(1 if whole else 2)]
        images, labels = as_batch(drawn)
        logits = run_mixed(network, images)
        loss = dice_and_cross_entropy(logits, labels)
        return loss + CONTOUR_WEIGHT * contour_loss(logits.sigmoid(), labels) if contour else loss

    histories, count = {}, len(model.ensemble)
    for number, member in enumerate(model.ensemble, start=1):
        contour = number % 2 == 0
        name = f"fine-{number}-{'contour' if contour else 'dice'}" if number > 1 else FINE.name
        stage = dataclasses.replace(FINE, name=name)
        if run.fine_tuning:
            stage = dataclasses.replace(stage, share=(FINE.share + _BRANCHES_SHARE) / count)
        elif number > 1:
            stage = Stage(name, _BRANCHES_SHARE / (count - 1), 6e-4, freeze_statistics_at=0)
            member.load_state_dict(model.ensemble[0].state_dict())
        histories[name] = run.fit(stage, member, partial(step_loss, member, contour))
    return histories
