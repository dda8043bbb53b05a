"""A training case, and its form in the cache."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leftatrium.files import written_whole
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.volume import Volume

_VOLUMES = ("image", "label", "wide")


@dataclass(frozen=True, eq=False)
class Case:
    """A scan and its label, which share patient space but not always a grid."""

    image: Volume
    label: Volume
    # The whole scan in coarse voxels, for the locator.
    wide: Volume | None = None
    # The numbers of its data set and its patient, within one run.
    source: int = 0
    patient: int = 0

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {}
        for name in _VOLUMES:
            if volume := getattr(self, name):
                arrays |= {name: volume.voxels, f"{name}_to_lps": volume.grid.index_to_lps}
        with written_whole(path) as draft:
            np.savez(draft, **arrays)

    @classmethod
    def load(cls, path: Path, source: int = 0, patient: int = 0) -> Case:
        with np.load(path) as stored:
            volumes = {
                name: Volume(voxels := stored[name], Grid(voxels.shape, stored[f"{name}_to_lps"]))
                for name in _VOLUMES
                if name in stored
            }
        return cls(**volumes, source=source, patient=patient)


def draw_weights(cases: list[Case]) -> np.ndarray:
    """How often to draw each case: a small data set is seen more often than its size alone says."""
    sources = np.array([case.source for case in cases])
    weights = np.bincount(sources)[sources] ** -0.3
    return weights / weights.sum()
