"""NIfTI, through nibabel: ITK refuses a sheared header, and straightens one when it writes."""

from __future__ import annotations

import math
import zlib
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError

from leftatrium.errors import InputError
from leftatrium.imaging.choice import phase_index
from leftatrium.imaging.grid import LPS_TO_RAS, Grid
from leftatrium.imaging.limits import check_grid
from leftatrium.imaging.source import Source, phase_name
from leftatrium.imaging.volume import Volume

_MM_PER_UNIT_CODE = {1: 1000.0, 3: 0.001}
_SCANNER_COORDINATES = 1
_DAMAGE: Any = (
    ImageFileError,
    HeaderDataError,
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    isal_zlib.error,
)


def read_nifti(path: Path, phase: int | None) -> Source:
    try:
        return _read(path, phase)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged, cut short or not a NIfTI file.") from error


def _read(path: Path, phase: int | None) -> Source:
    image = nibabel.load(path, mmap=False)
    if not isinstance(image, nibabel.Nifti1Image):
        raise ImageFileError
    header, stored = image.header, image.dataobj
    if header.get_data_dtype().kind not in "iuf":
        raise InputError(f"{path} is a colour (RGB) or complex picture, not a grey-level scan.")
    if not header["sform_code"] and not header["qform_code"]:
        raise InputError(f"{path} does not say how the patient lies: it has no sform or qform.")
    sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    if sform is not None and qform is not None and np.linalg.det(sform) * np.linalg.det(qform) < 0:
        raise InputError(
            f"{path} contradicts itself: its sform mirrors its qform. Mend the header."
        )
    unit = _MM_PER_UNIT_CODE.get(int(header["xyzt_units"]) & 7, 1.0)
    shape = (*image.shape, 1, 1)[:3]
    grid = Grid.from_ijk(shape[::-1], np.diag([unit] * 3 + [1]) @ LPS_TO_RAS @ image.affine)
    check_grid(grid, str(path))
    count = math.prod(image.shape[3:])
    index = phase_index(count, phase, str(path))
    # One phase alone, and unscaled: nibabel would scale to float64.
    offset = stored.offset + index * math.prod(shape) * stored.dtype.itemsize
    voxels = np.empty(shape[::-1], stored.dtype)
    # isal unpacks three times as fast as zlib, and lets another thread run meanwhile.
    with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        file.seek(offset)
        for plane in voxels:
            if file.readinto(plane.view(np.uint8).reshape(-1)) < plane.nbytes:
                raise EOFError
        # gzip checks its checksum only at the end of the file.
        while file.read(1 << 24):
            pass
    voxels = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    if (stored.slope, stored.inter) != (1, 0):
        voxels = voxels.astype(np.float32)
        voxels *= stored.slope
        voxels += stored.inter
    return Source(Volume(voxels, grid), f"one series, {phase_name(count, phase)}")


def read_description(path: Path) -> str:
    return str(nibabel.load(path).header["descrip"].item().decode("latin-1"))


def write_nifti(volume: Volume, path: Path, description: str) -> None:
    ijk_to_ras = LPS_TO_RAS @ volume.grid.ijk_to_lps
    image = nibabel.Nifti1Image(volume.voxels.T, ijk_to_ras, dtype=volume.voxels.dtype)
    image.set_sform(ijk_to_ras, _SCANNER_COORDINATES)
    # A qform cannot hold shear.
    image.set_qform(ijk_to_ras, 0 if volume.grid.is_sheared else _SCANNER_COORDINATES)
    image.header.set_xyzt_units("mm")
    image.header["descrip"] = description
    with path.open("wb") as file:
        if path.suffix == ".gz":
            # No name and no time in the header, so that the same volume gives the same file.
            with igzip.IGzipFile("", "wb", 1, file, mtime=0) as packed:
                image.to_stream(packed)
        else:
            image.to_stream(file)
