"""An annotator's walk through a folder of scans, with every edit saved as it goes."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from leftatrium.errors import InputError
from leftatrium.files import require_readable, written_whole
from leftatrium.imaging.dataset import fiducials_for, images_folder, scans_in
from leftatrium.imaging.fiducial_files import read_fiducials
from leftatrium.imaging.reading import read_scan
from leftatrium.imaging.writing import write_volume
from leftatrium.review.records import (
    ACCEPTED,
    CORRECTED,
    REJECTED,
    UNREVIEWED,
    Record,
    Records,
    source_key,
)
from leftatrium.review.training_set import TrainingSet, case_name
from leftatrium.slicer_app import fiducials
from leftatrium.slicer_app.geometry import add_volume, volume_of
from leftatrium.slicer_app.logic import AppendageLogic, SegmentationLogic
from leftatrium.slicer_app.nodes import Node, claimed, in_scene, remove_node
from leftatrium.slicer_app.result import Result


@dataclass
class _OpenCase:
    name: str
    volume: Node
    record: Record
    rejected: bool
    # What is on disk of each result, by its node.
    drafts: dict[Node, dict[str, Any]]

    def reviewed_node(self) -> Node | None:
        """The latest that was corrected or accepted: a new prediction never displaces those."""
        reviewed = [node for node, draft in self.drafts.items() if draft["state"] != UNREVIEWED]
        return reviewed[-1] if reviewed else None


class Walk:
    """Corrected and accepted cases go into the data set. Drafts and states go beside them."""

    def __init__(self, logic: SegmentationLogic, scan_folder: Path, data_set: Path) -> None:
        require_readable(scan_folder)
        if not scan_folder.is_dir():
            raise InputError(f"{scan_folder} is not a folder.")
        folder = images_folder(scan_folder)
        if folder.resolve().is_relative_to(data_set.resolve()):
            raise InputError(
                "The scans lie inside the data-set folder. Choose another one for the data set."
            )
        found = scans_in(folder).items()
        self.scans = [
            (name, path)
            for name, path in found
            if not data_set.resolve().is_relative_to(path.resolve())
        ]
        if not self.scans:
            raise InputError(f"{scan_folder} holds no scan files or DICOM folders.")
        self._logic = logic
        self._training_set = TrainingSet(data_set, logic.structure.key)
        self._records = Records(data_set)
        self._keys = [source_key(path) for _, path in self.scans]
        self._states = self._records.states()
        self._case: _OpenCase | None = None
        seen = [key for key in self._states if key in self._keys]
        self.position = self._keys.index(seen[-1]) if seen else 0

    @property
    def volume(self) -> Node | None:
        """The open case's volume, or None if it could not be read or was deleted."""
        return self._case.volume if self._case and in_scene(self._case.volume) else None

    @property
    def states(self) -> list[str]:
        return [self._states.get(key, UNREVIEWED) for key in self._keys]

    def go(self, position: int) -> None:
        """Save the open case, and only then open another."""
        self.save()
        self._close_case()
        self.position = position
        self._open_case(*self.scans[position])

    def judge(self, verdict: str) -> None:
        """Accept the result on show, reject the case, or take either back with UNREVIEWED."""
        if self._case is None or self.volume is None:
            raise InputError("No case is open.")
        results = self._results()
        if verdict == ACCEPTED and not results:
            raise InputError("There is no result to accept yet.")
        for result in results:
            accepted = verdict == ACCEPTED and result == results[-1]
            result.note(accepted=result.signature() if accepted else None)
        self._case.rejected = verdict == REJECTED
        self.save()

    def save(self) -> None:
        """Save the drafts, and bring the data set up to date with them."""
        self.save_drafts()
        case = self._case
        if case is None or self.volume is None:
            return
        node = None if case.rejected else case.reviewed_node()
        exported = "" if node is None else case.drafts[node]["segmentation"]
        if exported and not (
            exported == case.record.exported and self._training_set.holds(case.name)
        ):
            self._export(case, node)
        # A case that was saved by hand, outside a walk, stays unless it is rejected.
        elif not exported and (case.rejected or case.record.exported):
            self._training_set.remove(case.name)
        self._write(case, dataclasses.replace(case.record, exported=exported))

    def save_drafts(self) -> None:
        """Quick enough to follow every edit: it writes only what has changed."""
        case = self._case
        if case is None or self.volume is None:
            return
        folder = self._records.folder(case.name)
        present = {result.node: self._save_result(result, folder) for result in self._results()}
        # Deleting a node from the scene does not lose an annotator's work.
        deleted = {
            node: draft
            for node, draft in case.drafts.items()
            if node not in present and draft["state"] != UNREVIEWED
        }
        case.drafts = deleted | present
        node = case.reviewed_node()
        state = (
            REJECTED
            if case.rejected
            else UNREVIEWED
            if node is None
            else case.drafts[node]["state"]
        )
        points = fiducials.placed_points(fiducials.fiducials_of(case.volume), case.volume).tolist()
        drafts = list(case.drafts.values())
        self._write(
            case, Record(self._keys[self.position], state, points, drafts, case.record.exported)
        )

    def _export(self, case: _OpenCase, node: Node) -> None:
        if in_scene(node):
            self._logic.save_training_case(
                self._training_set.folder, Result(node, self._logic.structure)
            )
            return
        result = self._restore_result(
            case.volume, case.drafts[node], self._records.folder(case.name)
        )
        try:
            self._logic.save_training_case(self._training_set.folder, result)
        finally:
            result.remove()

    def _write(self, case: _OpenCase, record: Record) -> None:
        if record != case.record:
            self._records.write(case.name, record)
            case.record = record
        self._states[record.source] = record.state

    def _results(self) -> list[Result]:
        return Result.all_of(self._logic.structure, self.volume) if self.volume else []

    def _save_result(self, result: Result, folder: Path) -> dict[str, Any]:
        record = result.record
        segmentation, prediction = f"{result.signature()}.seg.nrrd", f"{record['untouched']}.nrrd"
        if not (folder / segmentation).exists() and result.segment_names:
            with written_whole(folder / segmentation) as draft:
                storage = slicer.vtkMRMLSegmentationStorageNode()
                storage.SetFileName(str(draft))
                storage.SetCropToMinimumExtent(True)
                if not storage.WriteData(result.node) or not draft.exists():
                    raise OSError("the disk is full or cannot be written to")
        uncertainty = f"{record['untouched']}-uncertainty.nrrd"
        for name, node in [
            (prediction, result.prediction_node),
            (uncertainty, result.uncertainty_node),
        ]:
            if not (folder / name).exists() and node is not None:
                write_volume(volume_of(node), folder / name)
        state = ACCEPTED if result.accepted else CORRECTED if result.edited else UNREVIEWED
        return {
            "segmentation": segmentation,
            "prediction": prediction,
            "uncertainty": uncertainty,
            "state": state,
            "record": record,
        }

    def _open_case(self, name: str, path: Path) -> None:
        scan = read_scan(path)
        case = case_name(scan)
        record = self._records.read(case) or Record(source="")
        volume = add_volume(scan, name)
        try:
            for stored in record.results:
                self._restore_result(volume, stored, self._records.folder(case))
            placed = fiducials_for(path)
            if record.fiducials_lps_mm and isinstance(self._logic, AppendageLogic):
                fiducials.set_points(volume, np.array(record.fiducials_lps_mm))
            elif placed and isinstance(self._logic, AppendageLogic):
                fiducials.set_points(volume, read_fiducials(placed))
        except InputError:
            _remove_with_belongings(volume)
            raise
        self._case = _OpenCase(case, volume, record, record.state == REJECTED, drafts={})
        self._logic.select(volume)
        self.save_drafts()

    def _restore_result(self, volume: Node, stored: dict[str, Any], folder: Path) -> Result:
        path = folder / Path(stored["segmentation"]).name
        result = Result.add(self._logic.structure, volume)
        storage = slicer.vtkMRMLSegmentationStorageNode()
        storage.SetFileName(str(path))
        if path.exists() and not storage.ReadData(result.node):
            raise InputError(f"The saved draft {path} is damaged.")
        result.node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
        result.note(**stored["record"])
        if (prediction := folder / Path(stored["prediction"]).name).exists():
            result.set_prediction(read_scan(prediction))
        if (uncertainty := folder / Path(stored["uncertainty"]).name).exists():
            result.set_uncertainty(read_scan(uncertainty))
        result.show_surfaces()
        return result

    def _close_case(self) -> None:
        self._logic.cancel()
        if self.volume is not None:
            _remove_with_belongings(self.volume)
        self._case = None


def _remove_with_belongings(volume: Node) -> None:
    for node in (*claimed(volume=volume), volume):
        remove_node(node)
