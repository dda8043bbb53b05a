"""Checking data sets, and turning them into cases that need nothing but numpy to load."""

from __future__ import annotations

from collections.abc import Callable

from leftatrium.appendage.locator import LocatorSettings
from leftatrium.errors import InputError
from leftatrium.imaging.checks import AIR_HU, check_ct, check_mri, repaired
from leftatrium.imaging.dataset import Pair, read_labels
from leftatrium.imaging.grid import Grid, widen
from leftatrium.imaging.masks import padded, trim
from leftatrium.imaging.reading import read_scan
from leftatrium.imaging.sampling import upload
from leftatrium.imaging.tensors import to_array
from leftatrium.imaging.volume import Volume
from leftatrium.training.cases import Case
from leftatrium.training.context_labels import complete_labels

# How much round the structure a sample can reach.
_APPENDAGE_REACH_MM = 45.0
_LABEL_BORDER = 6


def prepare_case(
    structure: str, pair: Pair, label: str | None, note: Callable[[str], None]
) -> Case:
    image = read_scan(pair.image, note=note)
    labels = read_labels(pair.label, structure, label)
    target = trim(labels.with_voxels(labels.voxels == 1))
    if target is None:
        raise InputError(f"{pair.label} is empty.")
    if not image.grid.contains(target.grid.centre_lps_mm):
        raise InputError(f"{pair.label} lies outside {pair.image}. They must share patient space.")
    try:
        if structure == "la":
            image = repaired(image, check_mri(image), note)
        else:
            check_ct(image)
    except InputError as error:
        raise InputError(f"{pair.image}: {error}") from error
    if structure == "la":
        return Case(image, padded(target, _LABEL_BORDER))
    wide = _coarse(read_scan(pair.wide, note=note) if pair.wide else image)
    reach = Grid.covering(widen(target.grid.bounds_lps_mm, _APPENDAGE_REACH_MM), 1.0)
    image, labels = (each.crop(each.grid.window_round(reach)) for each in (image, labels))
    return Case(repaired(image, AIR_HU, note), complete_labels(labels), wide)


def _coarse(scan: Volume) -> Volume:
    coarse = upload(scan, Grid.covering(scan.grid.bounds_lps_mm, LocatorSettings.spacing_mm))
    return Volume(to_array(coarse.values[0]), coarse.grid)
