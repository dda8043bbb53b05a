"""DICOM folders. pydicom reads the headers; SimpleITK decodes the pixels, compressed or not."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.misc import is_dicom

from leftatrium.errors import InputError
from leftatrium.files import files_in
from leftatrium.imaging.choice import phase_index
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.limits import check_grid
from leftatrium.imaging.quiet import native_errors_hidden
from leftatrium.imaging.source import Source, phase_name
from leftatrium.imaging.volume import Volume

# A shorter series is a scout or a bolus tracker.
_FEWEST_SLICES = 10
_SAME_POSITION_MM = 0.01
_PATIENT_TAGS = {
    "Patient": "PatientName",
    "ID": "PatientID",
    "Born": "PatientBirthDate",
    "Scanned": "StudyDate",
}
_PHASE_TAGS = (
    "NominalPercentageOfCardiacPhase",
    "TemporalPositionIndex",
    "TemporalPositionIdentifier",
    "NominalCardiacTriggerDelayTime",
    "TriggerTime",
    "EchoNumbers",
    "AcquisitionNumber",
    "InstanceNumber",
)


@dataclass(frozen=True, eq=False)
class _Frame:
    path: Path
    # Within its file.
    index: int
    position: np.ndarray
    # Columns: the step from one column to the next, and from one row to the next.
    steps: np.ndarray
    shape: tuple[int, int]
    series: tuple[Any, ...]
    timing: tuple[float, ...]
    # Turns what the decoder gives, which is scaled as the file's first frame, into true values.
    correction: tuple[float, float]

    @property
    def normal(self) -> np.ndarray:
        normal = np.cross(*self.steps.T)
        return normal / np.linalg.norm(normal)


def read_dicom(
    path: Path, series: int | None, phase: int | None, note: Callable[[str], None]
) -> Source:
    """One series and phase from a folder and its sub-folders, or from a multi-frame file."""
    # pydicom's warnings quote the values of tags, which may name the patient.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        frames = _choose_series(_find_series(path, note), series, path, note)
        stack = _choose_phase(frames, phase, path)
        grid = _grid_of(stack, path)
        check_grid(grid, str(path))
        scan = Volume(_decode(stack, grid), grid)
    number, modality, *_ = stack[0].series
    description = f"{modality} series {number}, {phase_name(len(frames) // len(stack), phase)}"
    return Source(
        scan, description, *zip(*((each.path, each.index) for each in stack), strict=True)
    )


def patient_of(source: Source) -> dict[str, str]:
    if not source.dicom_files:
        raise InputError("Only a DICOM scan has patient details. Use --case to label the report.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        header = pydicom.dcmread(source.dicom_files[0], stop_before_pixels=True)
        return {name: str(header.get(tag) or "") for name, tag in _PATIENT_TAGS.items()}


def _find_series(path: Path, note: Callable[[str], None]) -> list[list[_Frame]]:
    groups: dict[tuple[Any, ...], dict[Any, _Frame]] = defaultdict(dict)
    for file in files_in(path):
        if not is_dicom(file):
            continue
        try:
            header = pydicom.dcmread(file, stop_before_pixels=True)
            for frame in _frames_of(header, file):
                # The same image exported twice counts once.
                identity = header.get("SOPInstanceUID", file), *frame.position, *frame.timing
                groups[frame.series][identity, frame.index] = frame
        # A cut header fails in many ways. If that leaves a gap, the gap is named later.
        except Exception:
            note(f"{file} is damaged, and was left out.")
    if not groups:
        raise InputError(f"{path} holds no grey-level DICOM images with a position in the patient.")
    return [list(groups[key].values()) for key in sorted(groups)]


def _frames_of(header: pydicom.Dataset, path: Path) -> Iterator[_Frame]:
    if "Rows" not in header or header.get("SamplesPerPixel", 1) != 1:
        return
    if header.get("Modality") in ("SEG", "RTDOSE"):
        return
    shared = header.get("SharedFunctionalGroupsSequence", [])
    first_scaling = None
    for index, own in enumerate(header.get("PerFrameFunctionalGroupsSequence") or [[]]):
        groups = [group for holder in (own, *shared) for group in holder if group.VR == "SQ"]
        sources = [*(item for group in groups for item in group.value[:1]), header]

        def tag(name: str, default: Any = None, sources: list[Any] = sources) -> Any:
            found = (source.get(name) for source in sources)
            return next((value for value in found if value not in (None, "")), default)

        geometry = tag("ImagePositionPatient"), tag("ImageOrientationPatient"), tag("PixelSpacing")
        if None in geometry:
            return
        position, orientation, spacing = (np.array(part, dtype=float) for part in geometry)
        steps = orientation.reshape(2, 3).T * spacing[::-1]
        slope, intercept = float(tag("RescaleSlope", 1)), float(tag("RescaleIntercept", 0))
        first_scaling = first_scaling or (slope, intercept)
        gain = slope / first_scaling[0]
        shape = int(header.Rows), int(header.Columns)
        name = int(tag("SeriesNumber", 0)), str(tag("Modality", "")), str(tag("SeriesInstanceUID"))
        # A series may hold its own scout, in another plane.
        plane = int(np.abs(np.cross(*steps.T)).argmax())
        timing = tuple(float(np.ravel(tag(name, 0))[0]) for name in _PHASE_TAGS)
        correction = gain, intercept - gain * first_scaling[1]
        yield _Frame(path, index, position, steps, shape, (*name, shape, plane), timing, correction)


def _choose_series(
    found: list[list[_Frame]], series: int | None, path: Path, note: Callable[[str], None]
) -> list[_Frame]:
    def describe(number: int) -> str:
        frames = found[number - 1]
        series_number, modality, _, (rows, columns), plane = frames[0].series
        return (
            f"{number}: {modality} series number {series_number}, {len(frames)} "
            f"{('sagittal', 'coronal', 'axial')[plane]} images of {columns} x {rows}"
        )

    numbers = range(1, len(found) + 1)
    full = [number for number in numbers if len(_by_position(found[number - 1])) >= _FEWEST_SLICES]
    if series is None and len(found) > 1 and len(full) == 1:
        series = full[0]
        note(f"Using {describe(series)}. The other series are too short to be the scan.")
    if series is None and len(found) == 1:
        series = 1
    if series is None or series not in numbers:
        listing = "".join(f"\n  {describe(number)}" for number in numbers)
        raise InputError(f"{path} holds {len(found)} series. Choose one with --series:{listing}")
    return found[series - 1]


def _by_position(frames: list[_Frame]) -> list[list[_Frame]]:
    heights = np.array([frame.position for frame in frames]) @ frames[0].normal
    order = np.argsort(heights)
    places = np.split(order, np.flatnonzero(np.diff(heights[order]) > _SAME_POSITION_MM) + 1)
    return [[frames[index] for index in place] for place in places]


def _choose_phase(frames: list[_Frame], phase: int | None, path: Path) -> list[_Frame]:
    places = [sorted(place, key=lambda frame: frame.timing) for place in _by_position(frames)]
    count = max(map(len, places))
    for place in places:
        where = f"at {place[0].position @ place[0].normal:.1f} mm"
        if len(place) < count:
            raise InputError(
                f"{path} has {count} images at some positions but {len(place)} {where}. "
                "Slices are missing, or two scans are mixed."
            )
        if len({(frame.timing, frame.index) for frame in place}) < count:
            raise InputError(
                f"{path} has {count} images {where}, and no tag tells their phases apart."
            )
    index = phase_index(count, phase, str(path))
    return [place[index] for place in places]


def _grid_of(stack: list[_Frame], path: Path) -> Grid:
    if len(stack) == 1:
        raise InputError(f"{path} is a single slice, not a 3D scan. Give the folder of its series.")
    positions = np.array([frame.position for frame in stack])
    heights = positions @ stack[0].normal
    gaps = np.diff(heights)
    usual = float(np.percentile(gaps, 50, method="lower"))
    if gaps.max() > 1.5 * usual:
        at = int(gaps.argmax())
        raise InputError(
            f"{path} has a gap between the slices at {heights[at]:.1f} and {heights[at + 1]:.1f} "
            f"mm, where slices are {usual:.2f} mm apart: about {gaps[at] / usual - 1:.0f} missing."
        )
    # Under gantry tilt this step is not square to the slices, and the grid is sheared.
    step = (positions[-1] - positions[0]) / (len(stack) - 1)
    stray = np.abs(positions - np.linspace(positions[0], positions[-1], len(stack))).max()
    turned = max(np.abs(frame.steps - stack[0].steps).max() for frame in stack)
    if stray > 0.15 * usual or turned > 1e-3:
        raise InputError(f"The slices of {path} are unevenly spaced or not parallel.")
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:3] = np.column_stack([stack[0].steps, step, positions[0]])
    return Grid.from_ijk((len(stack), *stack[0].shape), ijk_to_lps)


@native_errors_hidden()
def _decode(stack: list[_Frame], grid: Grid) -> np.ndarray:
    voxels = np.empty(grid.shape, np.int16)
    decoded, pixels = None, voxels
    for number, frame in enumerate(stack):
        if frame.path != decoded:
            decoded, pixels = frame.path, _pixels_of(frame.path)
        gain, shift = frame.correction
        values = pixels[frame.index]
        if (gain, shift) != (1, 0):
            values = values * gain + shift
        if voxels.dtype == np.int16 and not np.array_equal(values.astype(np.int16), values):
            voxels = voxels.astype(np.float32)
        voxels[number] = values
    return voxels


def _pixels_of(path: Path) -> np.ndarray:
    try:
        # The decoder fills a file that was cut short with zeros, so its length is checked first.
        element = pydicom.dcmread(path).get_item("PixelData")
        if element is None or len(element.value) < getattr(element, "length", 0) < 0xFFFFFFFF:
            raise EOFError
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
    except (RuntimeError, EOFError) as error:
        raise InputError(f"{path} is damaged or cut short.") from error
