"""The measurement view: a table, the planes, their contours and the centreline."""

from __future__ import annotations

import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from leftatrium.imaging.grid import LPS_TO_RAS, transform_points
from leftatrium.measure.appendage import AppendageFigures
from leftatrium.measure.planes import Plane
from leftatrium.measure.structures import Figures
from leftatrium.report.figures import figure_tables
from leftatrium.slicer_app.geometry import flip_frame, frame_to_world
from leftatrium.slicer_app.nodes import Node, add_node, fill_table, in_scene, remove_node
from leftatrium.slicer_app.planes import TITLES, PlaneNodes
from leftatrium.slicer_app.result import Result

_CURVE_STEP_MM = 3.0


class FigureView:
    def __init__(self) -> None:
        self.table: Node = None
        self.contours: Node = None
        self.centreline: Node = None

    def update(self, result: Result, figures: Figures, first: str = "") -> None:
        """`first` is the plane whose figures lead the table."""
        name = result.structure.main.segment_id
        if not in_scene(self.table):
            self.table = add_node("vtkMRMLTableNode", f"{name} measurements", saved=False)
        # Beside the controls, so that its figures are in sight during a drag.
        lead = TITLES.get(first, "?").split()[0]
        tables = sorted(figure_tables(figures).items(), key=lambda t: not t[0].startswith(lead))
        rows = [row for title, part in tables for row in [(title.upper(), ""), *part]]
        names, values = zip(*rows, strict=True)
        fill_table(self.table, {"Figure": list(names), "Value": list(values)})
        self._draw_contours(result, [each.contour_lps_mm for each in figures.sections.values()])
        if isinstance(figures, AppendageFigures):
            # Where no ostium was found, the user gets a plane to drag there.
            middle = Plane.through(figures.shape.mesh.points_lps_mm.mean(axis=0), [1, -1, 1])
            centred = {key: each.plane for key, each in figures.sections.items()}
            PlaneNodes(result.volume, result.frame).place(
                {"ostium": middle} | figures.planes | centred
            )
            self._draw_centreline(result, figures)

    def clear(self) -> None:
        for node in (self.table, self.contours, self.centreline):
            remove_node(node)
        self.table = self.contours = self.centreline = None

    def _draw_contours(self, result: Result, contours: list[np.ndarray]) -> None:
        if not in_scene(self.contours):
            self.contours = add_node("vtkMRMLModelNode", "Measured contours", saved=False)
            self.contours.SetSelectable(False)
            display = self.contours.GetDisplayNode()
            display.SetColor(1, 1, 1)
            display.SetLineWidth(3)
            display.SetLighting(False)
        points, lines, data = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
        points.SetData(numpy_to_vtk(flip_frame(np.vstack([np.empty((0, 3)), *contours])), True))
        start = 0
        for contour in contours:
            lines.InsertNextCell(len(contour), list(range(start, start + len(contour))))
            start += len(contour)
        data.SetPoints(points)
        data.SetLines(lines)
        # A line has no cut with a slice that it lies in, but a tube has.
        tubes = vtk.vtkTubeFilter()
        tubes.SetInputData(data)
        tubes.SetRadius(0.2)
        tubes.SetNumberOfSides(4)
        tubes.Update()
        self.contours.SetAndObservePolyData(tubes.GetOutput())
        self.contours.SetAndObserveTransformNodeID(result.volume.GetTransformNodeID())
        self.contours.GetDisplayNode().SetVisibility2D(True)

    def _draw_centreline(self, result: Result, figures: AppendageFigures) -> None:
        line = figures.centreline
        if line is None:
            remove_node(self.centreline)
            return
        if not in_scene(self.centreline):
            self.centreline = add_node("vtkMRMLMarkupsCurveNode", "Centreline", saved=False)
            self.centreline.SetLocked(True)
            display = self.centreline.GetDisplayNode()
            display.SetSelectedColor(1, 1, 1)
            display.SetGlyphScale(1)
            display.SetPropertiesLabelVisibility(False)
        along = np.linspace(0, line.length_mm, int(line.length_mm / _CURVE_STEP_MM) + 2)
        world = transform_points(LPS_TO_RAS @ frame_to_world(result.volume), line.at(along))
        points = vtk.vtkPoints()
        points.SetData(numpy_to_vtk(world, deep=True))
        self.centreline.SetControlPointPositionsWorld(points)
