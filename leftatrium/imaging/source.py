"""A scan, and where it was read from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from leftatrium.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class Source:
    scan: Volume
    # Its series and phase. It names no patient.
    description: str
    # If it is DICOM: each slice's file, and its frame within that.
    dicom_files: tuple[Path, ...] = ()
    dicom_frames: tuple[int, ...] = ()


def phase_name(count: int, phase: int | None) -> str:
    return f"phase {phase} of {count}" if count > 1 else "one phase"
