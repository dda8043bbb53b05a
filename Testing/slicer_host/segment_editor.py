"""Segment Editor's widget, on the real editing logic."""

import slicer
from vtk.util.numpy_support import vtk_to_numpy


class SegmentEditor:
    def __init__(self):
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        self.node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentEditorNode")
        self.logic.SetSegmentEditorNode(self.node)

    def setSegmentationNode(self, node):
        self.logic.SetSegmentationNode(node)

    def setSourceVolumeNode(self, node):
        assert self.node.GetSegmentationNode(), "Slicer wants the segmentation first"
        self.logic.SetSourceVolumeNode(node)

    def setCurrentSegmentID(self, segment_id):
        self.logic.SetCurrentSegmentID(segment_id)

    def paint(self, window, erase=False):
        """A brush stroke over a [k, j, i] window of the source volume."""
        self.logic.UpdateReferenceGeometryImage()
        self.logic.ResetModifierLabelmapToDefault()
        stroke = self.logic.GetModifierLabelmap()
        vtk_to_numpy(stroke.GetPointData().GetScalars()).reshape(stroke.GetDimensions()[::-1])[
            window
        ] = 1
        stroke.Modified()
        self.logic.SaveStateForUndo()
        mode = self.logic.ModificationModeRemove if erase else self.logic.ModificationModeAdd
        segmentation, segment_id = self.node.GetSegmentationNode(), self.node.GetSelectedSegmentID()
        self.logic.ModifySegmentByLabelmap(segmentation, segment_id, stroke, mode, False, False)
