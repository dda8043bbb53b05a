"""The section with the result: its state, the volume view, and the way to Segment Editor."""

from __future__ import annotations

from collections.abc import Callable

import qt
import slicer

from leftatrium.errors import InputError
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.result import Result, overlay_uncertainty
from leftatrium.slicer_app.volume_view import VolumeView, export_volumes

_DOUBT_SHOWN = "ShowUncertainty"


class ResultSection:
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._logic, self._changed = logic, changed
        self.view = VolumeView()
        self._box, form = widgets.section(layout, "Result and volumes")
        self.choices = qt.QComboBox()
        self.choices.toolTip = "This volume's results. Edited ones are kept when you apply again."
        self.choices.connect("currentIndexChanged(int)", self._on_chosen)
        self.summary = widgets.label()
        self.warning = widgets.label(alert=True)
        self.table = widgets.table_view(
            "Mask volumes, and their change from the untouched prediction."
        )
        self.edit = widgets.button(
            "Edit in Segment Editor", "Correct the result by hand.", self._edit
        )
        self.export = widgets.button(
            "Export CSV…", "Save the volumes for a spreadsheet.", self._export
        )
        for widget in (self.choices, self.summary, self.warning, self.table):
            form.addRow(widget)
        tip = "Colour the slices where the network is in doubt. Look there first."
        self.doubt = widgets.button("Show uncertainty", tip, self._toggle_doubt)
        self.doubt.checkable = True
        form.addRow(widgets.row(self.edit, self.doubt, self.export))

    def refresh(self) -> None:
        results = self._logic.results()
        result = results[-1] if results else None
        names = {each.node.GetID(): each.node.GetName() for each in results}
        widgets.set_choices(
            self.choices, dict(sorted(names.items())), result.node.GetID() if result else ""
        )
        self.choices.visible = len(results) > 1
        self.edit.enabled = self.export.enabled = result is not None
        doubt = result and result.uncertainty_node
        self.doubt.enabled = doubt is not None
        self.doubt.checked = bool(self._logic.getParameterNode().GetParameter(_DOUBT_SHOWN))
        overlay_uncertainty(self._logic.structure, doubt if self.doubt.checked else None)
        widgets.say(self.summary, _summary(result) if result else "No result yet. Press Apply.")
        warnings = list(result.record.get("warnings", [])) if result else []
        try:
            if result is None:
                self.view.clear()
            else:
                self.view.update(result)
        except InputError as error:
            self.view.clear()
            warnings.insert(0, str(error))
        if result is not None and (changed := self._changed_input(result)):
            warnings.insert(
                0, f"Stale: {changed} changed after this result was computed. Apply again."
            )
        widgets.say(self.warning, "\n".join(warnings))
        widgets.show_table(self.table, self.view.table)

    def _changed_input(self, result: Result) -> str | None:
        try:
            return self._logic.stale_input(result)
        except InputError:
            return "the volume or the model"

    def _on_chosen(self, index: int) -> None:
        node = slicer.mrmlScene.GetNodeByID(self.choices.itemData(index))
        self._logic.choose(Result(node, self._logic.structure))
        self._changed()

    def _toggle_doubt(self) -> None:
        self._logic.getParameterNode().SetParameter(_DOUBT_SHOWN, "1" if self.doubt.checked else "")
        self._changed()

    def _edit(self) -> None:
        result = self._logic.result
        if result is None:
            return
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(result.node)
        editor.setSourceVolumeNode(result.volume)
        editor.setCurrentSegmentID(result.structure.main.segment_id)

    def _export(self) -> None:
        path = qt.QFileDialog.getSaveFileName(
            self._box, "Export volumes", "volumes.csv", "CSV (*.csv)"
        )
        if path and (result := self._logic.result):
            export_volumes(result, path)


def _summary(result: Result) -> str:
    record = result.record
    frame = f" for frame {record['frame']}" if record["frame"] else ""
    state = "Edited since." if result.edited else "Not edited."
    return (
        f"Computed{frame} on the {record['device']} in {record['seconds']:.1f} s, with "
        f"confidence {record['confidence']:.2f}. {state}"
    )
