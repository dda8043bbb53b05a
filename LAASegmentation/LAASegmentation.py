"""Slicer module: segment the left atrial appendage on contrast CT."""

import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# Installed, the library lies beside this file. In a checkout it lies one folder up.
if (Path(__file__).resolve().parents[1] / "leftatrium" / "__init__.py").exists():
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from leftatrium.slicer_app.logic import AppendageLogic
from leftatrium.slicer_app.panels.panel import Panel


class LAASegmentation(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = "LAA Segmentation"
        self.parent.categories = ["Segmentation"]
        self.parent.dependencies = []
        self.parent.contributors = ["The SlicerLeftAtrium contributors"]
        self.parent.helpText = (
            "Segments the left atrial appendage on contrast CT. Choose the volume, place four "
            "points round the appendage as the panel guides you, and press Apply. Correct the "
            "result in Segment Editor; its volume and surface distances follow your edits. "
            "Everything runs on this computer."
        )
        self.parent.acknowledgementText = (
            "The method is that of Jin et al. 2018: a fully convolutional network and a modified "
            "3D conditional random field. The model learnt from simulated scans, and from scans "
            "of The Cancer Imaging Archive with model-made labels. Its card has the credits and "
            "terms."
        )


class LAASegmentationLogic(AppendageLogic):
    """Slicer names the parameter node after this class."""


class LAASegmentationWidget(Panel):
    logic_type = LAASegmentationLogic


class LAASegmentationTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_LAASegmentation(self) -> None:
        from leftatrium.slicer_app.self_test import check_module

        logic = LAASegmentationLogic()
        try:
            check_module(self, logic, least_dice=0.9)
        finally:
            logic.close()
