"""The frames behind a sequence's proxy volume."""

from __future__ import annotations

import slicer

from leftatrium.slicer_app.nodes import Node


def frames_of(volume: Node) -> list[str]:
    """Empty for a plain volume."""
    browser = _browser(volume)
    if browser is None or browser.GetSelectedItemNumber() < 0:
        return []
    master = browser.GetMasterSequenceNode()
    return [master.GetNthIndexValue(number) for number in range(master.GetNumberOfDataNodes())]


def frame_of(volume: Node) -> str:
    """Which frame is on show, or '' for a plain volume."""
    frames = frames_of(volume)
    return frames[_browser(volume).GetSelectedItemNumber()] if frames else ""


def scan_at(volume: Node, frame: str) -> Node:
    """The node that holds a frame's voxels, whether or not it is on show."""
    if frame == frame_of(volume) or frame not in frames_of(volume):
        return volume
    return _browser(volume).GetSequenceNode(volume).GetDataNodeAtValue(frame, False)


def show_frame(volume: Node, frame: str) -> None:
    browser = _browser(volume)
    browser.SetSelectedItemNumber(frames_of(volume).index(frame))
    slicer.modules.sequences.logic().UpdateProxyNodesFromSequences(browser)


def _browser(volume: Node) -> Node:
    return slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume)
