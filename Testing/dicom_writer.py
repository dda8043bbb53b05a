"""Writes DICOM as scanners do, with pydicom and from the standard's definitions."""

import numpy as np
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import (
    CTImageStorage,
    EnhancedCTImageStorage,
    ExplicitVRLittleEndian,
    RLELossless,
    generate_uid,
)

PATIENT_NAME, PATIENT_ID = "Quixley^Zebulon", "ZQ90817263"
STUDY_UID, FRAME_UID = generate_uid(), generate_uid()


def _numbers(values):
    return [f"{value:.7f}" for value in values]


def _header(volume, sop_class, series_uid, number):
    header = Dataset()
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    header.SOPClassUID, header.SOPInstanceUID = sop_class, generate_uid()
    header.PatientName, header.PatientID = PATIENT_NAME, PATIENT_ID
    header.StudyInstanceUID, header.FrameOfReferenceUID = STUDY_UID, FRAME_UID
    header.SeriesDescription = f"Heart of {PATIENT_NAME}"
    header.Modality, header.SeriesInstanceUID, header.SeriesNumber = "CT", series_uid, number
    header.Rows, header.Columns = volume.grid.shape[1:]
    header.SamplesPerPixel, header.PhotometricInterpretation = 1, "MONOCHROME2"
    header.BitsAllocated, header.BitsStored, header.HighBit, header.PixelRepresentation = (
        16,
        16,
        15,
        0,
    )
    return header


def _geometry(volume, index):
    matrix = volume.grid.ijk_to_lps
    spacing = np.linalg.norm(matrix[:3, :2], axis=0)
    return {
        "ImagePositionPatient": _numbers(matrix[:3, 3] + index * matrix[:3, 2]),
        "ImageOrientationPatient": _numbers((matrix[:3, :2] / spacing).T.ravel()),
        "PixelSpacing": _numbers(spacing[::-1]),
    }


def write_series(volume, folder, *, uid=None, number=1, noise_mm=0.0, compress=False, **tags):
    """Shuffled names without extensions, in sub-folders, with reversed instance numbers."""
    rng, uid, paths = np.random.default_rng(0), uid or generate_uid(), []
    for index, plane in enumerate(volume.voxels):
        header = _header(volume, CTImageStorage, uid, number)
        header.update(_geometry(volume, index) | tags)
        header.ImagePositionPatient = _numbers(
            header.ImagePositionPatient + rng.normal(0, noise_mm, 3)
        )
        header.InstanceNumber = len(volume.voxels) - index
        header.RescaleSlope, header.RescaleIntercept = 1, -1024
        header.PixelData = (plane + 1024).astype("<u2").tobytes()
        if compress:
            header.compress(RLELossless)
        paths.append(folder / f"part{index % 3}" / header.SOPInstanceUID[-12:].replace(".", ""))
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        header.save_as(paths[-1], enforce_file_format=True)
    (folder / "notes.txt").write_text("a stray file")
    return paths


def _item(**tags):
    item = Dataset()
    item.update(tags)
    return [item]


def write_multi_frame(volume, path):
    """One enhanced file, with its frames out of order and each scaled in its own way."""
    header = _header(volume, EnhancedCTImageStorage, generate_uid(), 1)
    order = np.random.default_rng(0).permutation(len(volume.voxels)).tolist()
    shared = _geometry(volume, 0)
    header.NumberOfFrames = len(order)
    header.SharedFunctionalGroupsSequence = _item(
        PlaneOrientationSequence=_item(ImageOrientationPatient=shared["ImageOrientationPatient"]),
        PixelMeasuresSequence=_item(PixelSpacing=shared["PixelSpacing"]),
    )
    header.PerFrameFunctionalGroupsSequence = [
        _item(
            PlanePositionSequence=_item(
                ImagePositionPatient=_geometry(volume, index)["ImagePositionPatient"]
            ),
            PixelValueTransformationSequence=_item(
                RescaleSlope=1, RescaleIntercept=-1024 - index, RescaleType="HU"
            ),
        )[0]
        for index in order
    ]
    header.PixelData = (
        np.stack([volume.voxels[index] + 1024 + index for index in order]).astype("<u2").tobytes()
    )
    header.save_as(path, enforce_file_format=True)
