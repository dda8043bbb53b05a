"""Training of the appendage's FCN."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from leftatrium.appendage.model import AppendageModel, AppendageSettings
from leftatrium.imaging.labels import Label
from leftatrium.imaging.tensors import to_tensor
from leftatrium.models.precision import run_mixed
from leftatrium.phantoms.scans import simulate_ct
from leftatrium.training.appendage_samples import AppendageSamples
from leftatrium.training.cases import Case
from leftatrium.training.context_labels import ALLOWED_CLASSES
from leftatrium.training.loop import History, Run, Stage, Step
from leftatrium.training.losses import dice_and_cross_entropy

STAGE = Stage("fcn", share=1.0, learning_rate=2e-3, freeze_statistics_at=0.85)
# Far from the seeds of the demo and the tests, which must stay unseen.
_FIRST_SIMULATED_SEED = 1_000_000
_CONTEXT_WEIGHT = 0.5


def train_appendage(
    cases: list[Case], run: Run, settings: AppendageSettings, simulated_count: int
) -> tuple[AppendageModel, dict[str, History]]:
    torch.manual_seed(run.seed)
    model = AppendageModel(settings)
    model.place(run.device)
    simulated = [_simulated_case(number, simulated_count, run) for number in range(simulated_count)]
    samples = AppendageSamples(cases, simulated, settings.features, run.seed, run.device)

    def step_loss(step: Step) -> Tensor:
        inputs, labels, appendage = samples.draw(step)
        return _loss(run_mixed(model.fcn, inputs), labels, appendage)

    return model, {STAGE.name: run.fit(STAGE, model.fcn, step_loss)}


def _simulated_case(number: int, count: int, run: Run) -> Case:
    path = run.folder / "simulated" / f"{number:05}.npz"
    if not path.exists():
        gated = number % 3 != 0
        phantom = simulate_ct(
            _FIRST_SIMULATED_SEED + number, gated=gated, spacing_mm=0.6, margin_mm=21
        )
        Case(phantom.image, phantom.labels).save(path)
    run.report("simulating", (number + 1) / count, None)
    return Case.load(path)


def _loss(logits: Tensor, labels: Tensor, appendage: Tensor) -> Tensor:
    """The appendage against the rest, plus which of the rest, as far as the label knows."""
    others = [index for index in range(logits.shape[1]) if index != Label.APPENDAGE]
    rest = logits[:, others]
    loss = dice_and_cross_entropy(logits[:, Label.APPENDAGE] - rest.logsumexp(dim=1), appendage)
    if len(others) == 1:
        return loss
    table = to_tensor(ALLOWED_CLASSES[:, others], logits.device)
    table[Label.APPENDAGE] = 1
    allowed = functional.embedding(labels, table).movedim(-1, 1)
    likelihood = (rest.softmax(dim=1) * allowed).sum(dim=1)
    return loss - _CONTEXT_WEIGHT * (likelihood + 1e-6).log().mean()
