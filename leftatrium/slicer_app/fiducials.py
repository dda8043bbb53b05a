"""A volume's four fiducials as a markups node, and the box that they span."""

from __future__ import annotations

import numpy as np
import slicer
import vtk

from leftatrium.imaging.fiducials import FIDUCIAL_NAMES
from leftatrium.imaging.grid import bounds_of
from leftatrium.slicer_app.geometry import flip_frame
from leftatrium.slicer_app.nodes import Node, add_node, claim, claimed, in_scene, owner, remove_node

KIND = "fiducials"
_COLOUR = (0.2, 0.9, 0.5)


def fiducials_of(volume: Node) -> Node | None:
    return next(reversed(claimed(KIND, volume)), None)


def ensure_fiducials(volume: Node) -> Node:
    markups = fiducials_of(volume)
    if markups is None:
        markups = add_node("vtkMRMLMarkupsFiducialNode", "Appendage fiducials")
        markups.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        markups.GetDisplayNode().SetSelectedColor(_COLOUR)
        claim(markups, KIND, volume)
    return markups


def use_fiducials(volume: Node, markups: Node) -> None:
    """Take a point list for a volume. One that belongs to another volume is copied."""
    if owner(markups) in (None, volume):
        claim(markups, KIND, volume)
    else:
        set_points(volume, placed_points(markups, volume))


def set_points(volume: Node, points_lps_mm: np.ndarray) -> None:
    markups = ensure_fiducials(volume)
    markups.RemoveAllControlPoints()
    for point in flip_frame(np.reshape(points_lps_mm, (-1, 3))).tolist():
        world = [0.0] * 3
        volume.TransformPointToWorld(point, world)
        markups.AddControlPointWorld(world, next_name(markups) or "")


def placed_points(markups: Node | None, volume: Node) -> np.ndarray:
    """In the volume's own frame, as LPS mm."""
    points = []
    for index in _placed(markups):
        assert markups is not None
        point = [0.0] * 3
        volume.TransformPointFromWorld(markups.GetNthControlPointPositionWorld(index), point)
        points.append(point)
    return flip_frame(np.reshape(points, (-1, 3)))


def next_name(markups: Node | None) -> str | None:
    """The point to place next, or None once there are four."""
    labels = [markups.GetNthControlPointLabel(n) for n in _placed(markups)] if markups else []
    missing = [name for name in FIDUCIAL_NAMES if name not in labels]
    # Points with names of the user's own stand for the first that are missing.
    return next(iter(missing[len(labels) + len(missing) - len(FIDUCIAL_NAMES) :]), None)


def name_new_points(markups: Node) -> None:
    """Replace the numbered labels that Slicer gives."""
    labels = {index: markups.GetNthControlPointLabel(index) for index in _placed(markups)}
    free = (name for name in FIDUCIAL_NAMES if name not in labels.values())
    for index, label in labels.items():
        if label.startswith(f"{markups.GetName()}-"):
            markups.SetNthControlPointLabel(index, next(free, label))


def is_placing(markups: Node | None) -> bool:
    interaction, selection = _place_mode_nodes()
    active = markups is not None and selection.GetActivePlaceNodeID() == markups.GetID()
    return active and bool(interaction.GetCurrentInteractionMode() == interaction.Place)


def start_placing(markups: Node) -> None:
    interaction, selection = _place_mode_nodes()
    selection.SetReferenceActivePlaceNodeClassName(markups.GetClassName())
    selection.SetActivePlaceNodeID(markups.GetID())
    interaction.SwitchToPersistentPlaceMode()


def stop_placing(markups: Node | None) -> None:
    if is_placing(markups):
        _place_mode_nodes()[0].SwitchToViewTransformMode()


def _place_mode_nodes() -> tuple[Node, Node]:
    logic = slicer.app.applicationLogic()
    return logic.GetInteractionNode(), logic.GetSelectionNode()


def _placed(markups: Node | None) -> list[int]:
    if markups is None:
        return []
    indices = range(markups.GetNumberOfControlPoints())
    return [
        n for n in indices if markups.GetNthControlPointPositionStatus(n) == markups.PositionDefined
    ]


class BoxOutline:
    """The box, drawn in the slices and in 3D as soon as there are two points."""

    def __init__(self) -> None:
        self.model: Node = None

    def update(self, volume: Node | None) -> None:
        points = placed_points(fiducials_of(volume), volume) if volume else np.empty((0, 3))
        if volume is None or len(points) < 2:
            remove_node(self.model)
            return
        if not in_scene(self.model):
            self.model = add_node("vtkMRMLModelNode", "Appendage box", saved=False)
            # Or a click in the 3D view would put the next point on the box.
            self.model.SetSelectable(False)
            display = self.model.GetDisplayNode()
            display.SetColor(_COLOUR)
            display.SetRepresentation(display.WireframeRepresentation)
            display.SetLighting(False)
            display.SetVisibility2D(True)
        cube = vtk.vtkCubeSource()
        # Just past the points, so that it shows on the first and the last slice too.
        cube.SetBounds((bounds_of(flip_frame(points)).T + np.array([-0.1, 0.1])).ravel().tolist())
        cube.Update()
        self.model.SetAndObservePolyData(cube.GetOutput())
        self.model.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
