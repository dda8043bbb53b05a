"""Segment and measure the left atrium on MRI and its appendage on CT."""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.5.0"

# Imported on first use, so that the command's help and the measurements never load torch.
_HOMES = {
    "CRFSettings": "appendage.crf_settings",
    "InputError": "errors",
    "Volume": "imaging.volume",
    "compare": "measure.comparison",
    "locate_appendage": "appendage.pipeline",
    "measure_appendage": "measure.appendage",
    "measure_atrium": "measure.atrium",
    "read_fiducials": "imaging.fiducial_files",
    "read_mask": "imaging.mask_files",
    "read_scan": "imaging.reading",
    "segment_appendage": "appendage.pipeline",
    "segment_atrium": "atrium.pipeline",
    "simulate_ct": "phantoms.scans",
    "simulate_mri": "phantoms.scans",
    "write_volume": "imaging.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leftatrium' has no attribute {name!r}")
    return getattr(importlib.import_module(f"leftatrium.{_HOMES[name]}"), name)
