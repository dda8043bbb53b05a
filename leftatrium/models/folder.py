"""Saving and loading a model folder. Nothing in it is ever unpickled."""

from __future__ import annotations

import dataclasses
import functools
import json
from pathlib import Path
from typing import Any, ClassVar, cast

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from leftatrium import __version__
from leftatrium.errors import InputError
from leftatrium.files import is_there, written_whole
from leftatrium.models.card import (
    CARD_NAME,
    FORMAT_VERSION,
    WEIGHTS_NAME,
    model_folder,
    read_card,
    settings_from,
)

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class Model(nn.Module):
    """Networks that can be built again from their settings."""

    structure: ClassVar[str]
    settings_type: ClassVar[type]
    settings: Any

    def place(self, device: torch.device) -> None:
        self.to(device)
        for weights in self.parameters():
            if weights.ndim in _CHANNELS_LAST:
                weights.data = weights.data.to(memory_format=_CHANNELS_LAST[weights.ndim])


def save_model(model: Model, folder: Path, provenance: dict[str, Any]) -> None:
    # Kernels go to half precision; a normalisation layer's variance could overflow it.
    weights = {
        name: (values.half() if values.ndim > 1 else values).cpu().contiguous()
        for name, values in model.state_dict().items()
    }
    card = {
        "format_version": FORMAT_VERSION,
        "structure": model.structure,
        "made_by": f"leftatrium {__version__}",
        **provenance,
        "settings": dataclasses.asdict(model.settings),
    }
    with (
        written_whole(folder / CARD_NAME) as card_draft,
        written_whole(folder / WEIGHTS_NAME) as draft,
    ):
        draft.write_bytes(safetensors.torch.save(weights))
        card_draft.write_text(json.dumps(card, indent=2) + "\n")


def load_model[AnyModel: Model](kind: type[AnyModel], folder: str | Path | None) -> AnyModel:
    """The model as it was trained. Without a folder, the shipped one."""
    folder = model_folder(kind.structure, folder)
    card = read_card(kind.structure, folder)
    try:
        weights = safetensors.torch.load_file(folder / WEIGHTS_NAME)
    except SafetensorError as error:
        raise InputError(f"{folder / WEIGHTS_NAME} is damaged or cut short.") from error
    if not all(values.isfinite().all() for values in weights.values()):
        raise InputError(f"{folder / WEIGHTS_NAME} is damaged: some weights are not numbers.")
    try:
        model = kind(settings_from(kind.settings_type, card["settings"]))
        model.load_state_dict(weights)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{folder / CARD_NAME} is damaged, or belongs to other weights."
        ) from error
    return model.eval()


def ready_model[AnyModel: Model](
    kind: type[AnyModel], folder: str | Path | None, device: torch.device
) -> AnyModel:
    """The model made fast for inference. It is kept until its files change."""
    folder = model_folder(kind.structure, folder).absolute()
    files = [folder / CARD_NAME, folder / WEIGHTS_NAME]
    changed = tuple(file.stat().st_mtime_ns for file in files if is_there(file))
    return cast(AnyModel, _ready_model(kind, folder, device, changed))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=4)
def _ready_model(kind: type[Model], folder: Path, device: torch.device, _changed: object) -> Model:
    model = load_model(kind, folder)
    for unit in list(model.modules()):
        if isinstance(unit, nn.Sequential) and len(unit) > 1:
            convolution, normalise = unit[0], unit[1]
            if isinstance(normalise, nn.BatchNorm2d | nn.BatchNorm3d):
                unit[0], unit[1] = fuse_conv_bn_eval(convolution, normalise), nn.Identity()  # type: ignore[type-var]
    model.place(device)
    return model
