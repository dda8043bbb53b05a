"""Meshes for printing, mapping and simulation. All are in LPS, and name no patient."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData

from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.grid import unit
from leftatrium.measure.mesh import Mesh

CARP_SUFFIXES = (".pts", ".elem", ".lon")
# Slicer reads the frame from here.
_HEADER = "leftatrium SPACE=LPS"


def mesh_paths(path: Path) -> list[Path]:
    """The files that `write_mesh` makes."""
    if path.suffix.lower() in CARP_SUFFIXES:
        return [path.with_suffix(suffix) for suffix in CARP_SUFFIXES]
    if path.suffix.lower() not in _WRITERS:
        raise InputError(
            f"Cannot write {path}: its name must end in .stl, .ply, .vtp, .vtk (CARTO), "
            ".pts (openCARP) or .dcm (DICOM SEG)."
        )
    return [path]


def write_mesh(mesh: Mesh, path: str | Path) -> None:
    """The name's ending picks the format."""
    with contextlib.ExitStack() as drafts:
        for each in mesh_paths(Path(path)):
            # In lower case, or VTK adds an ending of its own.
            suffix = each.suffix.lower()
            _WRITERS[suffix](mesh, drafts.enter_context(written_whole(each, f"mesh{suffix}")))


def polydata(points: np.ndarray, triangles: np.ndarray) -> Any:
    data, cells = vtkPolyData(), vtkCellArray()
    data.SetPoints(vtkPoints())
    data.GetPoints().SetData(numpy_to_vtk(points.astype(np.float32), deep=True))
    cells.SetData(3, numpy_to_vtkIdTypeArray(triangles.astype(np.int64).ravel(), deep=True))
    data.SetPolys(cells)
    return data


def _run(writer: Any, mesh: Mesh, path: Path) -> None:
    writer.SetInputData(polydata(mesh.points_lps_mm, mesh.triangles))
    writer.SetFileName(str(path))
    if not writer.Write() or writer.GetErrorCode():
        raise OSError("the disk is full or cannot be written to")


def _write_stl(mesh: Mesh, path: Path) -> None:
    from vtkmodules.vtkIOGeometry import vtkSTLWriter

    writer = vtkSTLWriter()
    writer.SetFileTypeToBinary()
    writer.SetHeader(_HEADER)
    _run(writer, mesh, path)


def _write_ply(mesh: Mesh, path: Path) -> None:
    from vtkmodules.vtkIOPLY import vtkPLYWriter

    writer = vtkPLYWriter()
    writer.AddComment(_HEADER)
    _run(writer, mesh, path)


def _write_vtp(mesh: Mesh, path: Path) -> None:
    from vtkmodules.vtkIOXML import vtkXMLPolyDataWriter

    writer = vtkXMLPolyDataWriter()
    writer.SetDataModeToBinary()
    writer.SetCompressorTypeToNone()
    _run(writer, mesh, path)


def _lines(layout: str, rows: np.ndarray) -> str:
    return (layout + "\n") * len(rows) % tuple(rows.ravel().tolist())


def _write_carto(mesh: Mesh, path: Path) -> None:
    """In the old layout, which VTK's own writer has left behind."""
    points, triangles = mesh.points_lps_mm, mesh.triangles
    path.write_text(
        "# vtk DataFile Version 3.0\nPatientData Anonymous Anonymous 00000000\nASCII\n"
        f"DATASET POLYDATA\nPOINTS {len(points)} float\n{_lines('%.4f %.4f %.4f', points)}"
        f"POLYGONS {len(triangles)} {4 * len(triangles)}\n{_lines('3 %d %d %d', triangles)}"
    )


def _write_carp_points(mesh: Mesh, path: Path) -> None:
    micrometres = mesh.points_lps_mm * 1000
    path.write_text(f"{len(micrometres)}\n{_lines('%.1f %.1f %.1f', micrometres)}")


def _write_carp_elements(mesh: Mesh, path: Path) -> None:
    path.write_text(f"{len(mesh.triangles)}\n{_lines('Tr %d %d %d 1', mesh.triangles)}")


def _write_carp_fibres(mesh: Mesh, path: Path) -> None:
    """A mask has no fibres. openCARP needs the file, so each triangle gets its first edge."""
    edges = np.diff(mesh.points_lps_mm[mesh.triangles[:, :2]], axis=1)[:, 0]
    path.write_text(f"1\n{_lines('%.5f %.5f %.5f', unit(edges))}")


_WRITERS: dict[str, Callable[[Mesh, Path], None]] = {
    ".stl": _write_stl,
    ".ply": _write_ply,
    ".vtp": _write_vtp,
    ".vtk": _write_carto,
    ".pts": _write_carp_points,
    ".elem": _write_carp_elements,
    ".lon": _write_carp_fibres,
}
