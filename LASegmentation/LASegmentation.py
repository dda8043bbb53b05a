"""Slicer module: segment the left atrium on MRI."""

import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# Installed, the library lies beside this file. In a checkout it lies one folder up.
if (Path(__file__).resolve().parents[1] / "leftatrium" / "__init__.py").exists():
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from leftatrium.slicer_app.logic import AtriumLogic
from leftatrium.slicer_app.panels.panel import Panel


class LASegmentation(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        self.parent.title = "LA Segmentation"
        self.parent.categories = ["Segmentation"]
        self.parent.dependencies = []
        self.parent.contributors = ["The SlicerLeftAtrium contributors"]
        self.parent.helpText = (
            "Segments the left atrium, with its appendage and vein stumps, on late-enhancement or"
            " bright-blood 3D MRI. Choose the volume and press Apply. Correct the result in "
            "Segment Editor; its volume and surface distances follow your edits. Everything runs "
            "on this computer."
        )
        self.parent.acknowledgementText = (
            "The method is that of Jia et al. 2018: two successive 3D U-Nets. The model learnt "
            "from the 2018 Atrial Segmentation Challenge and the Medical Segmentation Decathlon. "
            "Its card has the credits and terms."
        )


class LASegmentationLogic(AtriumLogic):
    """Slicer names the parameter node after this class."""


class LASegmentationWidget(Panel):
    logic_type = LASegmentationLogic


class LASegmentationTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_LASegmentation(self) -> None:
        from leftatrium.slicer_app.self_test import check_module

        logic = LASegmentationLogic()
        try:
            check_module(self, logic, least_dice=0.8)
        finally:
            logic.close()
