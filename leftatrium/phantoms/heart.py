"""A random heart and its neighbours, in LPS mm about the centre of the appendage's ostium."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from leftatrium.imaging.grid import unit
from leftatrium.phantoms.appendage import Appendage, grow_appendage, with_folded_lobe
from leftatrium.phantoms.shapes import tube

# Each organ is a list of tubes, and each tube a list of knots (x, y, z, radius).
# fmt: off
_TEMPLATE: dict[str, list[list[list[float]]]] = {
    "atrium": [
        [[-9, 7, -15, 16], [-24, 12, -17, 19], [-42, 14, -17, 17]],
        [[-10, 6, -27, 18], [-26, 12, -30, 19], [-38, 14, -28, 15]],
    ],
    "superior vein": [[[-20, 13, -4, 12], [-8, 14, 5, 9], [4, 13, 13, 7.5], [13, 9, 21, 5.5]]],
    "other veins": [
        [[-6, 19, -15, 9], [9, 26, -12, 6.5], [24, 31, -14, 4.5]],
        [[-44, 11, -9, 11], [-60, 6, -3, 8.5], [-75, -1, 3, 5.5]],
        [[-44, 20, -25, 10], [-58, 26, -25, 7.5], [-72, 32, -27, 5]],
    ],
    "ventricle": [[[-7, -3, -36, 14], [3, -20, -46, 21], [17, -37, -56, 18], [31, -52, -64, 7]]],
    "aorta": [
        [[-10, -20, -38, 11], [-22, -23, -24, 12], [-29, -24, -10, 16.5], [-36, -25, 8, 14.5],
         [-38, -26, 32, 15.5], [-29, -14, 62, 14], [-8, 20, 68, 12.5], [0, 45, 38, 12],
         [-3, 48, 0, 11.5], [-9, 49, -110, 10.5]],
    ],
    "pulmonary artery": [
        [[-20, -58, -32, 14], [-9, -48, -5, 13], [-7, -37, 14, 13], [-10, -17, 30, 13],
         [0, 10, 40, 10], [19, 29, 27, 7.5], [27, 37, 2, 4.5]],
        [[-11, -14, 29, 12], [-34, 4, 23, 10], [-66, 8, 19, 8.5], [-84, 16, 6, 5]],
    ],
    "right heart": [
        [[-62, -17, -24, 17], [-62, -19, -48, 21], [-52, 2, -95, 11]],
        [[-55, -27, -50, 18], [-34, -51, -52, 20], [0, -69, -64, 9]],
        [[-32, -52, -48, 18], [-20, -58, -32, 14]],
    ],
    "vena cava": [[[-63, -13, -15, 11], [-63, -9, 20, 9], [-58, -12, 75, 8]]],
    "coronaries": [
        [[-22, -19, -5, 2.6], [-9, -17, -5, 2.3], [5, -27, -6, 1.9], [18, -46, -14, 1.6],
         [32, -70, -45, 1]],
        [[-9, -17, -5, 2], [4, -12, -11, 1.9], [14, -1, -18, 1.7], [15, 14, -34, 1.3]],
        [[-2, -21, -6, 1.4], [15, -23, -11, 1.2], [33, -30, -27, 0.8]],
    ],
    "cardiac vein": [
        [[19, -40, -10, 1.3], [10, -22, -8, 1.8], [12, -8, -12, 2.2], [16, 6, -20, 2.6],
         [9, 22, -40, 3.3], [-25, 22, -58, 4.5]],
    ],
    "airways": [
        [[-34, 17, 100, 8], [-32, 22, 42, 8], [-4, 27, 24, 5.5], [15, 23, 17, 4], [32, 16, 22, 2]],
        [[-32, 22, 42, 7], [-58, 26, 24, 5.5], [-78, 34, -2, 3]],
    ],
    "mediastinum": [[[-24, 5, -10, 20], [-24, 2, 12, 22], [-30, 0, 90, 18]],
                    [[-3, 8, 2, 9], [0, -20, 0, 10], [-25, -70, -25, 12]]],
    "oesophagus": [[[-26, 35, 100, 6], [-24, 38, -10, 5], [-18, 36, -100, 7]]],
    "spine": [[[-31, 58, 120, 15], [-31, 65, 0, 16], [-31, 62, -130, 18]]],
}
# fmt: on
# How each organ's knots move, per mm that the ostium lies lower.
_LOW_OSTIUM_SHIFTS: dict[str, ArrayLike] = {
    "atrium": [[0, 0, 0.1], [0, 0, 0.8], [0, 0, 0.8]],
    "superior vein": [[0, -0.1, 1], [0, -0.6, 1.1], [0, -1, 0.8], [0, -1, 0.7]],
    "other veins": [0, -0.3, 1.1],
    "pulmonary artery": [0, -0.2, 0.8],
    "airways": [0, -0.5, 0.7],
    "aorta": [0, 0, 0.4],
    "mediastinum": [0, 0, 0.8],
}
_SMALL_VESSELS = ("coronaries", "cardiac vein")


@dataclass(frozen=True, eq=False)
class Heart:
    organs: dict[str, np.ndarray]
    appendage: Appendage
    # Seeds the walls, fat and surface texture.
    seed: int


def grow_heart(rng: np.random.Generator, folded_lobes: int = 0, low_ostium_mm: float = 0) -> Heart:
    turn = Rotation.from_rotvec(rng.normal(0, 6, 3), degrees=True).as_matrix()
    size = np.exp(rng.normal(0, 0.06))
    pose = turn @ np.diag(size * np.exp(rng.normal(0, 0.04, 3)))
    tubes: dict[str, list[np.ndarray]] = {}
    for name, courses in _TEMPLATE.items():
        spread = 1.0 if name in _SMALL_VESSELS or name == "atrium" else 1.6
        shift, girth = rng.normal(0, spread, 3), size * np.exp(rng.normal(0, 0.08))
        tubes[name] = []
        for knots in map(np.array, courses):
            centres = knots[:, :3] + shift + rng.normal(0, spread, (len(knots), 3))
            centres += np.array(_LOW_OSTIUM_SHIFTS.get(name, 0)) * low_ostium_mm
            tubes[name].append(tube(np.column_stack([centres @ pose.T, knots[:, 3] * girth])))
    organs = {name: np.concatenate(parts) for name, parts in tubes.items()}

    organs["superior branches"] = _branches(rng, tubes["superior vein"][0][-1], [0.8, -0.3, 0.5])
    ends = [vessel[-1] for vessel in tubes["other veins"] + tubes["pulmonary artery"]]
    organs["lung vessels"] = np.concatenate(
        [_branches(rng, end, [np.sign(end[0]), 0.3, end[2] / 40 - 0.2]) for end in ends]
    )
    crowding = ("superior vein", "pulmonary artery", "aorta", "ventricle", "atrium")
    obstacles = np.concatenate([organs[name] for name in crowding])
    appendage = grow_appendage(rng, obstacles, rising=low_ostium_mm > 0)
    for _ in range(folded_lobes):
        appendage = with_folded_lobe(appendage, rng, obstacles)
    return Heart(organs, appendage, int(rng.integers(2**31)))


def _branches(
    rng: np.random.Generator, root: np.ndarray, direction: list[float] | np.ndarray, depth: int = 3
) -> np.ndarray:
    """A vessel's tree in the lung."""
    parts = []
    for _ in range(2):
        heading = unit(unit(direction) + rng.normal(0, 0.45, 3))
        radius = max(root[3] * rng.uniform(0.5, 0.7), 0.7)
        end = np.array([*(root[:3] + heading * rng.uniform(12, 24)), radius])
        parts.append(tube(np.array([[*root[:3], root[3] * 0.8], end])))
        if depth > 1:
            parts.append(_branches(rng, end, heading, depth - 1))
    return np.concatenate(parts)
