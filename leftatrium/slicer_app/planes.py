"""The ostium and the landing zones as markups planes.

They belong to a volume and a frame, not to a result, so that they outlast edits and new runs.
"""

from __future__ import annotations

import json

import numpy as np
import slicer

from leftatrium.imaging.grid import LPS_TO_RAS, transform_points
from leftatrium.measure.devices import ZONE_NAMES
from leftatrium.measure.planes import PLANE_COLOURS, Plane
from leftatrium.slicer_app.geometry import frame_to_world
from leftatrium.slicer_app.nodes import Node, add_node, claim, claimed, remove_node

KIND = "plane"
TITLES = {"ostium": "Ostium"} | {key: f"{name} zone" for key, name in ZONE_NAMES.items()}
_NAME, _FRAME = "LeftAtrium.Plane", "LeftAtrium.Frame"
# Where we last put it. A plane that lies elsewhere is the user's.
_AUTOMATIC = "LeftAtrium.Automatic"
_SIDE_MM = 36.0


class PlaneNodes:
    def __init__(self, volume: Node, frame: str) -> None:
        self._volume, self._frame = volume, frame

    @property
    def nodes(self) -> dict[str, Node]:
        return {
            node.GetAttribute(_NAME): node
            for node in claimed(KIND, self._volume)
            if json.loads(node.GetAttribute(_FRAME)) == self._frame
        }

    def adjusted(self) -> dict[str, Plane]:
        """Those that the user has moved, in the volume's own frame."""
        to_volume = np.linalg.inv(LPS_TO_RAS @ frame_to_world(self._volume))
        return {
            name: Plane.through(
                transform_points(to_volume, node.GetCenterWorld()),
                to_volume[:3, :3] @ np.array(node.GetNormalWorld()),
            )
            for name, node in self.nodes.items()
            if _is_adjusted(node)
        }

    def place(self, planes: dict[str, Plane]) -> None:
        """Move the automatic ones, and leave the user's alone."""
        nodes, to_world = self.nodes, LPS_TO_RAS @ frame_to_world(self._volume)
        for name in TITLES:
            node = nodes.get(name)
            if node is not None and _is_adjusted(node):
                continue
            if name not in planes:
                remove_node(node)
                continue
            node = node or self._add(name)
            with slicer.util.NodeModify(node):
                node.SetCenterWorld(transform_points(to_world, planes[name].centre_lps_mm).tolist())
                node.SetNormalWorld((to_world[:3, :3] @ planes[name].normal_lps).tolist())
                node.SetAttribute(_AUTOMATIC, json.dumps(_pose(node)))

    def reset(self) -> None:
        for node in self.nodes.values():
            remove_node(node)

    def _add(self, name: str) -> Node:
        node = add_node("vtkMRMLMarkupsPlaneNode", TITLES[name])
        node.SetAttribute(_NAME, name)
        node.SetAttribute(_FRAME, json.dumps(self._frame))
        node.SetAndObserveTransformNodeID(self._volume.GetTransformNodeID())
        node.SetSizeMode(node.SizeModeAbsolute)
        node.SetSize(_SIDE_MM, _SIDE_MM)
        claim(node, KIND, self._volume)
        display = node.GetDisplayNode()
        display.SetSelectedColor(PLANE_COLOURS[name])
        display.SetFillOpacity(0.1)
        display.SetPointLabelsVisibility(False)
        display.SetPropertiesLabelVisibility(False)
        display.SetScaleHandleVisibility(False)
        display.SetTranslationHandleVisibility(True)
        display.SetRotationHandleVisibility(True)
        display.SetHandlesInteractive(False)
        return node


def show_planes(shown: dict[str, Node], with_handles: str) -> None:
    """Hides all others. Only one has handles, since three sets would cover one another."""
    for node in claimed(KIND):
        name = node.GetAttribute(_NAME)
        node.SetDisplayVisibility(shown.get(name) is node)
        node.GetDisplayNode().SetHandlesInteractive(name == with_handles)


def turn_slices_to(node: Node) -> None:
    """The red view lies in the plane, and the green and yellow ones stand on it."""
    axes = [[0.0] * 3 for _ in range(3)]
    node.GetAxesWorld(*axes)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        order = {"Red": [0, 1, 2], "Green": [1, 2, 0], "Yellow": [0, 2, 1]}.get(
            view.GetLayoutName()
        )
        if order is not None:
            first, second, _ = np.array(axes)[order]
            matrix = np.eye(4)
            matrix[:3] = np.column_stack(
                [first, second, np.cross(first, second), node.GetCenterWorld()]
            )
            view.GetSliceToRAS().DeepCopy(matrix.ravel().tolist())
            view.UpdateMatrices()


def _pose(node: Node) -> list[float]:
    return [*node.GetCenter(), *np.multiply(node.GetNormal(), 10).tolist()]


def _is_adjusted(node: Node) -> bool:
    placed = node.GetAttribute(_AUTOMATIC)
    return bool(placed) and not np.allclose(_pose(node), json.loads(placed), rtol=0, atol=0.01)
