"""DICOM SEG. It copies the patient's identity from the source series, as the standard demands."""

from __future__ import annotations

import warnings
from pathlib import Path

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from leftatrium import __version__
from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.masks import solid
from leftatrium.imaging.source import Source
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import onto_lattice

IDENTIFIES_PATIENT = "A DICOM SEG file carries the patient's name and ID from the source series."
_TYPES = {
    "la": Code("82471001", "SCT", "Left atrium"),
    "laa": Code("33626005", "SCT", "Left auricular appendage"),
}
# The standard lets these be empty, and anonymisers drop them altogether.
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "SliceThickness"),
)


def write_dicom_seg(
    mask: Volume, source: Source, structure: str, path: Path, *, automatic: bool
) -> None:
    if not source.dicom_files:
        raise InputError("DICOM SEG refers to the scan's own images, so the scan must be DICOM.")
    part, grid = solid(mask), source.scan.grid
    if part is not None:
        part = onto_lattice(part, grid).placed_on(grid)
    if part is None or not part.voxels.any():
        raise InputError("The mask is empty, or lies outside the series.")
    # The warnings quote the values of tags.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            segmentation = _segmentation(part.voxels, source, structure, automatic)
        except (AttributeError, ValueError, TypeError, KeyError) as error:
            raise InputError("The series lacks tags that DICOM SEG must refer to.") from error
        with written_whole(path) as draft:
            segmentation.save_as(draft)


def _segmentation(
    voxels: np.ndarray, source: Source, structure: str, automatic: bool
) -> highdicom.seg.Segmentation:
    headers = [
        pydicom.dcmread(file, stop_before_pixels=True) for file in dict.fromkeys(source.dicom_files)
    ]
    for header in headers:
        for keyword in _MAY_BE_EMPTY:
            header.setdefault(keyword, None)
    if len(headers) < len(voxels):
        # One file of many frames, in its own order and perhaps with other phases.
        frames = np.zeros((int(headers[0].NumberOfFrames), *voxels.shape[1:]), bool)
        frames[list(source.dicom_frames)] = voxels
        voxels = frames
    description = highdicom.seg.SegmentDescription(
        segment_number=1,
        segment_label=_TYPES[structure].meaning,
        segmented_property_category=Code("123037004", "SCT", "Anatomical Structure"),
        segmented_property_type=_TYPES[structure],
        algorithm_type="AUTOMATIC" if automatic else "SEMIAUTOMATIC",
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            "leftatrium", Code("123110", "DCM", "Artificial Intelligence"), __version__
        ),
    )
    return highdicom.seg.Segmentation(
        source_images=headers,
        pixel_array=voxels,
        segmentation_type="BINARY",
        segment_descriptions=[description],
        series_instance_uid=highdicom.UID(),
        series_number=900,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="SlicerLeftAtrium",
        manufacturer_model_name="leftatrium",
        software_versions=__version__,
        device_serial_number="0",
        series_description=f"{_TYPES[structure].meaning} (research use)",
    )
