"""The 2D fully convolutional network: a VGG trunk, and skips fused from coarse to fine."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

_DEEPEST_STRIDE = 32


@dataclass(frozen=True)
class FCNSettings:
    """The defaults are the shipped network; `PAPER_FCN` is VGG-16 as Jin used it."""

    widths: tuple[int, ...] = (24, 32, 64, 96, 128)
    depths: tuple[int, ...] = (2, 2, 2, 2, 2)
    head_width: int = 128
    head_kernel: int = 3
    dropout: float = 0.0
    batch_norm: bool = True
    # 32, 16 and 8 give FCN-32s, FCN-16s and FCN-8s; 4, 2 and 1 go on in the same way.
    finest_stride: int = 1
    # Feature widths at strides 16, 8, ... 1. If there are none, class scores are fused instead.
    fusion_widths: tuple[int, ...] = (64, 64, 48, 24, 16)
    # Background, appendage, atrium, vein.
    classes: int = 4


PAPER_FCN = FCNSettings(
    widths=(64, 128, 256, 512, 512),
    depths=(2, 2, 3, 3, 3),
    head_width=4096,
    head_kernel=7,
    dropout=0.5,
    batch_norm=False,
    finest_stride=8,
    fusion_widths=(),
    classes=2,
)


class _WideConvolution(nn.Conv2d):
    """Pads first: on a map smaller than its kernel, a CPU would take minutes for one gradient."""

    def forward(self, features: Tensor) -> Tensor:
        padded = functional.pad(features, [self.kernel_size[0] // 2] * 4)
        return functional.conv2d(padded, self.weight, self.bias)


def _unit(settings: FCNSettings, inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    convolution = (_WideConvolution if kernel > 3 else nn.Conv2d)(
        inputs, outputs, kernel, padding=kernel // 2, bias=not settings.batch_norm
    )
    normalise = nn.BatchNorm2d(outputs) if settings.batch_norm else nn.Identity()
    return nn.Sequential(convolution, normalise, nn.ReLU(inplace=True))


def _cropped(values: Tensor, like: Tensor) -> Tensor:
    return values[..., : like.shape[-2], : like.shape[-1]]


class _ScoreFusion(nn.Module):
    """The paper's skip. It starts bilinear and at zero, so a new skip changes no prediction."""

    def __init__(self, classes: int, skip_width: int) -> None:
        super().__init__()
        self.upsample = nn.ConvTranspose2d(classes, classes, 4, 2, bias=False)
        self.score = nn.Conv2d(skip_width, classes, 1)
        taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
        self.upsample.weight.data = torch.eye(classes)[..., None, None] * taps.outer(taps)
        for weights in self.score.parameters():
            nn.init.zeros_(weights)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        upsampled = self.upsample(functional.pad(deep, [1] * 4, mode="replicate"))[..., 3:, 3:]
        return _cropped(upsampled, skip) + self.score(skip)


class _FeatureFusion(nn.Module):
    def __init__(self, settings: FCNSettings, deep_width: int, skip_width: int, width: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(deep_width, width, 1, bias=False)
        self.lateral = nn.Conv2d(skip_width, width, 1, bias=False)
        self.refine = _unit(settings, width, width)

    def forward(self, deep: Tensor, skip: Tensor) -> Tensor:
        upsampled = functional.interpolate(self.reduce(deep), scale_factor=2)
        return self.refine(self.lateral(skip).add_(_cropped(upsampled, skip)))


class FCN(nn.Module):
    """Maps [slice, channel, row, column] of any size to class logits of the same size."""

    def __init__(self, settings: FCNSettings, channels: int) -> None:
        super().__init__()
        self.settings = settings
        self.groups = nn.ModuleList()
        for width, depth in zip(settings.widths, settings.depths, strict=True):
            inputs = [channels] + [width] * (depth - 1)
            self.groups.append(nn.Sequential(*(_unit(settings, size, width) for size in inputs)))
            channels = width
        self.head = nn.Sequential(
            _unit(settings, channels, settings.head_width, settings.head_kernel),
            nn.Dropout(settings.dropout),
            _unit(settings, settings.head_width, settings.head_width, 1),
            nn.Dropout(settings.dropout),
        )
        skip_count = (_DEEPEST_STRIDE // settings.finest_stride).bit_length() - 1
        if settings.fusion_widths:
            widths = [settings.head_width, *settings.fusion_widths[:skip_count]]
            self.fusions = nn.ModuleList(
                _FeatureFusion(settings, *sizes)
                for sizes in zip(widths, reversed(settings.widths), widths[1:], strict=False)
            )
        else:
            widths = [settings.head_width]
            self.fusions = nn.ModuleList(
                _ScoreFusion(settings.classes, width)
                for width in settings.widths[-2::-1][:skip_count]
            )
        self.score = nn.Conv2d(widths[-1], settings.classes, 1)

    def forward(self, slices: Tensor) -> Tensor:
        fuses_features = bool(self.settings.fusion_widths)
        pooled, skips = slices, []
        for group in self.groups:
            features = group(pooled)
            # The paper scores the output of the pooling before; a group's own output is richer.
            skips.append(features if fuses_features else pooled)
            pooled = functional.max_pool2d(features, 2, ceil_mode=True)
        fused = self.head(pooled) if fuses_features else self.score(self.head(pooled))
        for fusion, skip in zip(self.fusions, reversed(skips), strict=False):
            fused = fusion(fused, skip)
        logits = self.score(fused) if fuses_features else fused
        stride = _DEEPEST_STRIDE >> len(self.fusions)
        if stride > 1:
            logits = functional.interpolate(logits, scale_factor=stride, mode="bilinear")
        return _cropped(logits, slices)
