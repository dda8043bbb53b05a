"""The application: it loads the modules as Slicer does, and lets a test act as the user."""

import importlib
import os
import sys
import time
import types
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import slicer
from PySide6 import QtWidgets

from . import mrml, pythonqt, widgets
from .segment_editor import SegmentEditor

ROOT = Path(__file__).resolve().parents[2]
MODULE_NAMES = ("LAASegmentation", "LASegmentation")


def _keep_and_print(kind, error, trace):
    pythonqt.slot_errors.append(error)
    sys.__excepthook__(kind, error, trace)


class _Metadata:
    __slots__ = (
        "acknowledgementText",
        "categories",
        "contributors",
        "dependencies",
        "helpText",
        "title",
    )


class Desktop:
    """One for the process. `module_paths` are Slicer's additional module paths."""

    def __init__(self, scratch, module_paths=None):
        self.application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
        self.errors, self.questions, self.answer = [], [], True
        self.panels, self.selected, self.editor = {}, None, None
        self._logic = mrml.start_scene(scratch)
        self._install_stand_ins()
        sys.path += map(str, module_paths or [ROOT / name for name in MODULE_NAMES])
        self.modules = {name: importlib.import_module(name) for name in MODULE_NAMES}
        self.metadata = {
            name: getattr(module, name)(_Metadata()).parent for name, module in self.modules.items()
        }

    def _install_stand_ins(self):
        sys.modules["qt"] = pythonqt.make_qt({"QFileDialog": widgets.QFileDialog})
        sys.modules["ctk"] = ctk = types.ModuleType("ctk")
        for holder, kind in [
            (ctk, widgets.ctkCollapsibleButton),
            (ctk, widgets.ctkPathLineEdit),
            (slicer, widgets.qMRMLNodeComboBox),
            (slicer, widgets.qMRMLTableView),
        ]:
            setattr(holder, kind.__name__, pythonqt.WrappedClass(kind))
        sys.modules["slicer.ScriptedLoadableModule"] = importlib.import_module(
            ".scripted_module", __package__
        )
        slicer.app = types.SimpleNamespace(
            applicationLogic=lambda: self._logic,
            layoutManager=lambda: None,
            processEvents=self.application.processEvents,
        )
        slicer.util.errorDisplay = self.errors.append
        slicer.util.confirmOkCancelDisplay = lambda text: self.questions.append(text) or self.answer
        slicer.util.selectModule = self.select
        slicer.util.getModuleWidget = self._widget
        # VTK prints an observer's exception through this hook, and carries on.
        sys.excepthook = _keep_and_print

    def _widget(self, name):
        if name == "SegmentEditor":
            self.editor = self.editor or SegmentEditor()
            return types.SimpleNamespace(editor=self.editor)
        if name not in self.panels:
            parent = pythonqt.wrap(QtWidgets.QWidget())
            QtWidgets.QVBoxLayout(pythonqt.unwrap(parent))
            self.panels[name] = getattr(self.modules[name], f"{name}Widget")(parent)
            self.panels[name].setup()
            parent.show()
        return self.panels[name]

    def select(self, name):
        if self.selected in self.panels:
            self.panels[self.selected].exit()
        self.selected, widget = name, self._widget(name)
        if name in self.panels:
            widget.enter()
        return widget

    def close_scene(self):
        slicer.mrmlScene.Clear()
        self.editor = None

    def quit(self):
        for panel in self.panels.values():
            panel.cleanup()
            panel.parent.hide()
            for control in pythonqt.unwrap(panel.parent).findChildren(QtWidgets.QWidget):
                control.blockSignals(True)
        self.panels, self.selected = {}, None
        self.close_scene()

    def click(self, button):
        assert button.enabled, f"{button.text} is disabled"
        assert button.visible, f"{button.text} is hidden"
        button.click()
        self.settle()

    def click_in_view(self, point_ras):
        """What a click in a slice view does in place mode."""
        interaction, selection = self._logic.GetInteractionNode(), self._logic.GetSelectionNode()
        assert interaction.GetCurrentInteractionMode() == interaction.Place
        slicer.mrmlScene.GetNodeByID(selection.GetActivePlaceNodeID()).AddControlPointWorld(
            list(point_ras)
        )
        self.settle()

    def settle(self):
        """Lets the panels' pending refreshes happen."""
        timers = [
            timer
            for panel in self.panels.values()
            for timer in (panel._timer, panel.measurements.timer, panel.cycle.timer)
        ]
        self.wait_until(lambda: not any(timer.active for timer in timers))

    def wait_until(self, condition, seconds=180):
        deadline = time.monotonic() + seconds
        while True:
            self.application.processEvents()
            if pythonqt.slot_errors:
                errors, pythonqt.slot_errors[:] = pythonqt.slot_errors[:], []
                raise errors[0]
            if condition():
                return
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.005)

    def apply(self, panel):
        self.click(panel.run.apply)
        self.wait_until(lambda: not panel.logic.busy)
        self.settle()
