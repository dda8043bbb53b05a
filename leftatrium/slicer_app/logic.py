"""The logic that both modules share. It opens no dialog, so scripts can use it as it is."""

from __future__ import annotations

import dataclasses
import functools
import time
from concurrent.futures import Future, ThreadPoolExecutor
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
from leftatrium.slicer_app.geometry import add_volume, frame_to_world, volume_of
from leftatrium.slicer_app.inputs import describe_position, describe_volume, first_change
from leftatrium.slicer_app.nodes import Node, claim, claimed, in_scene, owner
from leftatrium.slicer_app.result import Result
from leftatrium.slicer_app.sequences import frame_of, frames_of, scan_at
from leftatrium.slicer_app.settings import Settings
from leftatrium.slicer_app.structures import APPENDAGE, ATRIUM, Structure
from leftatrium.worker.client import Worker
from leftatrium.worker.protocol import unpacked

if TYPE_CHECKING:
    from leftatrium.measure.structures import Figures
    from leftatrium.phantoms.scans import Phantom
    from leftatrium.slicer_app.measuring import Measuring

_VOLUME_REFERENCE = "Volume"
# A task of the worker, and the frame that it is for.
_Step = tuple[str, str]


@dataclass(frozen=True)
class _Job:
    task: str
    volume: Node
    frame: str
    inputs: dict[str, Any]
    started: float
    later: list[_Step]


