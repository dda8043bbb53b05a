"""C-arm angles that show a plane edge-on. LAO and cranial are positive."""

from __future__ import annotations

import numpy as np

from leftatrium.measure.planes import Plane

# RAO 25 with CRA 25 or CAU 25.
_USUAL_VIEWS_DEG = np.array([[-25.0, 25.0], [-25.0, -25.0]])


def detector_direction(angles_deg: np.ndarray) -> np.ndarray:
    """From the patient to the detector, in LPS."""
    primary, secondary = np.moveaxis(np.radians(angles_deg), -1, 0)
    level = np.cos(secondary)
    return np.stack([np.sin(primary) * level, -np.cos(primary) * level, np.sin(secondary)], axis=-1)


def edge_on_views(plane: Plane) -> np.ndarray:
    """Rows of primary and secondary angle, in order, with the detector in front of the patient."""
    turns = np.radians(np.arange(0, 360, 0.5))
    directions = np.column_stack([np.cos(turns), np.sin(turns)]) @ plane.axes
    in_front = directions[:, 1] <= 1e-9
    start = int(np.argmax(in_front & ~np.roll(in_front, 1)))
    x, y, z = np.roll(directions, -start, axis=0)[np.roll(in_front, -start)].T
    return np.degrees(np.column_stack([np.arctan2(x, np.abs(y)), np.arcsin(np.clip(z, -1, 1))]))


def suggested_view(plane: Plane) -> np.ndarray:
    """The edge-on view that is nearest to one of the usual two."""
    views = edge_on_views(plane)
    nearness = detector_direction(views) @ detector_direction(_USUAL_VIEWS_DEG).T
    return np.asarray(views[nearness.max(axis=1).argmax()])


def view_name(angles_deg: np.ndarray) -> str:
    primary, secondary = angles_deg
    return (
        f"{'LAO' if primary > 0 else 'RAO'} {abs(primary):.0f}°, "
        f"{'CRA' if secondary >= 0 else 'CAU'} {abs(secondary):.0f}°"
    )
