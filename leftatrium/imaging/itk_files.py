"""NRRD and MetaImage, through SimpleITK."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from leftatrium.errors import InputError
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.limits import check_grid
from leftatrium.imaging.quiet import native_errors_hidden
from leftatrium.imaging.volume import Volume

_DESCRIPTION = "LeftAtriumStamp"
_FORMATS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}


@dataclass(frozen=True)
class Stack:
    """The volumes of one file: the phases of a scan, or the layers of a segmentation."""

    volumes: list[Volume]
    fields: dict[str, str]


@native_errors_hidden()
def read_stack(path: Path) -> Stack:
    reader = _reader(path)
    try:
        reader.ReadImageInformation()
        grid = _grid_of(reader, path)
        check_grid(grid, str(path))
        voxels = sitk.GetArrayFromImage(reader.Execute())
    except RuntimeError as error:
        raise InputError(f"{path} is damaged, cut short or not a {path.suffix} file.") from error
    fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    components = reader.GetNumberOfComponents()
    is_colour = components in (3, 4) and voxels.dtype == np.uint8 and "Segment0_ID" not in fields
    if is_colour or voxels.dtype.kind == "c":
        raise InputError(f"{path} is a colour (RGB) or complex picture, not a grey-level scan.")
    if components > 1:
        voxels = np.moveaxis(voxels, -1, 0)
    return Stack([Volume(part, grid) for part in voxels.reshape(-1, *grid.shape)], fields)


@native_errors_hidden()
def read_description(path: Path) -> str:
    reader = _reader(path)
    reader.ReadImageInformation()
    return str(reader.GetMetaData(_DESCRIPTION)) if reader.HasMetaDataKey(_DESCRIPTION) else ""


def _reader(path: Path) -> sitk.ImageFileReader:
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_FORMATS[path.suffix.lower()])
    reader.SetFileName(str(path))
    return reader


def _grid_of(reader: sitk.ImageFileReader, path: Path) -> Grid:
    dimension = reader.GetDimension()
    if dimension < 3:
        raise InputError(f"{path} is a single slice, not a 3D scan.")
    axes = np.reshape(reader.GetDirection(), (dimension, dimension)) * reader.GetSpacing()
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3, :3], ijk_to_lps[:3, 3] = axes[:3, :3], reader.GetOrigin()[:3]
    return Grid.from_ijk(reader.GetSize()[2::-1], ijk_to_lps)


def write_itk(volume: Volume, path: Path, description: str) -> None:
    ijk_to_lps, spacing = volume.grid.ijk_to_lps, volume.grid.spacing_mm[::-1]
    image = sitk.GetImageFromArray(volume.voxels)
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(ijk_to_lps[:3, 3].tolist())
    image.SetDirection((ijk_to_lps[:3, :3] / spacing).ravel().tolist())
    if description:
        image.SetMetaData(_DESCRIPTION, description)
    try:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
        # ITK does not report a disk that fills while it writes.
        sitk.ReadImage(str(path))
    except RuntimeError as error:
        raise OSError("the disk is full or cannot be written to") from error
