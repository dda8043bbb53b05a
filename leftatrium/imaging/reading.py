"""Reading a scan in any supported format."""

from __future__ import annotations

import logging
from collections.abc import Callable
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.files import require_readable
from leftatrium.imaging.choice import phase_index
from leftatrium.imaging.source import Source, phase_name
from leftatrium.imaging.volume import Volume

NIFTI_SUFFIXES = (".nii.gz", ".nii")
VOLUME_SUFFIXES = (*NIFTI_SUFFIXES, ".seg.nrrd", ".nrrd", ".nhdr", ".mha", ".mhd")
_LOG = logging.getLogger("leftatrium")
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff")


def split_name(path: Path) -> tuple[str, str]:
    """A volume file's stem, and its format's suffix in lower case: '' if it is not a volume."""
    suffix = next((end for end in VOLUME_SUFFIXES if path.name.lower().endswith(end)), "")
    return path.name[: len(path.name) - len(suffix)], suffix


def read_scan(
    path: str | Path,
    *,
    series: int | None = None,
    phase: int | None = None,
    note: Callable[[str], None] = _LOG.warning,
) -> Volume:
    """A NIfTI, NRRD or MetaImage file, or DICOM. Series and phases count from 1."""
    return read_source(path, series=series, phase=phase, note=note).scan


def read_source(
    path: str | Path,
    *,
    series: int | None = None,
    phase: int | None = None,
    note: Callable[[str], None] = _LOG.warning,
) -> Source:
    # Each format's library is imported only when it is needed.
    path = Path(path)
    require_readable(path)
    suffix = split_name(path)[1] if path.is_file() else ""
    if suffix and series not in (None, 1):
        raise InputError(f"{path} is not DICOM, so it has no series {series}.")
    if suffix in NIFTI_SUFFIXES:
        from leftatrium.imaging.nifti import read_nifti

        return read_nifti(path, phase)
    if suffix:
        from leftatrium.imaging.itk_files import read_stack

        phases = read_stack(path).volumes
        scan = phases[phase_index(len(phases), phase, str(path))]
        return Source(scan, f"one series, {phase_name(len(phases), phase)}")
    if path.is_file() and path.suffix.lower() in _PICTURE_SUFFIXES:
        raise InputError(f"{path} is a picture, not a 3D scan with a position in the patient.")
    from leftatrium.imaging.dicom import is_dicom, read_dicom

    if path.is_file() and not is_dicom(path):
        raise InputError(f"{path} is not a NIfTI, NRRD, MetaImage or DICOM file.")
    return read_dicom(path, series, phase, note)
