"""A line in a mask's header that tells later whether it was edited, and which scan it is of."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leftatrium.imaging.masks import occupied_window
from leftatrium.imaging.reading import NIFTI_SUFFIXES, read_scan, split_name
from leftatrium.imaging.volume import Volume

_PATTERN = re.compile(r"leftatrium 1 mask=(\w{8}) scan=(\w{8}) confidence=(\d\.\d+)")


@dataclass(frozen=True)
class Stamp:
    mask: str
    scan: str
    confidence: float

    @classmethod
    def of(cls, mask: Volume, scan: Volume, confidence: float) -> Stamp:
        return cls(mask_checksum(mask), scan_checksum(scan), confidence)

    def __str__(self) -> str:
        return f"leftatrium 1 mask={self.mask} scan={self.scan} confidence={self.confidence:.3f}"


def read_stamp(path: Path) -> Stamp | None:
    """Of a file that has been read without error."""
    if split_name(path)[1] in NIFTI_SUFFIXES:
        from leftatrium.imaging.nifti import read_description
    else:
        from leftatrium.imaging.itk_files import read_description
    found = _PATTERN.match(read_description(path)) if split_name(path)[1] else None
    return found and Stamp(found[1], found[2], float(found[3]))


def is_untouched(path: Path) -> bool:
    """Whether a file holds a prediction of ours, and nothing else."""
    mask, stamp = read_scan(path), read_stamp(path)
    return stamp is not None and stamp.mask == mask_checksum(mask) and mask.voxels.max() == 1


def mask_checksum(mask: Volume) -> str:
    voxels = mask.canonical().voxels
    window = occupied_window(voxels)
    inside = b"" if window is None else np.packbits(voxels[window] != 0).tobytes()
    return f"{zlib.crc32(repr(window).encode() + inside):08x}"


def scan_checksum(scan: Volume) -> str:
    """Of evenly spread voxels, whatever their format and order."""
    voxels = scan.canonical().voxels
    sample = voxels[tuple(slice(None, None, size // 64 + 1) for size in voxels.shape)]
    return f"{zlib.crc32(np.ascontiguousarray(sample, np.float32).data):08x}"
