"""3D views, painted triangle by triangle, so that they need no graphics card."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb

from leftatrium.imaging.grid import bounds_of, unit
from leftatrium.measure.mesh import Mesh

_LIGHT = unit([-0.35, 0.45, 1.0])


def draw_surface(
    axes: Axes,
    mesh: Mesh,
    colours: str | np.ndarray,
    towards_viewer_lps: np.ndarray,
    lines: Sequence[tuple[np.ndarray, tuple[float, float, float]]] = (),
) -> None:
    """With the patient's head at the top. `colours` is one name, or RGB for each triangle."""
    depth = unit(towards_viewer_lps)
    right = unit(np.cross([0, 1e-6, 1], depth))
    frame = np.column_stack([right, np.cross(depth, right), depth])
    points, normals = mesh.points_lps_mm @ frame, mesh.normals @ frame
    facing = np.flatnonzero(normals[:, 2] > 0)
    order = facing[(mesh.centres_lps_mm[facing] @ depth).argsort()]
    tints = np.array(to_rgb(colours)) if isinstance(colours, str) else colours[order]
    lit = np.clip(normals[order] @ _LIGHT, 0, 1)[:, None]
    shades = np.clip(tints * (0.35 + 0.65 * lit) + 0.15 * lit**30, 0, 1)
    corners = points[mesh.triangles[order], :2]
    axes.add_collection(
        PolyCollection(corners, closed=False, facecolors=shades, antialiased=False),
        autolim=False,
    )
    for line, colour in lines:
        axes.plot(*(line @ frame)[:, :2].T, color=colour, linewidth=1.3)
    low, high = bounds_of(points)
    middle, reach = (low + high) / 2, 0.56 * (high - low)[:2].max()
    axes.set(xlim=middle[0] + np.array([-reach, reach]), ylim=middle[1] + np.array([-reach, reach]))
    axes.set_aspect("equal")
    axes.set_axis_off()
