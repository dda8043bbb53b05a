"""Slicer's and CTK's own widgets, with just the properties, methods and signals that they have."""

from typing import ClassVar

import slicer
from PySide6 import QtCore, QtWidgets


def _stored(kind, name, default):
    def write(self, value):
        self._values[name] = value
        self._property_written()

    return QtCore.Property(kind, lambda self: self._values.get(name, default), write)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    SIGNATURES = ("currentNodeChanged(vtkMRMLNode*)",)
    currentNodeChanged = QtCore.Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes", [])
    showChildNodeTypes = _stored(bool, "showChildNodeTypes", True)
    noneEnabled = _stored(bool, "noneEnabled", False)
    noneDisplay = _stored(str, "noneDisplay", "None")
    addEnabled = _stored(bool, "addEnabled", True)
    removeEnabled = _stored(bool, "removeEnabled", True)

    def __init__(self):
        super().__init__()
        self._values, self._scene, self._current = {}, None, None
        self._combo = QtWidgets.QComboBox()
        self._combo.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self._combo.setEnabled(False)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._combo)

    def setMRMLScene(self, scene):
        self._scene = scene
        self._combo.setEnabled(True)
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            scene.AddObserver(event, lambda *_: self._property_written())
        self._property_written()

    def currentNode(self):
        return self._current

    def setCurrentNode(self, node):
        choices = self._choices()
        if node not in choices:
            node = None if self.noneEnabled else next(iter(choices), None)
        self._combo.clear()
        self._combo.addItem(node.GetName() if node else self.noneDisplay)
        if node is not self._current:
            self._current = node
            self.currentNodeChanged.emit(node)

    def _property_written(self):
        self.setCurrentNode(self._current)

    def _choices(self):
        kinds = self.nodeTypes if self._scene else []
        return [
            node
            for kind in kinds
            for node in slicer.util.getNodesByClass(kind)
            if not node.GetHideFromEditors()
            if self.showChildNodeTypes or node.GetClassName() == kind
        ]


class qMRMLTableView(QtWidgets.QTableWidget):
    def __init__(self):
        super().__init__()
        self._node = None

    def setMRMLScene(self, scene):
        pass

    def mrmlTableNode(self):
        return self._node

    def setMRMLTableNode(self, node):
        self._node = node
        self.setRowCount(node.GetNumberOfRows() if node else 0)
        self.setColumnCount(node.GetNumberOfColumns() if node else 0)
        for column in range(self.columnCount()):
            self.setHorizontalHeaderItem(
                column, QtWidgets.QTableWidgetItem(node.GetColumnName(column))
            )
            for row in range(self.rowCount()):
                self.setItem(row, column, QtWidgets.QTableWidgetItem(node.GetCellText(row, column)))


class ctkCollapsibleButton(QtWidgets.QWidget):
    text = _stored(str, "text", "")
    collapsed = _stored(bool, "collapsed", False)
    _BAR_HEIGHT = 24

    def __init__(self):
        super().__init__()
        self._values = {}
        self._bar = QtWidgets.QPushButton(self)
        self._bar.setStyleSheet("text-align: left; padding-left: 6px; font-weight: bold")
        self.setContentsMargins(0, self._BAR_HEIGHT, 0, 0)

    def _property_written(self):
        self._bar.setText(f"{'▸' if self.collapsed else '▾'}  {self.text}")
        self.setMinimumHeight(self._BAR_HEIGHT if self.collapsed else 0)
        self.setMaximumHeight(self._BAR_HEIGHT if self.collapsed else 10_000)

    def resizeEvent(self, event):
        self._bar.setGeometry(0, 0, self.width(), self._BAR_HEIGHT)


class ctkPathLineEdit(QtWidgets.QWidget):
    Dirs, Files = 1, 2
    currentPathChanged = QtCore.Signal(str)
    filters = _stored(int, "filters", 3)
    currentPath = QtCore.Property(
        str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path)
    )

    def __init__(self):
        super().__init__()
        self._values = {}
        self._edit = QtWidgets.QLineEdit()
        self._edit.textChanged.connect(self.currentPathChanged)
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._edit)
        layout.addWidget(QtWidgets.QToolButton(text="..."))

    def _property_written(self):
        pass


class QFileDialog:
    """Answers as the test's user would."""

    answers: ClassVar[list] = []

    @staticmethod
    def getSaveFileName(parent, caption, directory, filters):
        return QFileDialog.answers.pop(0)
