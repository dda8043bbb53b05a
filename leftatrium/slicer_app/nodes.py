"""Small helpers for MRML nodes: making, finding and removing them."""

from __future__ import annotations

from typing import Any

import slicer
import vtk

# MRML classes exist only inside Slicer, so they cannot be named in annotations.
Node = Any

_VOLUME_REFERENCE, _KIND = "LeftAtrium.Volume", "LeftAtrium.Kind"
_ORDER, _FORMAT = "LeftAtrium.Order", "LeftAtrium.Format"
FORMAT_VERSION = 1


def add_node(class_name: str, name: str, *, saved: bool = True) -> Node:
    """A node that is not saved is a view, which is made again from the nodes that are."""
    scene = slicer.mrmlScene
    node = scene.AddNewNodeByClass(class_name, scene.GetUniqueNameByString(name))
    node.SetSaveWithScene(saved)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(saved)
    return node


def in_scene(node: Node | None) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def remove_node(node: Node | None) -> None:
    if node is None or not in_scene(node):
        return
    helpers = []
    if node.IsA("vtkMRMLDisplayableNode"):
        helpers += [node.GetNthDisplayNode(n) for n in range(node.GetNumberOfDisplayNodes())]
    if node.IsA("vtkMRMLStorableNode"):
        helpers.append(node.GetStorageNode())
    for each in (node, *helpers):
        if in_scene(each):
            slicer.mrmlScene.RemoveNode(each)


def claim(node: Node, kind: str, volume: Node) -> None:
    """Make a node belong to a volume, as the latest of its kind."""
    latest = max((int(other.GetAttribute(_ORDER)) for other in claimed(kind)), default=0)
    node.SetAttribute(_ORDER, str(latest + 1))
    node.SetAttribute(_FORMAT, str(FORMAT_VERSION))
    node.SetAttribute(_KIND, kind)
    node.SetNodeReferenceID(_VOLUME_REFERENCE, volume.GetID())


def owner(node: Node) -> Node | None:
    return node.GetNodeReference(_VOLUME_REFERENCE)


def claimed(kind: str | None = None, volume: Node | None = None) -> list[Node]:
    """Our nodes of one kind or of all, for one volume or for all, with the latest last."""
    found = [
        node
        for node in slicer.util.getNodesByClass("vtkMRMLDisplayableNode")
        if node.GetAttribute(_KIND) and kind in (None, node.GetAttribute(_KIND))
        if volume is None or owner(node) is volume
    ]
    return sorted(found, key=lambda node: int(node.GetAttribute(_ORDER)))


def fill_table(table: Node, columns: dict[str, list[str]]) -> None:
    with slicer.util.NodeModify(table):
        table.RemoveAllColumns()
        for name, cells in columns.items():
            column = vtk.vtkStringArray()
            column.SetName(name)
            for cell in cells:
                column.InsertNextValue(cell)
            table.GetTable().AddColumn(column)
        table.SetUseColumnTitleAsColumnHeader(True)
        table.SetLocked(True)
        table.GetTable().Modified()
