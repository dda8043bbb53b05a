"""Jin's recipe: FCN-32s from VGG-16, then 16s, then 8s, on class-weighted cross-entropy."""

from __future__ import annotations

import dataclasses
import math
from functools import partial

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from leftatrium.appendage.fcn import FCN
from leftatrium.appendage.model import AppendageModel
from leftatrium.errors import InputError
from leftatrium.imaging.labels import Label
from leftatrium.models.precision import run_mixed
from leftatrium.training.appendage_samples import AppendageSamples
from leftatrium.training.loop import History, Run, Stage, Step
from leftatrium.training.schedules import constant

VGG_REPOSITORY = "timm/vgg16.tv_in1k"
_STRIDES = (32, 16, 8)


def _sgd(network: nn.Module) -> list[torch.optim.Optimizer]:
    return [torch.optim.SGD(network.parameters(), lr=0, momentum=0.95, weight_decay=5e-4)]


_FROM_IMAGENET = Stage("", 0, 1e-4, 0, _sgd, constant, largest_gradient=math.inf)
# The paper's optimiser cannot train a network that starts from noise in a useful time.
_FROM_NOISE = Stage("", 0, 2e-3, freeze_statistics_at=0.85)


def train_in_stages(
    model: AppendageModel, samples: AppendageSamples, run: Run, share: float, imagenet: bool
) -> dict[str, History]:
    settings = model.settings
    histories: dict[str, History] = {}

    def step_loss(network: FCN, step: Step) -> Tensor:
        batch = samples.draw(step.number)
        return balanced_cross_entropy(run_mixed(network, batch.inputs), batch.appendage)

    for stride in _STRIDES:
        network = FCN(
            dataclasses.replace(settings.fcn, finest_stride=stride), settings.features.channels
        )
        if histories:
            # The new skip starts at zero, so the stage begins where the last one ended.
            network.load_state_dict(model.fcn.state_dict(), strict=False)
        elif imagenet:
            _load_vgg(network)
        model.fcn = network
        model.place(run.device)
        stage = dataclasses.replace(
            _FROM_IMAGENET if imagenet else _FROM_NOISE,
            name=f"fcn-{stride}s",
            share=share / len(_STRIDES),
        )
        histories[stage.name] = run.fit(stage, network, partial(step_loss, network))
    return histories


def balanced_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """Equation 4, with weights that give both classes the same total."""
    share = target.mean().clamp(0.01, 0.99)
    log_odds = logits[:, Label.APPENDAGE] - logits[:, 0]
    inside = target * functional.logsigmoid(log_odds) / share
    outside = (1 - target) * functional.logsigmoid(-log_odds) / (1 - share)
    return -(inside + outside).mean() / 2


def _load_vgg(network: FCN) -> None:
    try:
        from huggingface_hub import hf_hub_download

        weights = safetensors.torch.load_file(hf_hub_download(VGG_REPOSITORY, "model.safetensors"))
    except Exception as error:
        raise InputError(
            f"This preset starts from {VGG_REPOSITORY} (550 MB), which could not be downloaded. "
            "It needs the package huggingface_hub and, once, the internet."
        ) from error
    trunk = {key.rpartition(".")[0] for key in weights if key.startswith("features.")}
    names = [*sorted(trunk, key=lambda name: int(name.split(".")[1]))]
    names += ["pre_logits.fc1", "pre_logits.fc2"]
    layers = [
        layer
        for part in (network.groups, network.head)
        for layer in part.modules()
        if isinstance(layer, nn.Conv2d)
    ]
    for layer, name in zip(layers, names, strict=True):
        layer.load_state_dict({part: weights[f"{name}.{part}"] for part in ("weight", "bias")})
    for values in network.score.parameters():
        nn.init.zeros_(values)
