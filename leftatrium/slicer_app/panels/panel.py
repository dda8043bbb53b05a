"""A module's panel: its sections, kept in step with the scene."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Protocol

import slicer
import vtk
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget
from slicer.util import VTKObservationMixin

from leftatrium.slicer_app.dependencies import missing_packages
from leftatrium.slicer_app.logic import AppendageLogic, SegmentationLogic
from leftatrium.slicer_app.nodes import Node, owner

_SETTLE_MS = 60
_NODE_EVENTS = (
    vtk.vtkCommand.ModifiedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
    slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointPositionDefinedEvent,
    slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
)


class Section(Protocol):
    def refresh(self) -> None: ...


class Panel(ScriptedLoadableModuleWidget, VTKObservationMixin):
    """Any change to the nodes on show leads to one `refresh`, a moment later."""

    logic_type: ClassVar[Callable[[], SegmentationLogic]]

    def __init__(self, parent: Any = None) -> None:
        # Without a parent the base class calls `setup` at once, so everything else comes first.
        VTKObservationMixin.__init__(self)
        self._watched: list[Node] = []
        self._refreshing = False
        ScriptedLoadableModuleWidget.__init__(self, parent)

    def setup(self) -> None:
        # Imported here, to keep them out of Slicer's start-up.
        from leftatrium.slicer_app.panels import widgets
        from leftatrium.slicer_app.panels.advanced import AdvancedSection
        from leftatrium.slicer_app.panels.annotation import AnnotationSection
        from leftatrium.slicer_app.panels.cycle import CycleSection
        from leftatrium.slicer_app.panels.distance import DistanceSection
        from leftatrium.slicer_app.panels.measurements import MeasurementSection
        from leftatrium.slicer_app.panels.points import PointsSection
        from leftatrium.slicer_app.panels.reporting import ReportSection
        from leftatrium.slicer_app.panels.result import ResultSection
        from leftatrium.slicer_app.panels.run import RunSection
        from leftatrium.slicer_app.panels.scan import ScanSection

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = logic = type(self).logic_type()
        self._timer = widgets.timer(_SETTLE_MS, self.refresh, once=True)

        layout = self.layout
        self.scan = ScanSection(layout, logic, self.refresh)
        self.points = (
            PointsSection(layout, logic, self.refresh, lambda job: self.run.begin(job))
            if isinstance(logic, AppendageLogic)
            else None
        )
        self.run = RunSection(layout, logic, self.refresh)
        self.result = ResultSection(layout, logic, self.refresh)
        self.cycle = CycleSection(layout, logic, self.refresh, self.run)
        self.measurements = MeasurementSection(layout, logic, self.refresh)
        self.report = ReportSection(layout, logic)
        self.distance = DistanceSection(layout, logic, self.refresh)
        self.annotation = AnnotationSection(layout, logic, self.refresh, self.run)
        self.advanced = AdvancedSection(layout, logic, self.refresh)
        layout.addStretch(1)
        layout.addWidget(widgets.label("Research software, not a medical device."))

        scene = slicer.mrmlScene
        self.addObserver(scene, scene.StartCloseEvent, self._on_scene_closing)
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._on_node_leaving)
        for event in (scene.EndCloseEvent, scene.EndImportEvent, scene.NodeRemovedEvent):
            self.addObserver(scene, event, self._on_scene_changed)
        self.refresh()

    def enter(self) -> None:
        if not missing_packages():
            self.logic.worker.warm_up()
        self.scan.choose_likely_volume()
        self.refresh()

    def exit(self) -> None:
        if self.points:
            self.points.stop_placing()

    def cleanup(self) -> None:
        self.removeObservers()
        self._timer.stop()
        self.annotation.finish(even_if_unsaved=True)
        self.run.cancel()
        self.annotation.fine_tuning.cancel()
        self.cycle.timer.stop()
        self.measurements.stop()
        self.report.writing.finish()
        self.logic.close()
        self.distance.view.clear()
        self.result.view.clear()

    def refresh(self) -> None:
        scene = slicer.mrmlScene
        if self._refreshing or scene.IsClosing() or scene.IsImporting():
            return
        self._timer.stop()
        self._refreshing = True
        try:
            self.logic.follow_transform()
            parts = (
                self.cycle,
                self.scan,
                self.points,
                self.run,
                self.result,
                self.measurements,
                self.report,
                self.distance,
                self.annotation,
                self.advanced,
            )
            sections: list[Section] = [part for part in parts if part is not None]
            for each in sections:
                each.refresh()
            self._watch()
        finally:
            self._refreshing = False

    def _watch(self) -> None:
        logic, result = self.logic, self.logic.result
        nodes = [
            logic.getParameterNode(),
            logic.volume,
            result and result.node,
            self.distance.reference,
        ]
        if self.points:
            nodes += [
                self.points.logic.fiducials,
                slicer.app.applicationLogic().GetInteractionNode(),
            ]
        nodes = list(dict.fromkeys(node for node in nodes if node is not None))
        if nodes != self._watched:
            self.removeObservers(self._on_node_changed)
            for node in nodes:
                for event in _NODE_EVENTS:
                    self.addObserver(node, event, self._on_node_changed)
            self._watched = nodes

    def _refresh_soon(self) -> None:
        if not self._refreshing and not self._timer.active:
            self._timer.start()

    def _on_node_changed(self, _caller: Node, _event: str) -> None:
        self._refresh_soon()

    def _on_scene_changed(self, _caller: Node, _event: str) -> None:
        self._refresh_soon()

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _on_node_leaving(self, scene: Node, _event: str, node: Node) -> None:
        walk = self.annotation.walk
        if walk and walk.volume and not scene.IsClosing() and walk.volume in (node, owner(node)):
            self.annotation.save_drafts()

    def _on_scene_closing(self, _caller: Node, _event: str) -> None:
        self.annotation.finish(even_if_unsaved=True)
        self.run.cancel()
        self.logic.forget_scene()
