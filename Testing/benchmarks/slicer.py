"""The panels with a warm worker, on real MRML and Qt. Nothing is rendered."""

import statistics
import time

import numpy as np

from leftatrium.segmenting import segment

from .tools import ct, heading, mri, row, seconds
from slicer_host.desktop import Desktop
from slicer_host.scene import add_points, add_scan
from slicer_host.widgets import QFileDialog


def until(desktop, action, done):
    """The seconds until the panel has answered, and the longest that it was deaf meanwhile."""
    marks = [time.perf_counter()]
    action()
    marks.append(time.perf_counter())
    desktop.wait_until(lambda: marks.append(time.perf_counter()) or done())
    return marks[-1] - marks[0], np.diff(marks).max()


def run(folder):
    desktop = Desktop(folder)
    heading("In the panel", "Seconds", "Longest stall (ms)", "Library (s)", "Over the library")
    time_panel(desktop, "LASegmentation", "640×640×88", mri().image, None)
    panel = time_panel(desktop, "LAASegmentation", "512×512×300", ct().image, ct().fiducials_lps_mm)
    section = panel.measurements
    plane = section._watched["ostium"]

    def drag():
        plane.SetCenterWorld(
            np.add(plane.GetCenterWorld(), np.multiply(plane.GetNormalWorld(), 0.1))
        )

    drags = [until(desktop, drag, lambda: not section.timer.active) for _ in range(15)]
    total, stall = map(statistics.median, zip(*drags, strict=True))
    row("Dragging the ostium, and both zones with it", total, round(stall * 1000), "", "")
    time_outputs(desktop, panel, folder)
    desktop.quit()


def time_outputs(desktop, panel, folder):
    panel.annotation.data_set.currentPath = str(folder / "training-set")
    QFileDialog.answers += [str(folder / "panel.html"), str(folder / "panel.stl")]
    for name, button, done in [
        ("Confirm", panel.measurements.confirm, lambda: True),
        ("Write the report", panel.report.report, lambda: not panel.report.writing.busy),
        ("Export the mesh", panel.report.mesh, lambda: True),
        ("Save as training case", panel.annotation.save, lambda: not panel.annotation.saving.busy),
    ]:
        total, stall = until(desktop, button.click, done)
        row(name, total, round(stall * 1000), "", "")


def time_panel(desktop, module, size, scan, points):
    panel = desktop.select(module)
    panel.scan.selector.setCurrentNode(add_scan(scan))
    if points is not None:
        panel.points.selector.setCurrentNode(add_points(points))
    desktop.apply(panel)
    runs = [until(desktop, panel.run.apply.click, lambda: not panel.run.working) for _ in range(5)]
    total, stall = map(statistics.median, zip(*runs, strict=True))
    library = seconds(lambda: segment(panel.logic.structure.key, scan, points).mask)
    row(f"{module}: Apply, {size}", total, round(stall * 1000), library, f"{total / library:.2f}x")
    for name, button, done in [
        ("coloured surface", panel.distance.show, lambda: panel.distance.view.model),
        ("measurements", panel.measurements.show, lambda: panel.measurements.view.table),
    ]:
        total, stall = until(desktop, button.click, done)
        row(f"{module}: {name}", total, round(stall * 1000), "", "")
    return panel
