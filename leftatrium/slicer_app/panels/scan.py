"""The section that chooses the volume."""

from __future__ import annotations

from collections.abc import Callable

import slicer

from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.nodes import Node, owner
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.sequences import frame_of

_VOLUME_CLASS = "vtkMRMLScalarVolumeNode"


class ScanSection:
    def __init__(
        self, layout: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._logic, self._changed = logic, changed
        self._shown: tuple[Node, str] | None = None
        _, form = widgets.section(layout, "Scan")
        tip = "The scan to segment. Each volume keeps its own results."
        self.selector = widgets.node_selector(_VOLUME_CLASS, tip, "Choose a volume")
        self.selector.connect("currentNodeChanged(vtkMRMLNode*)", self._on_chosen)
        self.example = widgets.button(
            "Load example", "Make a simulated scan to try. Works offline.", self._load_example
        )
        line = widgets.row(self.selector, self.example)
        line.setStretch(0, 1)
        form.addRow(f"{logic.structure.modality}:", line)

    def choose_likely_volume(self) -> None:
        """The one in the slice views, or else the one that was loaded last."""
        if self._logic.volume is not None:
            return
        views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        on_show = {view.GetBackgroundVolumeID() for view in views}
        volumes = [
            node
            for node in slicer.util.getNodesByClass(_VOLUME_CLASS)
            if node.GetClassName() == _VOLUME_CLASS and owner(node) is None
        ]
        if volumes:
            self._logic.select(max(reversed(volumes), key=lambda node: node.GetID() in on_show))

    def refresh(self) -> None:
        volume = self._logic.volume
        with widgets.silenced(self.selector):
            self.selector.setCurrentNode(volume)
        shown = volume and (volume, frame_of(volume))
        if shown != self._shown:
            self._logic.show_current()
            if volume is not None and (self._shown is None or self._shown[0] is not volume):
                views = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
                if any(view.GetBackgroundVolumeID() != volume.GetID() for view in views):
                    slicer.util.setSliceViewerLayers(background=volume, fit=True)
        self._shown = shown

    def _on_chosen(self, volume: Node | None) -> None:
        scene = slicer.mrmlScene
        if scene.IsBatchProcessing():
            return
        self._logic.select(volume)
        self._changed()

    def _load_example(self) -> None:
        with slicer.util.WaitCursor():
            self._logic.load_example()
        self._changed()
