"""The surface-distance view: the surface coloured by its distance to a reference."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from leftatrium.errors import InputError
from leftatrium.imaging.grid import transform_points
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import Comparison, SurfaceDistances, compare_in_detail
from leftatrium.report.figures import comparison_rows
from leftatrium.slicer_app.geometry import flip_frame, frame_to_world, segment_mask, volume_of
from leftatrium.slicer_app.nodes import Node, add_node, fill_table, in_scene, remove_node
from leftatrium.slicer_app.result import Result

DISTANCE_ARRAY = "Distance (mm)"
# Blue through pale yellow to red, which readers with red-green blindness can also follow.
_COLOURS = (
    np.array([[69, 117, 180], [171, 217, 233], [255, 245, 170], [253, 160, 80], [200, 30, 35]])
    / 255
)
_HISTOGRAM_BINS = 20


def colour_at(share: float) -> list[float]:
    stops = np.linspace(0, 1, len(_COLOURS))
    return [float(np.interp(share, stops, channel)) for channel in _COLOURS.T]


class DistanceView:
    def __init__(self) -> None:
        self.comparison: Comparison | None = None
        self.distances: SurfaceDistances | None = None
        self.model: Node = None
        self.table: Node = None
        self.worst_spot: Node = None
        self._colours: Node = None
        self._result: Result | None = None

    @property
    def range_mm(self) -> float:
        """Where the colours and the histogram end."""
        worst_mm = self.comparison.hd_mm if self.comparison else None
        return max(1.0, float(np.ceil(worst_mm or 0)))

    def update(
        self, result: Result, reference: Node | None = None, segment_id: str = ""
    ) -> Comparison:
        """Compare with a segment of any segmentation, or else with the untouched prediction."""
        if result != self._result:
            self.clear()
        self._result = result
        main = result.structure.main.segment_id
        node = reference or result.prediction_node
        other = segment_mask(reference, segment_id) if reference else result.predicted_mask(main)
        if other is None:
            raise InputError("The untouched prediction was deleted. Apply again to get another.")
        to_result = np.linalg.solve(frame_to_world(result.node), frame_to_world(node))
        other = Volume(other.voxels, other.grid.moved(to_result))
        field, mask = volume_of(result.volume).grid, result.mask()
        if not mask.voxels.any():
            mask = Volume(np.zeros((1, 1, 1), bool), field.crop((slice(0, 1),) * 3))
        self.comparison, self.distances = compare_in_detail(mask, other, field=field)
        if not in_scene(self.table):
            self.table = add_node("vtkMRMLTableNode", f"{main} comparison", saved=False)
        names, values = zip(*comparison_rows(self.comparison), strict=True)
        fill_table(self.table, {"Figure": list(names), "Value": list(values)})
        remove_node(self.worst_spot)
        if self.distances is None:
            remove_node(self.model)
        else:
            self._colour_surface(result, self.distances)
        result.node.GetDisplayNode().SetSegmentVisibility3D(main, self.distances is None)
        return self.comparison

    def histogram(self) -> np.ndarray:
        """The share of both surfaces in each of equal steps from 0 to `range_mm`."""
        if self.distances is None:
            return np.zeros(_HISTOGRAM_BINS)
        areas = self.distances.both_areas_mm2
        return np.histogram(
            self.distances.both_mm, _HISTOGRAM_BINS, (0, self.range_mm), weights=areas / areas.sum()
        )[0]

    def jump_to_worst(self) -> None:
        if self.distances is None or self._result is None:
            raise InputError("There is no distance to an empty segment.")
        world = flip_frame(
            transform_points(frame_to_world(self._result.node), self.distances.worst_lps_mm)
        )
        remove_node(self.worst_spot)
        self.worst_spot = add_node("vtkMRMLMarkupsFiducialNode", "Worst spot", saved=False)
        self.worst_spot.AddControlPointWorld(
            world.tolist(), f"{self.distances.both_mm.max():.1f} mm"
        )
        self.worst_spot.SetLocked(True)
        slicer.modules.markups.logic().JumpSlicesToLocation(*world.tolist(), True)

    def clear(self) -> None:
        for node in (self.model, self.table, self.worst_spot, self._colours):
            remove_node(node)
        if self._result is not None and in_scene(self._result.node):
            main = self._result.structure.main.segment_id
            self._result.node.GetDisplayNode().SetSegmentVisibility3D(main, True)
        self.comparison = self.distances = self._result = None
        self.model = self.table = self.worst_spot = self._colours = None

    def _colour_surface(self, result: Result, distances: SurfaceDistances) -> None:
        main = result.structure.main.segment_id
        mesh = vtk.vtkPolyData()
        result.node.CreateClosedSurfaceRepresentation()
        result.node.GetClosedSurfaceRepresentation(main, mesh)
        if mesh.GetNumberOfPoints():
            # The mesh is smoothed for display, so it borrows the distances that the table is from.
            _, nearest = distances.surface.nearest(
                flip_frame(vtk_to_numpy(mesh.GetPoints().GetData()))
            )
            values = numpy_to_vtk(distances.forward_mm[nearest], deep=True)
            values.SetName(DISTANCE_ARRAY)
            mesh.GetPointData().SetScalars(values)
        if not in_scene(self.model):
            self._add_model(f"{main} surface distance")
        self.model.SetAndObservePolyData(mesh)
        self.model.SetAndObserveTransformNodeID(result.node.GetTransformNodeID())
        display = self.model.GetDisplayNode()
        display.SetActiveScalar(DISTANCE_ARRAY, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetScalarRange(0, self.range_mm)

    def _add_model(self, name: str) -> None:
        if not in_scene(self._colours):
            self._colours = add_node(
                "vtkMRMLProceduralColorNode", "Surface distance colours", saved=False
            )
            function = vtk.vtkDiscretizableColorTransferFunction()
            for share, colour in zip(
                np.linspace(0, 1, len(_COLOURS)), _COLOURS.tolist(), strict=True
            ):
                function.AddRGBPoint(share, *colour)
            self._colours.SetAndObserveColorTransferFunction(function)
        self.model = add_node("vtkMRMLModelNode", name, saved=False)
        display = self.model.GetDisplayNode()
        display.SetAndObserveColorNodeID(self._colours.GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarVisibility(True)
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(3)
        legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(self.model)
        legend.SetSaveWithScene(False)
        legend.SetTitleText(DISTANCE_ARRAY)
        legend.SetLabelFormat("%.1f")
