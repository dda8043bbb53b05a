"""The section with the measurements, and the planes that the user can adjust."""

from __future__ import annotations

from collections.abc import Callable

import qt
import slicer
import vtk
from slicer.util import VTKObservationMixin

from leftatrium.errors import InputError
from leftatrium.report.figures import NOT_REVIEWED, notes_on, withheld_lines
from leftatrium.slicer_app import planes
from leftatrium.slicer_app.dependencies import require_dependencies
from leftatrium.slicer_app.figure_view import FigureView
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.nodes import Node
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.run import ensure_installed
from leftatrium.slicer_app.result import Result

_SHOWN = "ShowMeasurements"
_PLANE_EVENTS = (vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLMarkupsNode.PointModifiedEvent)


class MeasurementSection(VTKObservationMixin):
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        VTKObservationMixin.__init__(self)
        self._logic, self._changed = logic, changed
        self.view = FigureView()
        self._has_planes = logic.structure.key == "laa"
        self._watched: dict[str, Node] = {}
        self._updating = False
        box, form = widgets.section(layout, "Measurements")
        self.show = widgets.button("Measure", "Measure the mask, and follow edits.", self._toggle)
        tip = "Say that you have checked the mask and the planes. Any change takes it back."
        self.confirm = widgets.button("Confirm", tip, self._confirm)
        self.show.checkable = self.confirm.checkable = True
        self.status, self.notes = widgets.label(), widgets.label()
        self.warning = widgets.label(alert=True)
        self.table = widgets.table_view("Figures that cannot be trusted are withheld.")
        form.addRow(widgets.row(self.show, self.confirm))
        if self._has_planes:
            self._add_plane_controls(box, form)
        else:
            self._add_surface_area(form)
        # As rows of the form, the wrapped text would lie over the table.
        column = qt.QVBoxLayout()
        for widget in (self.status, self.warning, self.table, self.notes):
            column.addWidget(widget)
        form.addRow(column)
        # Sooner than the whole panel's refresh, so that the figures keep up with a drag.
        self.timer = widgets.timer(1, self.refresh, once=True)

    def _add_plane_controls(self, box: widgets.Widget, form: widgets.Widget) -> None:
        self.plane = qt.QComboBox(box)
        self.plane.toolTip = "The plane that has handles to drag."
        widgets.set_choices(self.plane, planes.TITLES, "ostium")
        self.plane.connect("currentIndexChanged(int)", lambda _index: self.refresh())
        self.align = widgets.button(
            "Turn slices to it",
            "Lay the red slice in the plane.",
            lambda: planes.turn_slices_to(self._watched[self.plane.currentData]),
        )
        self.reset = widgets.button("Reset planes", "Go back to the automatic ones.", self._reset)
        form.addRow(widgets.row(self.plane, self.align, self.reset))

    def _add_surface_area(self, form: widgets.Widget) -> None:
        self.area = qt.QDoubleSpinBox()
        self.area.maximum, self.area.singleStep, self.area.suffix = 4.0, 0.1, " m²"
        self.area.specialValueText, self.area.keyboardTracking = "not given", False
        self.area.toolTip = "Gives the body's volume per square metre."
        self.area.connect("valueChanged(double)", self._set_area)
        form.addRow("Body surface area:", self.area)

    def refresh(self) -> None:
        if self._updating or slicer.mrmlScene.IsBatchProcessing():
            return
        self._updating, result = True, self._logic.result
        self.timer.stop()
        try:
            self.show.enabled = result is not None
            self.show.checked = bool(self._logic.getParameterNode().GetParameter(_SHOWN))
            self._show(result if self.show.checked else None)
        finally:
            self._updating = False

    def stop(self) -> None:
        self.timer.stop()
        self.removeObservers()
        self.view.clear()

    def _show(self, result: Result | None) -> None:
        figures, warnings, status = None, [], ""
        try:
            if result is not None:
                require_dependencies()
                figures = self._logic.measuring.figures(result, widgets.LONGEST_WAIT_S)
            if result is not None and figures is None:
                self.timer.start()
                status = "Measuring…"
        except InputError as error:
            warnings = [str(error)]
        review = NOT_REVIEWED
        if result is not None and figures is not None:
            self.view.update(result, figures, self.plane.currentData if self._has_planes else "")
            review = self._logic.measuring.review(result)
            status = f"{'Planes and sizes' if self._has_planes else 'Figures'}: {review}."
            warnings = [*figures.warnings, *withheld_lines(figures.withheld)]
        else:
            self.view.clear()
        widgets.say(self.status, status)
        widgets.say(self.warning, "\n".join(warnings))
        widgets.say(self.notes, " ".join(notes_on(figures)) if figures else "")
        widgets.show_table(self.table, self.view.table)
        self.confirm.enabled, self.confirm.checked = figures is not None, review != NOT_REVIEWED
        if self._has_planes:
            self._watch(planes.PlaneNodes(result.volume, result.frame).nodes if result else {})
        else:
            self.area.enabled = result is not None
            area = (result.record.get("surface_area_m2") if result else None) or 0.0
            with widgets.silenced(self.area):
                if self.area.value != area:
                    self.area.value = area

    def _watch(self, nodes: dict[str, Node]) -> None:
        planes.show_planes(nodes, self.plane.currentData)
        self.align.enabled, self.reset.enabled = self.plane.currentData in nodes, bool(nodes)
        if nodes != self._watched:
            self.removeObservers()
            for node in nodes.values():
                for event in _PLANE_EVENTS:
                    self.addObserver(node, event, self._on_plane_moved)
            self._watched = nodes

    def _on_plane_moved(self, _caller: Node, _event: str) -> None:
        if not self._updating and not self.timer.active:
            self.timer.start()

    def _toggle(self) -> None:
        shown = self.show.checked and ensure_installed()
        self._logic.getParameterNode().SetParameter(_SHOWN, "1" if shown else "")
        self._changed()

    def _confirm(self) -> None:
        if result := self._logic.result:
            self._logic.measuring.confirm(result, self.confirm.checked)
        self._changed()

    def _reset(self) -> None:
        if result := self._logic.result:
            planes.PlaneNodes(result.volume, result.frame).reset()
        self._changed()

    def _set_area(self, area_m2: float) -> None:
        if result := self._logic.result:
            result.note(surface_area_m2=area_m2 or None)
        self._changed()
