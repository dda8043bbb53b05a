"""The logic that both modules share. It opens no dialog, so scripts can use it as it is."""

from __future__ import annotations

import dataclasses
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from leftatrium.appendage.box import crop_near, fiducial_box
from leftatrium.errors import InputError
from leftatrium.imaging.masks import trim
from leftatrium.imaging.segmentation import Segmentation
from leftatrium.imaging.volume import Volume
from leftatrium.models.card import model_folder, read_card, weights_checksum
from leftatrium.review.training_set import TrainingSet, case_name
from leftatrium.slicer_app import fiducials
from leftatrium.slicer_app.dependencies import require_dependencies
from leftatrium.slicer_app.geometry import add_volume, frame_of, frame_to_world, volume_of
from leftatrium.slicer_app.inputs import describe_position, describe_volume, first_change
from leftatrium.slicer_app.nodes import Node, claim, claimed, in_scene, owner
from leftatrium.slicer_app.result import Result
from leftatrium.slicer_app.settings import Settings
from leftatrium.slicer_app.structures import APPENDAGE, ATRIUM, Structure
from leftatrium.worker.client import Worker

if TYPE_CHECKING:
    from leftatrium.phantoms.scans import Phantom

_VOLUME_REFERENCE = "Volume"


@dataclass(frozen=True)
class _Job:
    volume: Node
    frame: str
    inputs: dict[str, Any]
    started: float


class SegmentationLogic(ScriptedLoadableModuleLogic):
    structure: ClassVar[Structure]

    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        self.worker = Worker()
        self._job: _Job | None = None
        self._poses: dict[str, tuple[str | None, np.ndarray]] = {}

    @property
    def volume(self) -> Node | None:
        return self.getParameterNode().GetNodeReference(_VOLUME_REFERENCE)

    @property
    def settings(self) -> Settings:
        return Settings.read(self.getParameterNode())

    @property
    def busy(self) -> bool:
        return self.worker.busy

    def select(self, volume: Node | None) -> None:
        self.getParameterNode().SetNodeReferenceID(_VOLUME_REFERENCE, volume and volume.GetID())
        self.show_current()

    def configure(self, **changes: Any) -> None:
        """Change some of the `Settings`."""
        changes = {
            key: str(value) if isinstance(value, Path) else value for key, value in changes.items()
        }
        dataclasses.replace(self.settings, **changes).write(self.getParameterNode())

    def results(self) -> list[Result]:
        """Of the chosen volume and its current frame, with the one on show last."""
        if self.volume is None:
            return []
        frame = frame_of(self.volume)
        return [
            each
            for each in Result.all_of(self.structure, self.volume)
            if each.record.get("frame") == frame
        ]

    @property
    def result(self) -> Result | None:
        return next(reversed(self.results()), None)

    def choose(self, result: Result) -> None:
        claim(result.node, self.structure.key, result.volume)
        self.show_current()

    def show_current(self) -> None:
        """Show what belongs to the chosen volume, and hide what belongs to the others."""
        current = self.result
        for result in Result.all_of(self.structure):
            # What has lost its volume is left as the user has it.
            if result.volume is not None:
                result.node.SetDisplayVisibility(result == current)

    def follow_transform(self) -> None:
        """If the volume was put under another transform, take its results and fiducials along."""
        volume = self.volume
        if volume is None or volume.GetImageData() is None:
            return
        transform, corners = volume.GetTransformNodeID(), volume_of(volume).grid.corners_lps_mm
        old_transform, old_corners = self._poses.get(volume.GetID(), (transform, corners))
        self._poses[volume.GetID()] = transform, corners
        # Hardening moves the volume itself, and its results stay where they are.
        if transform != old_transform and np.allclose(corners, old_corners):
            for node in claimed(volume=volume):
                if node.GetTransformNodeID() == old_transform:
                    node.SetAndObserveTransformNodeID(transform)

    def stale_input(self, result: Result) -> str | None:
        """The name of an input that has changed since the result was computed."""
        return first_change(result.record["inputs"], self._inputs(result.volume))

    def segment(self, volume: Node) -> Node:
        """Segment a volume and wait for it. Returns the segmentation node."""
        self.select(volume)
        self.start()
        while (result := self.poll()) is None:
            time.sleep(0.005)
        return result.node

    def start(self) -> None:
        """Start on the chosen volume. Call `poll` until it returns the result."""
        volume, started = self.volume, time.perf_counter()
        if volume is None:
            raise InputError("Choose a volume first.")
        require_dependencies()
        frame_to_world(volume)
        self.follow_transform()
        inputs = self._inputs(volume)
        self.worker.submit(
            self._needed_part(volume_of(volume), inputs),
            structure=self.structure.key,
            device=self.settings.device,
            model=str(model_folder(self.structure.key, self.settings.model).absolute()),
            **inputs,
        )
        self._job = _Job(volume, frame_of(volume), inputs, started)

    def poll(self) -> Result | None:
        job = self._job
        if job is None or not self.busy:
            return None
        if not in_scene(job.volume):
            self.cancel()
            raise InputError("The volume was removed, so the segmentation was cancelled.")
        outcome = self.worker.poll()
        return None if outcome is None else self._store(job, outcome)

    def cancel(self) -> None:
        if self.busy:
            self.worker.stop()
        self._job = None

    def forget_scene(self) -> None:
        self.cancel()
        self._poses.clear()

    def close(self) -> None:
        """End the worker process. The next run starts another."""
        self.worker.stop()

    def load_example(self) -> Phantom:
        """Add a simulated scan to the scene and choose it. Returns it, with its true labels."""
        phantom = self._example()
        self.select(add_volume(phantom.image, f"Simulated {self.structure.modality.split()[-1]}"))
        return phantom

    def save_training_case(self, folder: str | Path, result: Result | None = None) -> str:
        """Write the scan and the mask as it is now into a data set. Returns the case's name."""
        from leftatrium.measure.comparison import onto_lattice

        result = result or self.result
        if result is None:
            raise InputError("There is no result to save yet.")
        scan = volume_of(result.volume)
        name, mask = case_name(scan), result.mask()
        to_volume = np.linalg.solve(frame_to_world(result.volume), frame_to_world(result.node))
        part = onto_lattice(Volume(mask.voxels, mask.grid.moved(to_volume)), scan.grid)
        TrainingSet(Path(folder), self.structure.key).save(name, scan, part.placed_on(scan.grid))
        return name

    def _store(self, job: _Job, outcome: Segmentation) -> Result:
        self._job = None
        earlier = [
            each
            for each in Result.all_of(self.structure, job.volume)
            if each.record.get("frame") == job.frame
        ]
        if first_change(job.inputs, job.inputs | describe_position(job.volume)):
            raise InputError("The volume was moved or resampled during the run. Apply again.")
        # Only an untouched prediction is ever replaced.
        spare = [each for each in earlier if not each.edited and not each.accepted]
        result = spare[-1] if spare else Result.add(self.structure, job.volume)
        labels = Volume(outcome.labels, outcome.grid.crop(outcome.window))
        result.note(frame=job.frame, inputs=job.inputs)
        result.fill(trim(labels) or labels, volume_of(job.volume))
        seconds = time.perf_counter() - job.started
        result.note(device=outcome.device_name, warnings=outcome.warnings, seconds=seconds)
        self.choose(result)
        return result

    def _inputs(self, volume: Node) -> dict[str, Any]:
        folder = model_folder(self.structure.key, self.settings.model)
        read_card(self.structure.key, folder)
        return describe_volume(volume) | {"weights": weights_checksum(folder)}

    def _needed_part(self, scan: Volume, _inputs: dict[str, Any]) -> Volume:
        return scan

    def _example(self) -> Phantom:
        raise NotImplementedError


