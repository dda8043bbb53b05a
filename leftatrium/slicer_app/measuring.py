"""A result's figures and its report. The slow parts run beside the interface."""

from __future__ import annotations

import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import slicer

from leftatrium.errors import InputError
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import trim
from leftatrium.imaging.stamp import scan_checksum
from leftatrium.measure.appendage import figures_of
from leftatrium.measure.appendage_shape import AppendageShape
from leftatrium.measure.atrium import measure_atrium
from leftatrium.measure.cycle import Cycle
from leftatrium.measure.devices import read_devices
from leftatrium.measure.planes import Plane
from leftatrium.measure.structures import Figures, Masks
from leftatrium.report.cases import EDITED, PREDICTED, About
from leftatrium.report.figures import NOT_REVIEWED
from leftatrium.slicer_app.geometry import frame_to_world, volume_of
from leftatrium.slicer_app.nodes import Node, in_scene
from leftatrium.slicer_app.planes import PlaneNodes
from leftatrium.slicer_app.result import Result
from leftatrium.slicer_app.sequences import frames_of

if TYPE_CHECKING:
    from leftatrium.slicer_app.logic import SegmentationLogic

CONFIRMED = "confirmed by the user"
_PATIENT_ATTRIBUTES = {"Patient": "PatientName", "ID": "PatientID", "Born": "PatientBirthDate"}


class Measuring:
    """`wait_s` is how long a call may wait. If the work is not done by then, it gives None."""

    def __init__(self, logic: SegmentationLogic) -> None:
        self._logic = logic
        self._thread = ThreadPoolExecutor(1)
        self._work: dict[tuple[Node, bool], tuple[object, Future[Any]]] = {}
        # By frame, since a refresh asks for every phase and a drag changes one.
        self._figures: dict[str, tuple[object, Figures]] = {}

    def figures(self, result: Result, wait_s: float | None = None) -> Figures | None:
        scan = volume_of(result.scan)
        if result.structure.key == "la":
            area = result.record.get("surface_area_m2")

            def atrium(masks: Masks) -> Figures:
                return measure_atrium(masks.main, scan=scan, surface_area_m2=area)

            return self._computed(result, atrium, area, wait_s)

        def shape_of(masks: Masks, ostium: Plane | None = None) -> AppendageShape:
            return AppendageShape.of(
                masks.main, atrium=masks.atrium, vein=masks.vein, scan=scan, ostium=ostium
            )

        adjusted = PlaneNodes(result.volume, result.frame).adjusted()
        shape = self._computed(result, shape_of, None, wait_s)
        if shape is not None and shape.interior is None and "ostium" in adjusted:
            from_plane = functools.partial(shape_of, ostium=adjusted["ostium"])
            shape = self._computed(result, from_plane, _numbers(adjusted), wait_s, again=True)
        if shape is None:
            return None
        sizes = read_devices(self._logic.settings.devices)
        planes = {name: [*at.centre_lps_mm, *at.normal_lps] for name, at in adjusted.items()}
        inputs = shape, sizes, planes
        if result.frame not in self._figures or self._figures[result.frame][0] != inputs:
            self._figures[result.frame] = inputs, figures_of(shape, sizes, adjusted)
        return self._figures[result.frame][1]

    def cycle(self, wait_s: float | None = None) -> Cycle | None:
        """Over all frames of the chosen sequence."""
        phases: dict[str, Figures | None] = dict.fromkeys(frames_of(self._logic.volume))
        results = Result.all_of(self._logic.structure, self._logic.volume)
        for frame, result in {each.frame: each for each in results}.items():
            try:
                if frame in phases and not self._logic.stale_input(result):
                    phases[frame] = self.figures(result, wait_s)
                    if phases[frame] is None:
                        return None
            except InputError:
                continue
        return Cycle(phases)

    def review(self, result: Result) -> str:
        """A confirmation holds until the masks, a plane or the table of sizes change."""
        return CONFIRMED if result.record.get("confirmed") == self._state(result) else NOT_REVIEWED

    def confirm(self, result: Result, confirmed: bool = True) -> None:
        result.note(confirmed=self._state(result) if confirmed else None)

    def start_report(self, result: Result, path: Path, patient_details: bool) -> Future[None]:
        if changed := self._logic.stale_input(result):
            raise InputError(
                f"A stale result cannot be reported: {changed} changed after it was computed. "
                "Apply again."
            )
        figures, scan, record = self.figures(result), volume_of(result.scan), result.record
        assert figures is not None
        frames, warnings = frames_of(result.volume), list(record["warnings"])
        phase = f"phase {result.frame}, one of {len(frames)}" if frames else "one phase"
        if frames and (cycle := self.cycle()):
            phase += f". {cycle}"
        series = _dicom_attribute(result.volume, "SeriesNumber", 0)
        about = About(
            record.get("case") or f"scan {scan_checksum(scan)}",
            f"{f'series {series}' if series else 'one series'}, {phase}",
            EDITED if result.edited else PREDICTED,
            record["confidence"],
            warnings,
            self.review(result),
            record["inputs"]["weights"],
            _patient_of(result.volume) if patient_details else {},
        )
        masks = masks_of(result)

        def write() -> None:
            from leftatrium.report.page import write_report

            write_report(path, scan, masks.as_labels(), figures, about)

        return self._thread.submit(write)

    def forget(self) -> None:
        for _, future in self._work.values():
            future.cancel()
        self._work.clear()
        self._figures.clear()

    def _computed(
        self,
        result: Result,
        work: Callable[[Masks], Any],
        settings: object,
        wait_s: float | None,
        again: bool = False,
    ) -> Any:
        self._work = {slot: entry for slot, entry in self._work.items() if in_scene(slot[0])}
        frames = [frame_to_world(node).tolist() for node in (result.node, result.volume)]
        inputs, slot = (result.version(), frames, settings), (result.node, again)
        known, future = self._work.get(slot, (None, Future()))
        if known != inputs:
            future.cancel()
            future = self._thread.submit(work, masks_of(result))
            self._work[slot] = inputs, future
        # Inside Slicer a thread runs only while the interface waits.
        return future.result() if wait([future], wait_s).done else None

    def _state(self, result: Result) -> list[Any]:
        adjusted = PlaneNodes(result.volume, result.frame).adjusted()
        return [result.signature(), _numbers(adjusted), self._logic.settings.devices]


def masks_of(result: Result) -> Masks:
    """In the volume's own frame."""
    found = {part.label: result.mask_on_scan(part.segment_id) for part in result.structure.parts}
    atrium, vein = (found.get(label) for label in (Label.ATRIUM, Label.VEIN))
    return Masks(found[1], atrium and trim(atrium), vein and trim(vein))


def _numbers(planes: dict[str, Plane]) -> dict[str, list[float]]:
    # The odd offset keeps round positions away from where saving could tip the rounding.
    return {
        name: np.floor(np.r_[plane.centre_lps_mm * 10, plane.normal_lps * 200] + 0.4321).tolist()
        for name, plane in planes.items()
    }


def _dicom_attribute(volume: Node, name: str, levels_up: int) -> str:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(volume)
    for _ in range(levels_up):
        item = item and tree.GetItemParent(item)
    return str(tree.GetItemAttribute(item, f"DICOM.{name}")) if item else ""


def _patient_of(volume: Node) -> dict[str, str]:
    details = {key: _dicom_attribute(volume, name, 2) for key, name in _PATIENT_ATTRIBUTES.items()}
    if not any(details.values()):
        raise InputError("Only a volume from the DICOM module has patient details.")
    return details
