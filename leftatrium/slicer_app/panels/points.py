"""The section that guides the user through the four fiducials."""

from __future__ import annotations

from collections.abc import Callable

import slicer

from leftatrium.imaging.fiducials import FIDUCIAL_NAMES
from leftatrium.slicer_app import fiducials
from leftatrium.slicer_app.logic import AppendageLogic
from leftatrium.slicer_app.nodes import Node
from leftatrium.slicer_app.panels import widgets

_INSTRUCTIONS = dict(
    zip(
        FIDUCIAL_NAMES,
        (
            "Scroll to the first axial slice that shows the appendage, and click on it.",
            "Scroll to the slice where it is widest, and click one corner of a box round it.",
            "On that same slice, click the opposite corner.",
            "Scroll to the last axial slice that shows the appendage, and click on it.",
        ),
        strict=True,
    )
)


class PointsSection:
    def __init__(
        self,
        layout: widgets.Widget,
        logic: AppendageLogic,
        changed: Callable[[], None],
        begin: Callable[[Callable[[], None]], None],
    ) -> None:
        self.logic, self._changed = logic, changed
        self.outline = fiducials.BoxOutline()
        self._placing_in: Node | None = None
        _, form = widgets.section(layout, "Fiducials")
        self.guide = widgets.label("Choose a volume first.")
        self.place = widgets.button(
            "Place points", "Click the four points in the axial view.", self._toggle_placing
        )
        self.place.checkable = True
        tip = "Place the four points automatically. You can then move them."
        self.find = widgets.button("Find appendage", tip, lambda: begin(logic.start_locating))
        self.restart = widgets.button(
            "Start over", "Remove the points, and place them again.", self._restart
        )
        tip = "The volume's point list. Choose another to use points that you have loaded."
        self.selector = widgets.node_selector("vtkMRMLMarkupsFiducialNode", tip, "None yet")
        self.selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_chosen)
        form.addRow(self.guide)
        form.addRow(widgets.row(self.find, self.place, self.restart))
        form.addRow("Point list:", self.selector)

    def stop_placing(self) -> None:
        fiducials.stop_placing(self._placing_in)

    def refresh(self) -> None:
        volume, markups = self.logic.volume, self.logic.fiducials
        count = len(fiducials.placed_points(markups, volume))
        if markups is not None:
            fiducials.name_new_points(markups)
        name = fiducials.next_name(markups)
        # Clicks on one volume must never land in another's list.
        if name is None or markups is not self._placing_in:
            self.stop_placing()
        if volume is None:
            text = "Choose a volume first."
        elif not count and not fiducials.is_placing(markups):
            text = "Press Apply to find and segment the appendage, or place four points round it."
        elif name is not None:
            text = f"Point {count + 1} of 4, “{name}”. {_INSTRUCTIONS[name]}"
        elif count > len(FIDUCIAL_NAMES):
            text = f"There are {count} points, and only four are needed. Delete the others."
        else:
            text = "All four points are placed. Drag any of them to adjust the box."
        widgets.say(self.guide, text)
        self.place.checked = fiducials.is_placing(markups)
        self.place.enabled = volume is not None and name is not None
        self.find.enabled = volume is not None and not self.logic.busy
        self.restart.enabled = count > 0
        self.selector.enabled = volume is not None
        with widgets.silenced(self.selector):
            self.selector.setCurrentNode(markups)
        self.outline.update(volume)

    def _toggle_placing(self) -> None:
        if fiducials.is_placing(self.logic.fiducials):
            fiducials.stop_placing(self.logic.fiducials)
        else:
            self._start_placing()
        self._changed()

    def _start_placing(self) -> None:
        self._placing_in = fiducials.ensure_fiducials(self.logic.volume)
        self.logic.show_current()
        fiducials.start_placing(self._placing_in)

    def _restart(self) -> None:
        fiducials.ensure_fiducials(self.logic.volume).RemoveAllControlPoints()
        self._start_placing()
        self._changed()

    def _on_chosen(self, markups: Node | None) -> None:
        volume = self.logic.volume
        if volume is None or slicer.mrmlScene.IsBatchProcessing():
            return
        if markups is not None:
            fiducials.use_fiducials(volume, markups)
            self.logic.show_current()
        self._changed()
