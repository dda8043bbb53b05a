"""Reading masks and label maps, Slicer's layered .seg.nrrd included."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leftatrium.errors import InputError
from leftatrium.files import name_key, require_readable
from leftatrium.imaging.labels import SEGMENT_ROLES, Label
from leftatrium.imaging.masks import occupied_window
from leftatrium.imaging.reading import read_scan, split_name
from leftatrium.imaging.volume import Volume

_MOST_LABELS = 255


@dataclass(frozen=True, eq=False)
class Segment:
    layer: Volume
    value: float
    name: str = ""
    segment_id: str = ""

    @property
    def role(self) -> Label | None:
        """Its part in an appendage's map. Slicer numbers segments as it likes, but keeps IDs."""
        if self.segment_id:
            return SEGMENT_ROLES.get(self.segment_id)
        return next((label for label in Label if label == self.value), None)

    def __str__(self) -> str:
        return f"{self.value:g} ({self.name})" if self.name else f"{self.value:g}"

    @property
    def voxels(self) -> np.ndarray:
        return np.asarray(self.layer.voxels == self.value)


def read_mask(
    path: str | Path, label: int | str | None = None, *, option: str = "--label"
) -> Volume:
    """1 inside and 0 outside. In a file of several, `label` is a value or a segment's name."""
    return chosen_mask(Path(path), *read_segments(Path(path)), label, option)


def chosen_mask(
    path: Path,
    empty: Volume,
    segments: list[Segment],
    label: int | str | None = None,
    option: str = "--label",
) -> Volume:
    chosen = segments
    if label is not None:
        wanted = name_key(str(label))
        chosen = [each for each in segments if wanted in (f"{each.value:g}", name_key(each.name))]
    if not segments:
        return empty
    listing = ", ".join(map(str, segments))
    if not chosen:
        raise InputError(f"{path} has no label {label}. It holds {listing}.")
    if len(chosen) > 1:
        raise InputError(f"{path} holds several labels: {listing}. Choose one with {option}.")
    return empty.with_voxels(chosen[0].voxels.view(np.uint8))


def read_segments(path: Path) -> tuple[Volume, list[Segment]]:
    """An empty mask on the file's grid, and each segment in the file."""
    require_readable(path)
    if split_name(path)[1].endswith(".nrrd"):
        from leftatrium.imaging.itk_files import read_stack

        stack = read_stack(path)
        layers, segments = stack.volumes, _named_segments(stack.volumes, stack.fields)
    else:
        layers, segments = [read_scan(path)], []
    if len(layers) > 1 and not segments:
        raise InputError(f"{path} holds {len(layers)} volumes, not one mask.")
    empty = layers[0].with_voxels(np.zeros(layers[0].grid.shape, np.uint8))
    return empty, segments or _numbered_segments(layers[0], path)


def _named_segments(layers: list[Volume], fields: dict[str, str]) -> list[Segment]:
    prefixes = (f"Segment{number}_" for number in itertools.count())
    return [
        Segment(
            layers[int(fields.get(f"{prefix}Layer", number))],
            int(fields.get(f"{prefix}LabelValue", 1)),
            fields.get(f"{prefix}Name", ""),
            fields[f"{prefix}ID"],
        )
        for number, prefix in enumerate(itertools.takewhile(lambda p: f"{p}ID" in fields, prefixes))
    ]


def _numbered_segments(volume: Volume, path: Path) -> list[Segment]:
    window = occupied_window(volume.voxels)
    if window is None:
        return []
    occupied = volume.voxels[window]
    # Each run of equal voxels is sorted once.
    run_starts = occupied[..., 1:][occupied[..., 1:] != occupied[..., :-1]]
    values = np.union1d(run_starts, occupied[..., 0])
    values = values[np.isfinite(values) & (values != 0)]
    if not values.size:
        return []
    if len(values) > 1 and values.min() > -0.5 and values.max() < 1.5:
        # Probabilities, or a mask that was resampled linearly.
        return [Segment(volume.with_voxels(volume.voxels >= 0.5), 1)]
    if len(values) > _MOST_LABELS or values.min() < 0:
        raise InputError(f"{path} looks like a scan, not a mask: it has {len(values)} grey levels.")
    return [Segment(volume, value) for value in values.tolist()]
