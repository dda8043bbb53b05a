"""The section with the surface-distance view."""

from __future__ import annotations

from collections.abc import Callable

import qt
import slicer

from leftatrium.errors import InputError
from leftatrium.slicer_app.distance_view import DistanceView
from leftatrium.slicer_app.geometry import frame_to_world, segment_mask
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.nodes import Node, in_scene
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.charts import draw_histogram
from leftatrium.slicer_app.result import Result, mask_signature, segment_names

# Kept on the result, so that another scan is never compared with this one's reference.
_REFERENCE, _SEGMENT = "LeftAtrium.Reference", "LeftAtrium.ReferenceSegment"
_SHOWN = "ShowDistance"


class DistanceSection:
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._logic, self._changed = logic, changed
        self.view = DistanceView()
        self._computed_from: object = None
        self._box, form = widgets.section(layout, "Surface distance")
        tip = "Compare with the untouched prediction, or with a segment of any segmentation."
        self.selector = widgets.node_selector(
            "vtkMRMLSegmentationNode", tip, "Untouched prediction"
        )
        self.selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_reference_chosen)
        self.segments = qt.QComboBox()
        self.segments.toolTip = "The reference's segment."
        self.segments.connect("currentIndexChanged(int)", self._on_segment_chosen)
        self.show = widgets.button(
            "Show distances", "Colour the surface by its distance in mm.", self._toggle
        )
        self.show.checkable = True
        self.worst = widgets.button(
            "Jump to worst spot",
            "Move the slices to the largest distance.",
            self.view.jump_to_worst,
        )
        self.problem = widgets.label(alert=True)
        self.histogram = qt.QLabel()
        self.histogram.alignment = qt.Qt.AlignCenter
        self.table = widgets.table_view(
            "Overlap and distance between the result and the reference."
        )
        form.addRow("Reference:", widgets.row(self.selector, self.segments))
        form.addRow(widgets.row(self.show, self.worst))
        for widget in (self.problem, self.histogram, self.table):
            form.addRow(widget)

    @property
    def reference(self) -> Node | None:
        result = self._logic.result
        return result and result.node.GetNodeReference(_REFERENCE)

    def refresh(self) -> None:
        result, reference = self._logic.result, self.reference
        names = segment_names(reference) if reference else {}
        segment_id = _chosen_segment(result, names) if result else ""
        with widgets.silenced(self.selector):
            self.selector.setCurrentNode(reference)
        widgets.set_choices(self.segments, names, segment_id)
        self.segments.visible = reference is not None
        self.selector.enabled = self.show.enabled = result is not None
        self.show.checked = shown = bool(self._logic.getParameterNode().GetParameter(_SHOWN))
        problem = ""
        try:
            if result is not None and shown:
                self._compute(result, reference, segment_id)
            else:
                self.view.clear()
        except InputError as error:
            self.view.clear()
            problem = str(error)
        if self.view.comparison is not None and self.view.distances is None:
            problem = "One of the two segments is empty, so there are no distances."
        widgets.say(self.problem, problem)
        self.histogram.visible = self.view.distances is not None
        self.worst.enabled = self.view.distances is not None
        widgets.show_table(self.table, self.view.table)

    def _compute(self, result: Result, reference: Node | None, segment_id: str) -> None:
        """Only if a mask or its place has changed: a refresh follows every drag of a point."""
        other = reference or result.prediction_node
        inputs = (
            result,
            other,
            result.signature(),
            mask_signature(segment_mask(reference, segment_id))
            if reference
            else result.record["untouched"],
            [frame_to_world(node).tolist() for node in (result.node, other) if node],
        )
        if inputs != self._computed_from or not in_scene(self.view.table):
            self.view.update(result, reference, segment_id)
            self.histogram.setPixmap(draw_histogram(self.view.histogram(), self.view.range_mm))
            self._computed_from = inputs

    def _toggle(self) -> None:
        self._logic.getParameterNode().SetParameter(_SHOWN, "1" if self.show.checked else "")
        self._changed()

    def _on_reference_chosen(self, reference: Node | None) -> None:
        if not slicer.mrmlScene.IsBatchProcessing() and (result := self._logic.result):
            result.node.SetNodeReferenceID(_REFERENCE, reference and reference.GetID())
            self._changed()

    def _on_segment_chosen(self, index: int) -> None:
        if result := self._logic.result:
            result.node.SetAttribute(_SEGMENT, self.segments.itemData(index))
            self._changed()


def _chosen_segment(result: Result, names: dict[str, str]) -> str:
    likely = (result.node.GetAttribute(_SEGMENT), result.structure.main.segment_id, *names)
    return next((key for key in likely if key in names), "")
