"""A training case, and its form in the cache."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leftatrium.files import written_whole
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Case:
    """A scan and its label, which share patient space but not always a grid."""

    image: Volume
    label: Volume
    # Which of the run's data sets it came from.
    source: int = 0

    def save(self, path: Path) -> None:
        with written_whole(path) as draft:
            np.savez(
                draft,
                image=self.image.voxels,
                image_to_lps=self.image.grid.index_to_lps,
                label=self.label.voxels,
                label_to_lps=self.label.grid.index_to_lps,
                source=self.source,
            )

    @classmethod
    def load(cls, path: Path) -> Case:
        with np.load(path) as stored:
            image, label = (
                Volume(voxels := stored[name], Grid(voxels.shape, stored[f"{name}_to_lps"]))
                for name in ("image", "label")
            )
            return cls(image, label, int(stored["source"]))


def draw_weights(cases: list[Case]) -> np.ndarray:
    """How often to draw each case: a small data set is seen more often than its size alone says."""
    sources = np.array([case.source for case in cases])
    weights = np.bincount(sources)[sources] ** -0.3
    return weights / weights.sum()
