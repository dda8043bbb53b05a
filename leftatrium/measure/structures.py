"""One call to measure either structure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leftatrium.imaging.labels import Label
from leftatrium.imaging.mask_files import chosen_mask, read_segments
from leftatrium.imaging.masks import solid, trim
from leftatrium.imaging.volume import Volume
from leftatrium.measure.appendage import AppendageFigures, measure_appendage
from leftatrium.measure.atrium import AtriumFigures, measure_atrium
from leftatrium.measure.comparison import onto_lattice
from leftatrium.measure.devices import DeviceSize

Figures = AppendageFigures | AtriumFigures


@dataclass(frozen=True, eq=False)
class Masks:
    """A structure and, for an appendage, what is known of its neighbours."""

    main: Volume
    atrium: Volume | None = None
    vein: Volume | None = None

    @classmethod
    def from_labels(cls, labels: Volume) -> Masks:
        atrium, vein = (
            trim(labels.with_voxels(labels.voxels == label)) for label in (Label.ATRIUM, Label.VEIN)
        )
        return cls(labels.with_voxels(labels.voxels == 1), atrium, vein)

    def with_neighbours_from(self, path: Path, label: str | None = None) -> Masks:
        """From a mask of the atrium, or from a label map that is valued as in `Label`."""
        empty, segments = read_segments(path)
        found = {each.role: each.layer.with_voxels(each.voxels) for each in segments}
        if label is not None or None in found or Label.ATRIUM not in found:
            return Masks(self.main, chosen_mask(path, empty, segments, label, "--atrium-label"))
        return Masks(self.main, found[Label.ATRIUM], found.get(Label.VEIN))

    def as_labels(self) -> Volume:
        grid = self.main.grid
        labels = self.main.with_voxels((self.main.voxels != 0).astype("uint8"))
        for label, mask in [(Label.VEIN, self.vein), (Label.ATRIUM, self.atrium)]:
            if mask := mask and solid(mask):
                part = onto_lattice(mask, grid).placed_on(grid)
                labels.voxels[part.voxels & (labels.voxels == 0)] = label
        return labels


def measure(
    structure: str,
    masks: Masks,
    scan: Volume | None = None,
    devices: Sequence[DeviceSize] | None = None,
    surface_area_m2: float | None = None,
) -> Figures:
    if structure == "la":
        return measure_atrium(masks.main, scan=scan, surface_area_m2=surface_area_m2)
    return measure_appendage(
        masks.main, atrium=masks.atrium, vein=masks.vein, scan=scan, devices=devices
    )
