"""Draw the icons and the guides' pictures again, all from phantoms.

python Testing/tools/draw_pictures.py
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
import vtk
from matplotlib.figure import Figure

from leftatrium.measure.mesh import Mesh
from leftatrium.phantoms.scans import example_ct, example_mri
from leftatrium.report.surfaces import draw_surface

from helpers import ROOT
from slicer_host.desktop import Desktop, slicer
from slicer_host.pythonqt import unwrap

SCREENSHOTS = ROOT / "Resources" / "Screenshots"


def draw_icon(mask, colour, view, *paths):
    figure = Figure(figsize=(1, 1))
    draw_surface(figure.add_axes((0, 0, 1, 1)), Mesh.of(mask), colour, np.array(view))
    for path in paths:
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(ROOT / path, dpi=128, transparent=True)


def draw_panel(desktop, module, name):
    panel = desktop.select(module)
    phantom = panel.logic.load_example()
    desktop.settle()
    desktop.apply(panel)
    desktop.click(panel.measurements.show)
    widget = unwrap(panel.parent)
    widget.resize(540, 100)
    desktop.settle()
    widget.resize(540, widget.layout().heightForWidth(540) + 40)
    widget.grab().save(str(SCREENSHOTS / name))
    return panel, phantom


def draw_distances(panel, phantom):
    """The module's own mesh and colours, in a plain VTK window."""
    reading = phantom.mask.voxels
    reading[np.flatnonzero(reading.any(axis=(1, 2)))[-8] :] = 0
    truth = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    truth.SetReferenceImageGeometryParameterFromVolumeNode(panel.logic.volume)
    truth.GetSegmentation().AddEmptySegment("LAA")
    slicer.util.updateSegmentBinaryLabelmapFromArray(reading, truth, "LAA", panel.logic.volume)
    view = panel.distance.view
    view.update(panel.logic.result, truth, "LAA")
    from leftatrium.slicer_app.distance_view import colour_at

    colours = vtk.vtkColorTransferFunction()
    for share in np.linspace(0, 1, 9):
        colours.AddRGBPoint(share * view.range_mm, *colour_at(share))
    mapper, actor, legend = vtk.vtkPolyDataMapper(), vtk.vtkActor(), vtk.vtkScalarBarActor()
    mapper.SetInputData(view.model.GetPolyData())
    mapper.SetLookupTable(colours)
    actor.SetMapper(mapper)
    legend.SetLookupTable(colours)
    legend.SetTitle("mm")
    legend.SetLabelFormat("%.1f")
    legend.SetMaximumWidthInPixels(55)
    renderer, window = vtk.vtkRenderer(), vtk.vtkRenderWindow()
    renderer.AddActor(actor)
    renderer.AddViewProp(legend)
    renderer.SetBackground(0.2, 0.22, 0.25)
    renderer.GetActiveCamera().SetPosition(0.5, 1, 0.3)
    renderer.GetActiveCamera().SetViewUp(0, 0, 1)
    renderer.ResetCamera()
    renderer.GetActiveCamera().Zoom(1.25)
    window.SetOffScreenRendering(True)
    window.SetSize(640, 420)
    window.AddRenderer(renderer)
    window.Render()
    grabber, writer = vtk.vtkWindowToImageFilter(), vtk.vtkPNGWriter()
    grabber.SetInput(window)
    writer.SetInputConnection(grabber.GetOutputPort())
    writer.SetFileName(str(SCREENSHOTS / "surface-distance.png"))
    writer.Write()


if __name__ == "__main__":
    icon = "{0}Segmentation/Resources/Icons/{0}Segmentation.png".format
    draw_icon(example_ct().mask, "#f2bf4d", (-0.4, -0.8, 0.4), icon("LAA"))
    draw_icon(example_mri().mask, "#d9735c", (0, 1, 0.3), icon("LA"), "Resources/LeftAtrium.png")
    SCREENSHOTS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        desktop = Desktop(scratch)
        draw_panel(desktop, "LASegmentation", "atrium-panel.png")
        desktop.quit()
        draw_distances(*draw_panel(desktop, "LAASegmentation", "appendage-panel.png"))
        desktop.quit()