class SegmentationLogic(ScriptedLoadableModuleLogic):
    structure: ClassVar[Structure]

    def __init__(self) -> None:
        ScriptedLoadableModuleLogic.__init__(self)
        self.worker = Worker()
        self._saver = ThreadPoolExecutor(1)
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

    @property
    def progress(self) -> tuple[float, str]:
        done, step = self.worker.progress
        return done, f"Phase {self._job.frame}: {step}" if self._job and self._job.frame else step

    @functools.cached_property
    def measuring(self) -> Measuring:
        # Imported here, to keep it out of Slicer's start-up.
        from leftatrium.slicer_app.measuring import Measuring

        return Measuring(self)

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
        return [each for each in Result.all_of(self.structure, self.volume) if each.frame == frame]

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
        before, now = result.record["inputs"], self._inputs(result.volume, result.frame)
        # An update that ships new weights must not void what users have checked and stored.
        if before["weights"] != now["weights"] and before["weights"] in self._replaced_weights():
            now |= {name: before.get(name) for name in ("weights", "crf")}
        return first_change(before, now)

    def segment(self, volume: Node) -> Node:
        """Segment a volume and wait for it. Returns the segmentation node."""
        self.select(volume)
        self.start()
        self.wait()
        return self._current().node

    def wait(self) -> None:
        while self.busy:
            self.poll()
            time.sleep(0.002)

    def start(self, every_phase: bool = False) -> None:
        """Start on the chosen volume. Call `poll` until the logic is no longer `busy`."""
        volume = self._ready_volume()
        frames = (every_phase and frames_of(volume)) or [frame_of(volume)]
        self._begin(volume, self._first_steps(volume) + [("segment", each) for each in frames])

    def poll(self) -> Result | None:
        """A result, if one has just been finished."""
        job = self._job
        if job is None or not self.busy:
            return None
        if not in_scene(job.volume):
            self.cancel()
            raise InputError("The volume was removed, so the segmentation was cancelled.")
        try:
            outcome = self.worker.poll()
        except InputError as error:
            raise InputError(f"Phase {job.frame}: {error}" if job.frame else error) from error
        if outcome is None:
            return None
        result = None
        if job.task == "locate":
            fiducials.set_points(job.volume, outcome["fiducials_lps_mm"])
            self.show_current()
        else:
            result = self._store(job, unpacked(outcome))
        if job.later:
            self._begin(job.volume, job.later)
        return result

    def cancel(self) -> None:
        if self.busy:
            self.worker.stop()
        self._job = None

    def forget_scene(self) -> None:
        self.cancel()
        self._poses.clear()
        self.measuring.forget()

    def model_options(self) -> dict[str, Any]:
        folder = model_folder(self.structure.key, self.settings.model).absolute()
        return {
            "structure": self.structure.key,
            "device": self.settings.device,
            "model": str(folder),
        }

    def measure(self) -> Figures | None:
        """The figures of the result on show, with any planes that the user has adjusted."""
        return self.measuring.figures(self._current())

    def write_report(self, path: str | Path, patient_details: bool = False) -> None:
        self.measuring.start_report(self._current(), Path(path), patient_details).result()

    def export_mesh(self, path: str | Path) -> None:
        from leftatrium.measure.mesh import Mesh
        from leftatrium.report.mesh_files import write_mesh

        write_mesh(Mesh.of(self._current().mask_on_scan()), path)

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
        return self.start_saving_case(folder, result).result()

    def start_saving_case(self, folder: str | Path, result: Result | None = None) -> Future[str]:
        from leftatrium.measure.comparison import onto_lattice

        result = result or self._current()
        cases, shown = TrainingSet(Path(folder), self.structure.key), volume_of(result.scan)
        # A copy, since the scene goes on changing.
        scan, mask = shown.with_voxels(shown.voxels.copy()), result.mask_on_scan()

        def save() -> str:
            name = case_name(scan)
            cases.save(name, scan, onto_lattice(mask, scan.grid).placed_on(scan.grid))
            return name

        return self._saver.submit(save)

    def _current(self) -> Result:
        if self.result is None:
            raise InputError("There is no result yet. Press Apply.")
        return self.result

    def _ready_volume(self) -> Node:
        if self.volume is None:
            raise InputError("Choose a volume first.")
        require_dependencies()
        frame_to_world(self.volume)
        self.follow_transform()
        return self.volume

    def _begin(self, volume: Node, steps: list[_Step]) -> None:
        (task, frame), *later = steps
        started, node = time.perf_counter(), scan_at(volume, frame)
        scan, inputs = volume_of(node), self._inputs(volume, frame)
        part = self._needed_part(scan, inputs) if task == "segment" else scan
        self.worker.submit(task, part, **self.model_options(), **inputs)
        self._job = _Job(task, volume, frame, inputs, started, later)

    def _store(self, job: _Job, outcome: Segmentation) -> Result:
        scan = scan_at(job.volume, job.frame)
        if first_change(job.inputs, job.inputs | describe_position(scan)):
            raise InputError("The volume was moved or resampled during the run. Apply again.")
        # Only an untouched prediction is ever replaced.
        spare = [
            each
            for each in Result.all_of(self.structure, job.volume)
            if each.frame == job.frame and not each.edited and not each.accepted
        ]
        result = spare[-1] if spare else Result.add(self.structure, job.volume)
        labels, doubt = (
            outcome.cropped,
            outcome.uncertainty,
        )
        result.note(frame=job.frame, inputs=job.inputs, confidence=outcome.confidence)
        result.fill(trim(labels) or labels, volume_of(scan))
        result.set_uncertainty(doubt.with_voxels((doubt.voxels * 100).astype(np.uint8)))
        seconds = time.perf_counter() - job.started
        result.note(device=outcome.device_name, warnings=outcome.warnings, seconds=seconds)
        self.choose(result)
        return result

    def _first_steps(self, _volume: Node) -> list[_Step]:
        return []

    def _inputs(self, volume: Node, frame: str) -> dict[str, Any]:
        folder = model_folder(self.structure.key, self.settings.model)
        read_card(self.structure.key, folder)
        return describe_volume(scan_at(volume, frame)) | {"weights": weights_checksum(folder)}

    def _replaced_weights(self) -> list[int]:
        key = self.structure.key
        return list(read_card(key, model_folder(key, self.settings.model)).get("replaces", ()))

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
        """Segment a volume with a point list, with the fiducials that it has, or with none."""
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

    def start_locating(self) -> None:
        """Place the four fiducials. Call `poll` or `wait` until that is done."""
        volume = self._ready_volume()
        self._begin(volume, [("locate", frame_of(volume))])

    def _first_steps(self, volume: Node) -> list[_Step]:
        has_points = len(fiducials.placed_points(self.fiducials, volume))
        return [] if has_points else [("locate", frame_of(volume))]

    def _inputs(self, volume: Node, frame: str) -> dict[str, Any]:
        settings = self.settings
        points = fiducials.placed_points(fiducials.fiducials_of(volume), volume)
        crf = dataclasses.asdict(settings.crf_settings()) if settings.use_crf else None
        return super()._inputs(volume, frame) | {"fiducials_lps_mm": points.tolist(), "crf": crf}

    def _needed_part(self, scan: Volume, inputs: dict[str, Any]) -> Volume:
        return crop_near(scan, fiducial_box(inputs["fiducials_lps_mm"], scan.grid))

    def _example(self) -> Phantom:
        from leftatrium.phantoms.scans import example_ct

        return example_ct()
