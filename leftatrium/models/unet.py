"""The 3D U-Net of both stages, after Isensee et al. 2017."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class UNetSettings:
    """The defaults are the shipped fine network; `PAPER_UNET` is the one that Jia used."""

    widths: tuple[int, ...] = (24, 48, 72, 96)
    # With a stride of 2, each position of the first level predicts its eight voxels.
    stem_stride: int = 2
    # Batch statistics are frozen in training, so the output ignores the field of view.
    normalisation: Literal["batch", "instance"] = "batch"
    decoder: Literal["additive", "concatenating"] = "additive"
    dropout: float = 0.0
    supervised_levels: int = 1

    @property
    def size_multiple(self) -> int:
        return int(self.stem_stride * 2 ** (len(self.widths) - 1))


PAPER_UNET = UNetSettings((16, 32, 64, 128, 256), 1, "instance", "concatenating", 0.3, 3)


def _unit(
    settings: UNetSettings, inputs: int, outputs: int, kernel: int = 3, stride: int = 1
) -> nn.Sequential:
    normalise = nn.BatchNorm3d if settings.normalisation == "batch" else nn.InstanceNorm3d
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        normalise(outputs, affine=True),
        nn.LeakyReLU(0.01, inplace=True),
    )


class _Context(nn.Module):
    """One level of the encoder: a strided convolution and a residual block."""

    def __init__(self, settings: UNetSettings, entry: nn.Module, width: int) -> None:
        super().__init__()
        self.entry = entry
        self.residual = nn.Sequential(
            _unit(settings, width, width),
            nn.Dropout3d(settings.dropout),
            _unit(settings, width, width),
        )

    def forward(self, features: Tensor) -> Tensor:
        features = self.entry(features)
        return features + self.residual(features)


class _AdditiveMerge(nn.Module):
    """Adds the upsampled features to the skip, at a quarter of the paper's cost."""

    def __init__(self, settings: UNetSettings, deep: int, width: int) -> None:
        super().__init__()
        self.upsample = nn.ConvTranspose3d(deep, width, 2, 2, bias=False)
        self.localise = _unit(settings, width, width)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        return self.localise(self.upsample(deep).add_(skip))


class _ConcatenatingMerge(nn.Module):
    def __init__(self, settings: UNetSettings, deep: int, width: int) -> None:
        super().__init__()
        self.upsample = nn.Sequential(nn.Upsample(scale_factor=2), _unit(settings, deep, width))
        self.localise = nn.Sequential(
            _unit(settings, 2 * width, width), _unit(settings, width, width, kernel=1)
        )

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        return self.localise(torch.cat([self.upsample(deep), skip], dim=1))


class UNet(nn.Module):
    """Maps [batch, 1, z, y, x] to logits of the same shape."""

    def __init__(self, settings: UNetSettings) -> None:
        super().__init__()
        self.settings = settings
        widths, stride = settings.widths, settings.stem_stride
        steps = list(itertools.pairwise(widths))
        entries = [_unit(settings, 1, widths[0], stride + 2, stride)]
        entries += [_unit(settings, upper, lower, stride=2) for upper, lower in steps]
        self.encoder = nn.ModuleList(
            _Context(settings, entry, width) for entry, width in zip(entries, widths, strict=True)
        )
        merge = _AdditiveMerge if settings.decoder == "additive" else _ConcatenatingMerge
        self.decoder = nn.ModuleList(merge(settings, lower, upper) for upper, lower in steps)
        self.heads = nn.ModuleList(
            nn.Conv3d(width, stride**3, 1) for width in widths[: settings.supervised_levels]
        )

    def forward(self, image: Tensor) -> Tensor:
        deepest_side = min(image.shape[2:]) // self.settings.size_multiple
        if deepest_side > 2 or not torch.is_grad_enabled():
            return self._logits(image)
        # On maps this thin, a CPU's bfloat16 convolution gives garbage gradients (torch 2.13).
        with torch.autocast("cpu", enabled=False):
            return self._logits(image)

    def _logits(self, image: Tensor) -> Tensor:
        features, skips = image, []
        for level in self.encoder:
            features = level(features)
            skips.append(features)
        summed: Tensor | None = None
        for depth in reversed(range(len(self.decoder))):
            features = self.decoder[depth](features, skips[depth])
            if depth < len(self.heads):
                scores = self.heads[depth](features)
                if summed is not None:
                    scores = scores + functional.interpolate(summed, scale_factor=2)
                summed = scores
        assert summed is not None
        stride = self.settings.stem_stride
        sub_voxels = summed.unflatten(1, (stride, stride, stride))
        return sub_voxels.permute(0, 4, 1, 5, 2, 6, 3).reshape(image.shape)
