"""Random batches of training slices for the FCN."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.box import SMALLEST_VIEW_MM
from leftatrium.imaging.tensors import to_array
from leftatrium.training.appendage_views import RandomViews
from leftatrium.training.workers import made_ahead

_STEPS_PER_VIEW, _SLICES_PER_CROP = 16, 4
# How many views a batch draws on, and how many slices it takes from each.
_BATCH_SHAPES = {"cpu": (8, 2), "cuda": (16, 4)}


class Slices(NamedTuple):
    """The FCN's input channels, and the targets as in `View`."""

    inputs: Tensor
    labels: Tensor
    appendage: Tensor
    thinness: Tensor


class AppendageSamples:
    """Warping a view is costly, so each batch takes a few slices from each of the latest views."""

    def __init__(self, views: RandomViews, device: torch.device) -> None:
        self._device = device
        self._view_count, self._slices_each = _BATCH_SHAPES[device.type]
        self._cut = partial(_cut_slices, views, _STEPS_PER_VIEW * self._slices_each)
        self._latest: collections.deque[Slices] = collections.deque(maxlen=self._view_count)
        self._coming: Iterator[Slices] | None = None
        self._next_view = 0

    def draw(self, step: int) -> Slices:
        self._hold_views_from(step * self._view_count // _STEPS_PER_VIEW)
        start = step % _STEPS_PER_VIEW * self._slices_each
        inputs, *targets = (
            torch.cat([values[start : start + self._slices_each] for values in column])
            for column in zip(*self._latest, strict=True)
        )
        return Slices(inputs.float().contiguous(memory_format=torch.channels_last), *targets)

    def _hold_views_from(self, oldest: int) -> None:
        stop = oldest + self._view_count
        if self._coming is None or not oldest <= self._next_view <= stop:
            self._coming = made_ahead(self._cut, range(oldest, sys.maxsize), self._device)
            self._next_view = oldest
        for _ in range(self._next_view, stop):
            slices = (values.to(self._device, non_blocking=True) for values in next(self._coming))
            self._latest.append(Slices(*slices))
        self._next_view = stop


def _cut_slices(views: RandomViews, count: int, number: int) -> Slices:
    """All the slices that training takes from one view."""
    view, rng = views.draw(number), np.random.default_rng([views.seed, number, 1])
    size = int(SMALLEST_VIEW_MM / views.settings.spacing_mm + 1e-3)
    depth, *sides = view.labels.shape
    # Most slices should show the appendage; the rest teach where it ends.
    weights = 0.3 + to_array(view.appendage.amax(dim=(1, 2))).astype(float)
    parts = []
    for _ in range(count // _SLICES_PER_CROP):
        chosen = rng.choice(depth, _SLICES_PER_CROP, replace=False, p=weights / weights.sum())
        slices = torch.tensor(chosen.tolist())
        row, column = rng.integers(np.subtract(sides, size) + 1).tolist()
        targets = (view.labels, view.appendage, view.thinness)
        # Half precision halves what passes between processes.
        whole = (view.features.of_slices(slices).half(), *(values[slices] for values in targets))
        parts.append([values[..., row : row + size, column : column + size] for values in whole])
    return Slices(*(torch.cat(column) for column in zip(*parts, strict=True)))
