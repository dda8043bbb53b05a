"""What a pipeline returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leftatrium.imaging.grid import Grid, Window
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.volume import Volume

POOR_BELOW = 0.85

# Given the share done and the name of the step that starts.
Progress = Callable[[float, str], None]


def poor_warnings(confidence: float) -> list[str]:
    warning = (
        f"This result is likely to be poor (confidence {confidence:.2f}). Check every slice, and "
        "that the scan's header says correctly how the patient lies."
    )
    return [warning] if confidence < POOR_BELOW else []


def no_progress(_done: float, _step: str) -> None:
    pass


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels within a window of the scan's grid. The structure itself is label 1."""

    grid: Grid
    window: Window
    labels: np.ndarray
    # From 0 to 1, on the network's own grid.
    uncertainty: Volume
    # An estimate of the mask's Dice.
    confidence: float
    # Whether the structure reaches the scan's edge, so that its volume is too small.
    cut_off: bool
    device: str
    notes: tuple[str, ...] = ()

    @cached_property
    def mask(self) -> Volume:
        """1 inside and 0 outside, on the scan's exact grid."""
        return self._on_grid(self.labels == 1)

    @cached_property
    def context(self) -> Volume:
        """The structure and its neighbours, valued as in `Label`, on the scan's exact grid."""
        return self._on_grid(self.labels)

    @property
    def cropped(self) -> Volume:
        """The labels on their window, so that work on them does not grow with the scan."""
        return Volume(self.labels, self.grid.crop(self.window))

    @property
    def uncertainty_percent(self) -> Volume:
        """On the scan's exact grid."""
        return self._on_grid(100 * resampled(self.uncertainty, self.cropped.grid))

    @property
    def device_name(self) -> str:
        return "GPU" if self.device == "cuda" else "CPU"

    @property
    def volume_ml(self) -> float:
        return int((self.labels == 1).sum()) * self.grid.voxel_ml

    @property
    def poor(self) -> bool:
        return self.confidence < POOR_BELOW

    @property
    def warnings(self) -> list[str]:
        cut = "The structure is cut off by the scan's edge, so its volume is too small."
        return [*poor_warnings(self.confidence), *self.notes, *[cut] * self.cut_off]

    def _on_grid(self, values: np.ndarray) -> Volume:
        voxels = np.zeros(self.grid.shape, np.uint8)
        voxels[self.window] = values
        return Volume(voxels, self.grid)
