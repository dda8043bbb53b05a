"""What the two sides of the worker agree on.

A job is a line of JSON on the worker's standard input. Voxels travel as files in a private
folder. A reply is a marked line of JSON, so that whatever else a library prints does no harm.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from leftatrium.imaging.grid import Grid
from leftatrium.imaging.segmentation import Segmentation
from leftatrium.imaging.volume import Volume

REPLY_MARK = b"@leftatrium "
SCAN_NAME, ARRAYS_NAME = "scan.npy", "arrays.npz"

# Arrays, and whatever JSON can hold.
Outcome = dict[str, Any]


def packed(result: Segmentation) -> Outcome:
    return {
        "shape": result.grid.shape,
        "index_to_lps": result.grid.index_to_lps,
        "window": [[part.start, part.stop] for part in result.window],
        "labels": result.labels,
        "uncertainty": result.uncertainty.voxels,
        "uncertainty_to_lps": result.uncertainty.grid.index_to_lps,
        "confidence": result.confidence,
        "cut_off": result.cut_off,
        "device": result.device,
        "notes": result.notes,
    }


def unpacked(outcome: Outcome) -> Segmentation:
    doubt: np.ndarray = outcome["uncertainty"]
    return Segmentation(
        Grid(tuple(outcome["shape"]), outcome["index_to_lps"]),
        tuple(slice(*ends) for ends in outcome["window"]),
        outcome["labels"],
        Volume(doubt, Grid(doubt.shape, outcome["uncertainty_to_lps"])),
        outcome["confidence"],
        outcome["cut_off"],
        outcome["device"],
        tuple(outcome["notes"]),
    )
