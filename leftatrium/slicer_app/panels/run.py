"""Apply, its progress, and Cancel."""

from __future__ import annotations

import functools
from collections.abc import Callable

import qt
import slicer

from leftatrium.errors import InputError
from leftatrium.imaging.masks import trim
from leftatrium.slicer_app import dependencies
from leftatrium.slicer_app.geometry import flip_frame
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.nodes import Node
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.result import Result

_POLL_MS = 5


def ensure_installed() -> bool:
    """Ask, then install what is missing. False if the user declines."""
    missing = dependencies.missing_packages()
    if not missing:
        return True
    size = "up to 3 GB with GPU support" if "torch" in missing else "about 20 MB"
    question = (
        f"This module needs {', '.join(missing)}. Download and install now ({size})? "
        "This happens once, and the packages that come with Slicer stay as they are."
    )
    if not slicer.util.confirmOkCancelDisplay(question):
        return False
    with slicer.util.WaitCursor():
        dependencies.install(missing)
    return True


class RunSection:
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._logic, self._changed = logic, changed
        self._problem_volume: Node | None = None
        self._is_first_run = True
        tip = (
            f"Segment the {logic.structure.noun}. A result that you have edited is never replaced."
        )
        self.apply = widgets.button("Apply", tip, self.start)
        self.apply.minimumHeight = 34
        self.progress = qt.QProgressBar()
        self.cancel_button = widgets.button("Cancel", "Stop the run.", self._on_cancel)
        self.problem = widgets.label(alert=True)
        layout.addWidget(self.apply)
        layout.addLayout(widgets.row(self.progress, self.cancel_button))
        layout.addWidget(self.problem)
        self._timer = widgets.timer(_POLL_MS, self._poll)

    @property
    def working(self) -> bool:
        return bool(self._timer.active)

    def start(self, every_phase: bool = False) -> None:
        self.begin(functools.partial(self._logic.start, every_phase))

    def begin(self, job: Callable[[], None]) -> None:
        self._report("")
        try:
            if ensure_installed():
                self._is_first_run = self._logic.result is None
                job()
                self._timer.start()
        except InputError as error:
            self._report(str(error))
        self._changed()

    def cancel(self) -> None:
        self._timer.stop()
        self._logic.cancel()

    def refresh(self) -> None:
        logic = self._logic
        self.apply.enabled = logic.volume is not None and not logic.busy
        self.progress.visible = self.cancel_button.visible = logic.busy
        if logic.volume is not self._problem_volume:
            self._report("")
        self._show_progress()

    def _report(self, problem: str) -> None:
        self._problem_volume = self._logic.volume
        widgets.say(self.problem, problem)

    def _show_progress(self) -> None:
        widgets.show_progress(self.progress, self._logic.progress)

    def _on_cancel(self) -> None:
        self.cancel()
        self._changed()

    def _poll(self) -> None:
        try:
            result = self._logic.poll()
            # A repeated run leaves the views where the user has put them.
            if result is not None and result == self._logic.result and self._is_first_run:
                _look_at(result)
        except InputError as error:
            self._report(str(error))
        finally:
            self._show_progress()
            if not self._logic.busy:
                self._timer.stop()
                self._changed()


def _look_at(result: Result) -> None:
    centre = [0.0] * 3
    mask = trim(result.mask()) or result.mask()
    result.node.TransformPointToWorld(flip_frame(mask.grid.centre_lps_mm).tolist(), centre)
    for camera in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        shift = [new - old for new, old in zip(centre, camera.GetFocalPoint(), strict=True)]
        camera.SetPosition(
            [old + step for old, step in zip(camera.GetPosition(), shift, strict=True)]
        )
        camera.SetFocalPoint(centre)
        camera.ResetClippingRange()
    slicer.modules.markups.logic().JumpSlicesToLocation(*centre, False)
