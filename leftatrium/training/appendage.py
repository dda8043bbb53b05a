"""Training of the appendage's locator, FCN and CRF."""

from __future__ import annotations

import copy
import dataclasses
from functools import partial
from pathlib import Path

from torch import Tensor, nn
from torch.nn import functional

from leftatrium.appendage.model import AppendageModel
from leftatrium.imaging.labels import Label
from leftatrium.imaging.tensors import to_tensor
from leftatrium.models.precision import run_mixed
from leftatrium.phantoms.scans import simulate_ct
from leftatrium.training.appendage_samples import AppendageSamples, Slices
from leftatrium.training.appendage_views import RandomViews
from leftatrium.training.cases import Case
from leftatrium.training.context_labels import ALLOWED_CLASSES
from leftatrium.training.crf_search import search_crf
from leftatrium.training.jin import train_in_stages
from leftatrium.training.locator_samples import LocatorSamples
from leftatrium.training.loop import History, Run, Stage, Step, as_batch
from leftatrium.training.losses import dice_and_cross_entropy
from leftatrium.training.workers import made_ahead

LOCATOR = Stage("locator", share=0.3, learning_rate=3e-3, freeze_statistics_at=0.8)
FCN = Stage("fcn", share=0.75, learning_rate=2e-3, freeze_statistics_at=0.85)
LOBES = Stage("fcn-lobes", share=0.25, learning_rate=1.2e-3, freeze_statistics_at=0.85)
# Far from the seeds of the demo and the tests, which must stay unseen.
_FIRST_SIMULATED_SEED = 1_000_000
_CONTEXT_WEIGHT = 0.5
_LOBE_WEIGHT = 1.5


def train_appendage(
    model: AppendageModel, cases: list[Case], run: Run, simulated_count: int, method: str
) -> dict[str, History]:
    histories, share = {}, 1.0
    if model.locator is not None:
        histories[LOCATOR.name] = _train_locator(model, cases, run, simulated_count)
        share -= LOCATOR.share
    simulated = _simulated_files(simulated_count, run, wide=False)
    views = RandomViews(cases, simulated, model.settings.features, run.seed)
    samples = AppendageSamples(views, run.device)
    if method == "ours":
        histories |= _train_fcn(model.fcn, samples, run, share)
    else:
        histories |= train_in_stages(model, samples, run, share, imagenet=method != "paper")
    if not run.fine_tuning:
        model.settings = dataclasses.replace(model.settings, crf=search_crf(model, views, run))
    return histories


def _train_fcn(
    network: nn.Module, samples: AppendageSamples, run: Run, share: float
) -> dict[str, History]:
    """The mean of the weights before and after a stage that stresses thin lobes.

    That stage alone draws lobes too thick. The mean keeps most of them, and beats both on Dice.
    """

    def fit(stage: Stage, lobe_weight: float, steps_before: int) -> History:
        def step_loss(step: Step) -> Tensor:
            batch = samples.draw(steps_before + step.number)
            return _loss(run_mixed(network, batch.inputs), batch, lobe_weight)

        return run.fit(dataclasses.replace(stage, share=stage.share * share), network, step_loss)

    plain = fit(FCN, 0, 0)
    before = copy.deepcopy(network.state_dict())
    lobes = fit(LOBES, _LOBE_WEIGHT, len(plain.losses))
    for name, values in network.state_dict().items():
        if values.is_floating_point():
            values.lerp_(before[name], 0.5)
    return {FCN.name: plain, LOBES.name: lobes}


def _train_locator(
    model: AppendageModel, cases: list[Case], run: Run, simulated_count: int
) -> History:
    network, settings = model.locator, model.settings.locator
    assert network is not None
    assert settings is not None
    simulated = [Case.load(path) for path in _simulated_files(simulated_count, run, wide=True)]
    samples = LocatorSamples(cases, simulated, settings.spacing_mm, run.device)

    def step_loss(step: Step) -> Tensor:
        images, labels = as_batch([samples.draw(step.rng) for _ in range(3)])
        return dice_and_cross_entropy(run_mixed(network, images), labels)

    return run.fit(LOCATOR, network, step_loss)


def _simulated_files(count: int, run: Run, wide: bool) -> list[Path]:
    name, paths = "simulating chests" if wide else "simulating hearts", []
    simulate = partial(_simulated_file, run.folder / "simulated", wide)
    for path in made_ahead(simulate, range(count), run.device):
        paths.append(path)
        run.report(name, len(paths) / count, None)
    return paths


def _simulated_file(folder: Path, wide: bool, number: int) -> Path:
    path = folder / f"{'chest' if wide else 'heart'}-{number:05}.npz"
    if not path.exists():
        phantom = simulate_ct(
            _FIRST_SIMULATED_SEED + number,
            gated=number % 3 != 0,
            spacing_mm=2.5 if wide else 0.6,
            margin_mm=None if wide else 21,
            chest=wide,
            folded_lobes=max(0, number % 4 - 1),
            low_ostium_mm=5 + number % 11 if number % 7 < 2 else 0,
        )
        Case(phantom.image, phantom.labels).save(path)
    return path


def _loss(logits: Tensor, batch: Slices, lobe_weight: float) -> Tensor:
    """The appendage against the rest, plus which of the rest, as far as the label knows."""
    others = [index for index in range(logits.shape[1]) if index != Label.APPENDAGE]
    rest = logits[:, others]
    log_odds = logits[:, Label.APPENDAGE] - rest.logsumexp(dim=1)
    # A lobe is too small a part of the volume for Dice to mind its loss.
    missed = (batch.thinness * functional.softplus(-log_odds)).sum() / (batch.appendage.sum() + 1)
    loss = dice_and_cross_entropy(log_odds, batch.appendage) + lobe_weight * missed
    if len(others) == 1:
        return loss
    table = to_tensor(ALLOWED_CLASSES[:, others], logits.device)
    table[Label.APPENDAGE] = 1
    allowed = functional.embedding(batch.labels, table).movedim(-1, 1)
    likelihood = (rest.softmax(dim=1) * allowed).sum(dim=1)
    return loss - _CONTEXT_WEIGHT * (likelihood + 1e-6).log().mean()
