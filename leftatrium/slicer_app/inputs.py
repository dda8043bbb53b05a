"""What a result was computed from, so that a change in it can be noticed."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

from leftatrium.slicer_app.geometry import volume_of
from leftatrium.slicer_app.nodes import Node

_HASHED_BYTES = 64_000_000
_NAMES = {
    "voxels": "the volume",
    "corners_lps_mm": "the volume's position",
    "fiducials_lps_mm": "the fiducials",
    "weights": "the model",
    "crf": "the CRF settings",
}
# By modification time, which VTK keeps unique in the process.
_checksums: dict[int, int] = {}


def describe_volume(volume: Node) -> dict[str, Any]:
    scan, modified = volume_of(volume), volume.GetImageData().GetMTime()
    if modified not in _checksums:
        checksum = 0
        for plane in scan.voxels[:: scan.voxels.nbytes // _HASHED_BYTES + 1]:
            checksum = zlib.crc32(plane.data, checksum)
        _checksums[modified] = checksum
    return {"voxels": _checksums[modified]} | describe_position(volume)


def describe_position(volume: Node) -> dict[str, Any]:
    return {"corners_lps_mm": volume_of(volume).grid.corners_lps_mm.tolist()}


def first_change(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """The name of an input that differs, if any does."""
    for key, name in _NAMES.items():
        old, new = before.get(key), now.get(key)
        if isinstance(old, list) and isinstance(new, list):
            # Positions are rounded when a scene is saved.
            same = len(old) == len(new) and np.allclose(old, new, rtol=0, atol=0.01)
        else:
            same = old == new
        if not same:
            return name
    return None
