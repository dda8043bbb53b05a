"""Writing volumes. Nothing of an input's header but its geometry is kept."""

from __future__ import annotations

import contextlib
from pathlib import Path

import numpy as np

from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.reading import NIFTI_SUFFIXES, split_name
from leftatrium.imaging.volume import Volume

# Formats of one file each, which can be replaced in one step.
_WRITABLE = (*NIFTI_SUFFIXES, ".seg.nrrd", ".nrrd", ".mha")


def writable_suffix(path: Path) -> str:
    suffix = split_name(path)[1]
    if suffix not in _WRITABLE:
        raise InputError(f"Cannot write {path}: its name must end in .nii.gz, .nii, .nrrd or .mha.")
    return suffix


def write_volume(volume: Volume, path: str | Path) -> None:
    """The name's ending picks the format. The file appears whole or not at all."""
    write_volumes({Path(path): volume})


def write_volumes(volumes: dict[Path, Volume], stamp: str = "") -> None:
    """No file appears until all of them are written."""
    with contextlib.ExitStack() as drafts:
        for path, volume in volumes.items():
            suffix = writable_suffix(path)
            draft = drafts.enter_context(written_whole(path, f"volume{suffix}"))
            _write(volume, draft, suffix, stamp)


def _write(volume: Volume, path: Path, suffix: str, stamp: str) -> None:
    if volume.voxels.dtype == bool:
        volume = volume.with_voxels(volume.voxels.view(np.uint8))
    if suffix in NIFTI_SUFFIXES:
        from leftatrium.imaging.nifti import write_nifti

        write_nifti(volume, path, stamp)
    else:
        from leftatrium.imaging.itk_files import write_itk

        write_itk(volume, path, stamp)
