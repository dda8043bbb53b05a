"""The section for a sequence: every phase, the volume over the cycle, and the phase to size on."""

from __future__ import annotations

from collections.abc import Callable

import qt

from leftatrium.measure.cycle import Cycle
from leftatrium.slicer_app.dependencies import missing_packages
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.nodes import Node
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.charts import draw_cycle
from leftatrium.slicer_app.panels.run import RunSection
from leftatrium.slicer_app.sequences import frame_of, frames_of, show_frame

# On the volume: the phase that the user has picked.
_PICKED = "LeftAtrium.Phase"


class CycleSection:
    def __init__(
        self,
        layout: widgets.Widget,
        logic: SegmentationLogic,
        changed: Callable[[], None],
        run: RunSection,
    ) -> None:
        self._logic, self._changed, self._run = logic, changed, run
        self.cycle: Cycle | None = None
        self._turning: Node | None = None
        self._usual = "Largest ostium" if logic.structure.key == "laa" else "Phase on show"
        self.box, form = widgets.section(layout, "Phases")
        self.run_all = widgets.button("Segment every phase", "With the same settings.", self._start)
        self.phase = qt.QComboBox()
        self.phase.toolTip = "The phase to show, measure and report."
        self.phase.connect("currentIndexChanged(int)", self._on_picked)
        self.summary = widgets.label()
        self.plot = qt.QLabel()
        self.plot.alignment = qt.Qt.AlignCenter
        form.addRow(self.run_all)
        form.addRow("Measure on:", self.phase)
        form.addRow(self.summary)
        form.addRow(self.plot)
        self.timer = widgets.timer(1, self.refresh, once=True)

    def refresh(self) -> None:
        logic, volume = self._logic, self._logic.volume
        frames = frames_of(volume) if volume else []
        self.box.visible = len(frames) > 1
        self.run_all.enabled = not logic.busy
        self.cycle = None
        if volume is not None and len(frames) > 1 and not logic.busy and not missing_packages():
            picked = volume.GetAttribute(_PICKED) or ""
            choices = {"": self._usual} | {frame: f"Phase {frame}" for frame in frames}
            widgets.set_choices(self.phase, choices, picked if picked in frames else "")
            self.cycle = logic.measuring.cycle(widgets.LONGEST_WAIT_S)
            if self.cycle is None:
                self.timer.start()
            else:
                self._turn(volume, self.phase.currentData or self.cycle.largest_ostium_phase)
        self.plot.visible = self.cycle is not None and any(self.cycle.volumes_ml.values())
        widgets.say(self.summary, str(self.cycle or ""))
        if self.cycle is not None and any(self.cycle.volumes_ml.values()):
            self.plot.setPixmap(draw_cycle(self.cycle.volumes_ml, frame_of(volume)))

    def _turn(self, volume: Node, frame: str | None) -> None:
        """Once after a run or a pick, so that the user can still play the sequence."""
        turning, self._turning = self._turning, None
        if turning is volume and frame is not None:
            show_frame(volume, frame)
            self._logic.show_current()
            self._logic.getParameterNode().Modified()

    def _start(self) -> None:
        self._run.start(every_phase=True)
        self._turning = self._logic.volume

    def _on_picked(self, index: int) -> None:
        self._turning = volume = self._logic.volume
        if volume is not None:
            volume.SetAttribute(_PICKED, self.phase.itemData(index))
            self._changed()
