"""What the FCN sees of each axial slice. Training and the pipeline both go through here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.enhancement import equalise, msrcr, pseudo_colour
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.sampling import quantiles
from leftatrium.imaging.tensors import to_tensor


@dataclass(frozen=True)
class FeatureSettings:
    """The defaults are the shipped model's; `PAPER_FEATURES` is pseudo-colour alone."""

    spacing_mm: float = 0.7
    enhancement: bool = True
    # Plain intensity from the slices this far above and below.
    slice_offsets: tuple[int, ...] = (-12, -7, -4, -2, 0, 2, 4, 7, 12)
    position: bool = True

    @property
    def channels(self) -> int:
        return 3 * self.enhancement + len(self.slice_offsets) + 3 * self.position


PAPER_FEATURES = FeatureSettings(spacing_mm=0.36, slice_offsets=(), position=False)


class Features:
    """The input channels of one view, put together a few slices at a time."""

    def __init__(
        self, image_hu: Tensor, grid: Grid, box_lps_mm: np.ndarray, settings: FeatureSettings
    ) -> None:
        self._settings = settings
        box = Grid.upright(box_lps_mm.mean(axis=0), (1, 1, 1), np.ptp(box_lps_mm, axis=0)[::-1])
        self.box_window = grid.window_round(box)
        in_box = image_hu[self.box_window]
        self.blood_hu = quantiles(in_box, [0.88])
        # Blood is 1 whatever the contrast; fat and lung do not change with it.
        enhancing = (image_hu / self.blood_hu.clamp(min=60)).clamp(0, 2)
        self.intensity = enhancing + image_hu.clamp(-400, 0) / 300
        if settings.enhancement:
            self._grey = msrcr(equalise(image_hu, in_box), settings.spacing_mm)
        mapping = box.index_from(grid)
        self._positions = [
            to_tensor(
                2 * (np.arange(size) * mapping[axis, axis] + mapping[axis, 3]), image_hu.device
            ).clamp(-3, 3)
            for axis, size in enumerate(grid.shape)
        ]

    def of_slices(self, slices: Tensor) -> Tensor:
        """[slice, channel, row, column], with channels last in memory."""
        depth, rows, columns = self.intensity.shape
        channels: list[Tensor] = []
        if self._settings.enhancement:
            channels += (pseudo_colour(self._grey[slices]) / 127.5 - 1).unbind(-1)
        if self._settings.slice_offsets:
            offsets = to_tensor(self._settings.slice_offsets, slices.device).long()
            neighbours = (offsets[:, None] + slices).clamp(0, depth - 1)
            channels += (self.intensity[neighbours] * 2 - 0.5).unbind()
        if self._settings.position:
            z, y, x = self._positions
            axes = (z[slices, None, None], y[:, None], x)
            channels += [axis.expand(len(slices), rows, columns) for axis in axes]
        return torch.stack(channels, dim=-1).movedim(-1, 1)