class AtriumLogic(SegmentationLogic):
    structure = ATRIUM

    def _example(self) -> Phantom:
        from leftatrium.phantoms.scans import example_mri

        return example_mri()


class AppendageLogic(SegmentationLogic):
    structure = APPENDAGE

    @property
    def fiducials(self) -> Node | None:
        return self.volume and fiducials.fiducials_of(self.volume)

    def segment(self, volume: Node, markups: Node | None = None) -> Node:
        """Segment a volume with a point list, or with the fiducials that it already has."""
        if markups is not None:
            fiducials.use_fiducials(volume, markups)
        return super().segment(volume)

    def show_current(self) -> None:
        super().show_current()
        current = self.fiducials
        for markups in claimed(fiducials.KIND):
            if owner(markups) is not None:
                markups.SetDisplayVisibility(markups is current)

    def load_example(self) -> Phantom:
        phantom = super().load_example()
        fiducials.set_points(self.volume, phantom.fiducials_lps_mm)
        return phantom

    def _inputs(self, volume: Node) -> dict[str, Any]:
        settings = self.settings
        points = fiducials.placed_points(fiducials.fiducials_of(volume), volume)
        crf = dataclasses.asdict(settings.crf_settings()) if settings.use_crf else None
        return super()._inputs(volume) | {"fiducials_lps_mm": points.tolist(), "crf": crf}

    def _needed_part(self, scan: Volume, inputs: dict[str, Any]) -> Volume:
        return crop_near(scan, fiducial_box(inputs["fiducials_lps_mm"], scan.grid))

    def _example(self) -> Phantom:
        from leftatrium.phantoms.scans import example_ct

        return example_ct()
