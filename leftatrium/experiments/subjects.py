"""The scans that an experiment tests on: real ones from a data set, or simulated ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leftatrium.evaluation.scores import fiducials_of
from leftatrium.imaging.dataset import find_pairs, read_labels
from leftatrium.imaging.reading import read_scan
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.scans import simulate_ct

# Apart from the seeds of training, the demo and the tests.
_FIRST_SEED = 500_000


@dataclass(frozen=True, eq=False)
class Subject:
    scan: Volume
    labels: Volume
    fiducials_lps_mm: np.ndarray | None = None
    arteries: Volume | None = None

    @property
    def mask(self) -> Volume:
        return self.labels.with_voxels(self.labels.voxels == 1)


def real_subjects(structure: str, folder: Path, label: str | None = None) -> Iterator[Subject]:
    for pair in find_pairs(folder)[0]:
        subject = Subject(read_scan(pair.image), read_labels(pair.label, structure, label))
        points = fiducials_of(pair, subject.mask)[0] if structure == "laa" else None
        yield Subject(subject.scan, subject.labels, points)


def simulated_subjects(count: int) -> Iterator[Subject]:
    for seed in range(_FIRST_SEED, _FIRST_SEED + count):
        phantom = simulate_ct(seed, margin_mm=24)
        yield Subject(phantom.image, phantom.labels, phantom.fiducials_lps_mm, phantom.arteries)
