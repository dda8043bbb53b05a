"""Small pieces that every section of a panel uses."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import ctk
import qt
import slicer

from leftatrium.errors import explain
from leftatrium.slicer_app.nodes import Node

# PythonQt's classes exist only inside Slicer.
Widget = Any

_ALERT_STYLE = "background: #fff3cd; color: #5c4400; border-radius: 3px; padding: 5px;"
_ROW_HEIGHT = 22
# The longest that the interface waits for a thread, before it answers the user again.
LONGEST_WAIT_S = 0.025


@contextlib.contextmanager
def errors_shown() -> Iterator[None]:
    """What the user can mend gets a plain dialog. A fault of ours is shown, and raised again."""
    try:
        yield
    except Exception as error:
        message = explain(error)
        # Qt takes text with a tag in it for HTML, and a message may quote the user's names.
        slicer.util.errorDisplay((message or f"Something went wrong: {error!r}").replace("<", "‹"))
        if message is None:
            raise


def section(layout: Widget, title: str, *, collapsed: bool = False) -> tuple[Widget, Widget]:
    box = ctk.ctkCollapsibleButton()
    box.text = title
    box.collapsed = collapsed
    layout.addWidget(box)
    return box, qt.QFormLayout(box)


def button(text: str, tip: str, action: Callable[[], object]) -> Widget:
    def on_click() -> None:
        with errors_shown():
            action()

    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", on_click)
    return widget


def timer(interval_ms: int, action: Callable[[], object], *, once: bool = False) -> qt.QTimer:
    clock = qt.QTimer()
    clock.setSingleShot(once)
    clock.interval = interval_ms
    clock.connect("timeout()", action)
    return clock


def show_progress(bar: Widget, progress: tuple[float, str]) -> None:
    bar.value, bar.format = round(100 * progress[0]), progress[1]


def row(*widgets: Widget) -> Widget:
    layout = qt.QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def label(text: str = "", *, alert: bool = False) -> Widget:
    widget = qt.QLabel()
    widget.textFormat = qt.Qt.PlainText
    widget.wordWrap = True
    widget.styleSheet = _ALERT_STYLE if alert else ""
    say(widget, text)
    return widget


def say(widget: Widget, text: str) -> None:
    """A label without text takes no room."""
    widget.text = text
    if not text or widget.parentWidget() is not None:
        widget.visible = bool(text)


def node_selector(node_type: str, tip: str, none_text: str) -> Widget:
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = [node_type]
    selector.showChildNodeTypes = False
    selector.noneEnabled = True
    selector.noneDisplay = none_text
    selector.addEnabled = False
    selector.removeEnabled = False
    selector.toolTip = tip
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def path_edit(tip: str, *, file: bool = False) -> Widget:
    edit = ctk.ctkPathLineEdit()
    edit.filters = ctk.ctkPathLineEdit.Files if file else ctk.ctkPathLineEdit.Dirs
    edit.toolTip = tip
    return edit


@contextlib.contextmanager
def silenced(*widgets: Widget) -> Iterator[None]:
    """For showing a value without acting as if the user had chosen it."""
    blocked = [widget.blockSignals(True) for widget in widgets]
    try:
        yield
    finally:
        for widget, was_blocked in zip(widgets, blocked, strict=True):
            widget.blockSignals(was_blocked)


def set_choices(combo: Widget, choices: dict[str, str], current: str) -> None:
    """Fill a combo box with names by key, leaving it alone if nothing has changed."""
    shown = [(combo.itemData(index), combo.itemText(index)) for index in range(combo.count)]
    with silenced(combo):
        if shown != list(choices.items()):
            combo.clear()
            for key, name in choices.items():
                combo.addItem(name, key)
        combo.currentIndex = combo.findData(current)


def set_path(edit: Widget, path: str) -> None:
    if edit.currentPath != path:
        with silenced(edit):
            edit.currentPath = path


def table_view(tip: str) -> Widget:
    view = slicer.qMRMLTableView()
    view.toolTip = tip
    view.setMRMLScene(slicer.mrmlScene)
    view.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
    view.verticalHeader().visible = False
    view.verticalHeader().defaultSectionSize = _ROW_HEIGHT
    view.horizontalHeader().stretchLastSection = True
    return view


def show_table(view: Widget, table: Node | None) -> None:
    """All its rows, without a scroll bar."""
    view.setMRMLTableNode(table)
    view.visible = table is not None
    if table is not None:
        view.resizeColumnsToContents()
        row_height = view.verticalHeader().defaultSectionSize
        header_height = view.horizontalHeader().sizeHint.height()
        view.setFixedHeight(table.GetNumberOfRows() * row_height + header_height + 4)
