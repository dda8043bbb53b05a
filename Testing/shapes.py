"""Appendages and atria whose true measurements are known in closed form."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from leftatrium import Volume


@dataclass
class Truth:
    """The ostium is the plane z = 0 about the origin, and the shape lies above it."""

    inside: object
    reach: tuple
    diameters: tuple
    length: float
    volume_mm3: float | None
    bend: float = 180
    lobes: int = 1


def elliptic(a=13, b=8, length=36):
    """An elliptic tube, closed by half an ellipsoid."""
    straight = length - b

    def inside(x, y, z):
        return (z > 0) & ((x / a) ** 2 + (y / b) ** 2 + (np.maximum(z - straight, 0) / b) ** 2 < 1)

    volume = np.pi * a * b * (straight + 2 * b / 3)
    return Truth(inside, ((-a, -b, 0), (a, b, length)), (2 * a, 2 * b), length, volume)


def tapered(base=11, tip=4, straight=34):
    def inside(x, y, z):
        radius = np.interp(z, [0, straight], [base, tip])
        return (z > 0) & (x**2 + y**2 + np.maximum(z - straight, 0) ** 2 < radius**2)

    volume = np.pi * (straight * (base**2 + base * tip + tip**2) + 2 * tip**3) / 3
    reach = (-base, -base, 0), (base, base, straight + tip)
    return Truth(inside, reach, (2 * base, 2 * base), straight + tip, volume)


def folded(radius=10, length=36, fold_at=11, clearance=0.5):
    """A round tube with a fold, 4 mm thick, that stops just short of its axis."""
    tube = elliptic(radius, radius, length)

    def inside(x, y, z):
        return tube.inside(x, y, z) & ~((x > clearance) & (z > fold_at) & (z < fold_at + 4))

    return Truth(inside, tube.reach, tube.diameters, length, None)


def _distance_to_segment(x, y, z, start, end):
    points, step = np.stack([x, y, z], axis=-1) - start, np.subtract(end, start)
    along = np.clip(points @ step / (step @ step), 0, 1)
    return np.linalg.norm(points - along[..., None] * step, axis=-1)


def bent(turn_deg=90, radius=6, leg=16, arc=11):
    """A straight leg, an arc, and another leg with a round end."""
    turn = np.radians(turn_deg)
    corner = np.array([arc * (1 - np.cos(turn)), 0, leg + arc * np.sin(turn)])
    end = corner + leg * np.array([np.sin(turn), 0, np.cos(turn)])

    def inside(x, y, z):
        angle = np.arctan2(z - leg, arc - x)
        in_arc = (np.hypot(np.hypot(z - leg, arc - x) - arc, y) < radius) & (angle >= 0)
        legs = [((0, 0, 0), (0, 0, leg)), (corner, end)]
        near = np.minimum(*(_distance_to_segment(x, y, z, *each) for each in legs))
        return (z > 0) & ((near < radius) | (in_arc & (angle <= turn)))

    axis = 2 * leg + arc * turn
    reach = (-radius, -radius, 0), (end[0] + radius, radius, max(end[2], leg + arc) + radius)
    volume = np.pi * radius**2 * (axis + 2 * radius / 3)
    return Truth(inside, reach, (2 * radius,) * 2, axis + radius, volume, 180 - turn_deg)


def branched(count=2, radius=8, straight=38):
    """A round tube with side lobes of 3.5 mm radius."""
    sides = [((0, 0, 14), (17, 0, 22)), ((0, 0, 20), (-10, 14, 27)), ((0, 0, 16), (-7, -18, 16))]

    def inside(x, y, z):
        shape = _distance_to_segment(x, y, z, (0, 0, 0), (0, 0, straight)) < radius
        for side in sides[:count]:
            shape |= _distance_to_segment(x, y, z, *side) < 3.5
        return shape & (z > 0)

    reach = (-15, -22, 0), (21, 18, straight + radius)
    return Truth(inside, reach, (2 * radius,) * 2, straight + radius, None, lobes=count + 1)


@dataclass
class Posed:
    mask: Volume
    atrium: Volume
    centre: np.ndarray
    normal: np.ndarray


def voxelise(truth, spacing, seed=None):
    """At a random pose, on a slab of atrium. Without a seed it stays as it is."""
    rng = np.random.default_rng(seed or 0)
    turn = np.eye(3) if seed is None else Rotation.random(random_state=seed).as_matrix()
    centre = np.zeros(3) if seed is None else rng.uniform(-100, 100, 3)
    corners = np.stack(np.meshgrid(*np.transpose(truth.reach)), axis=-1).reshape(-1, 3) @ turn.T
    spacing = np.broadcast_to(spacing, 3)
    low = corners.min(axis=0) - 5 - rng.random(3) * spacing
    sizes = np.ceil((corners.max(axis=0) + 5 - low) / spacing).astype(int)
    points = np.moveaxis(np.indices(sizes, np.float32), 0, -1) * spacing + low
    x, y, z = (points @ turn).T
    matrix = np.diag([*spacing, 1.0])
    matrix[:3, 3] = low + centre
    mask, atrium = truth.inside(x, y, z), (z <= 0) & (np.hypot(x, y) < 18)
    return Posed(Volume.from_ijk(mask, matrix), Volume.from_ijk(atrium, matrix), centre, turn[:, 2])


VEINS = {
    "right superior": ((-1, 0, 0.55), 8),
    "right inferior": ((-1, 0.5, -0.45), 7),
    "left superior": ((1, 0.25, 0.6), 7.5),
    "left inferior": ((1, 0.6, -0.35), 6),
    "right middle": ((-1, 0.9, 0.2), 4),
}


def atrium(radii=(32, 22, 27), veins=4, appendage=True):
    """An ellipsoid with tubes for its veins, and one to the left and front for its appendage."""
    tubes = [*VEINS.values()][:veins] + [((0.8, -0.8, 0.2), 7)] * appendage

    def inside(x, y, z):
        shape = (x / radii[0]) ** 2 + (y / radii[1]) ** 2 + (z / radii[2]) ** 2 < 1
        for direction, radius in tubes:
            wall = np.divide(direction, np.linalg.norm(np.divide(direction, radii)))
            end = wall * (1 + 14 / np.linalg.norm(wall))
            shape |= _distance_to_segment(x, y, z, (0, 0, 0), end) < radius
        return shape

    return Truth(inside, ((-52, -42, -36), (52, 42, 42)), (), 0, 4 / 3 * np.pi * np.prod(radii))
