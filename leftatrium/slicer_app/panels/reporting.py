"""The section that writes the report and the mesh."""

from __future__ import annotations

from pathlib import Path

import qt
import slicer

from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.background import WritingStatus
from leftatrium.slicer_app.panels.run import ensure_installed

_MESH_FORMATS = "STL (*.stl);;PLY (*.ply);;VTP (*.vtp);;CARTO (*.vtk);;openCARP (*.pts)"


class ReportSection:
    def __init__(self, layout: widgets.Widget, logic: SegmentationLogic) -> None:
        self._logic = logic
        self.writing = WritingStatus(self.refresh)
        self._box, form = widgets.section(layout, "Report and export")
        self.case = qt.QLineEdit()
        self.case.placeholderText = "names nobody if left empty"
        self.case.toolTip = "The label that the report shows."
        self.case.connect("textChanged(QString)", self._set_case)
        self.patient = qt.QCheckBox("Show patient details")
        self.patient.toolTip = "Name, ID and date of birth, from DICOM. For the next report only."
        self.report = widgets.button("Write report…", "One HTML page to print.", self._report)
        self.mesh = widgets.button("Export mesh…", "A smooth, watertight surface.", self._export)
        form.addRow("Case label:", widgets.row(self.case, self.patient))
        form.addRow(widgets.row(self.report, self.mesh))
        form.addRow(self.writing.label)

    def refresh(self) -> None:
        result = self._logic.result
        self.case.enabled = self.mesh.enabled = result is not None
        self.report.enabled = result is not None and not self.writing.busy
        label = result.record.get("case", "") if result else ""
        if self.case.text != label:
            with widgets.silenced(self.case):
                self.case.text = label

    def _set_case(self, label: str) -> None:
        if result := self._logic.result:
            result.note(case=label)

    def _report(self) -> None:
        path = qt.QFileDialog.getSaveFileName(self._box, "Report", "report.html", "HTML (*.html)")
        if path and ensure_installed() and (result := self._logic.result):
            with slicer.util.WaitCursor():
                work = self._logic.measuring.start_report(result, Path(path), self.patient.checked)
            self.patient.checked = False
            self.writing.follow(work, "Writing the report…", lambda _: f"Wrote {path}")

    def _export(self) -> None:
        path = qt.QFileDialog.getSaveFileName(self._box, "Export mesh", "mesh.stl", _MESH_FORMATS)
        if path:
            with slicer.util.WaitCursor():
                self._logic.export_mesh(path)
            widgets.say(self.writing.label, f"Wrote {path}")
