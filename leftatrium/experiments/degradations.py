"""The same patient from a worse or another scanner."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from leftatrium.experiments.subjects import Subject
from leftatrium.imaging.grid import unit
from leftatrium.imaging.interpolation import resampled, values_at
from leftatrium.imaging.noise import smooth_noise
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.scans import ghosted, simulate_mri

Degradation = Callable[[Subject, np.random.Generator], Subject]


def _with_voxels(subject: Subject, voxels: np.ndarray) -> Subject:
    return dataclasses.replace(subject, scan=subject.scan.with_voxels(voxels.astype(np.float32)))


def _blood(subject: Subject) -> float:
    points = subject.labels.grid.to_lps(np.argwhere(subject.labels.voxels == 1)[::17])
    return float(np.median(values_at(subject.scan, points)))


def _in_whole_chest(subject: Subject, rng: np.random.Generator) -> Subject:
    """Set off centre, with a soft seam, into a simulated chest whose own atrium it covers."""
    scan, chest = subject.scan, simulate_mri(int(rng.integers(1000)), spacing_mm=2.5)
    shift = np.eye(4)
    atrium = chest.labels.grid.to_lps(np.argwhere(chest.labels.voxels).mean(axis=0))
    shift[:3, 3] = subject.labels.grid.to_lps(np.argwhere(subject.labels.voxels).mean(0)) - atrium
    gain = _blood(subject) / _blood(Subject(chest.image, chest.labels))
    hidden = ndimage.maximum_filter(chest.labels.voxels, 5) > 0
    surroundings = Volume(chest.image.voxels * gain * ~hidden, chest.image.grid.moved(shift))
    in_plane = np.abs(scan.grid.index_to_lps[2, :3]) < 0.7 * scan.grid.spacing_mm
    extra = np.maximum(np.ceil(400 / scan.grid.spacing_mm) - scan.grid.shape, 0) * in_plane
    before = (extra * rng.uniform(0.3, 0.7, 3)).astype(int)
    grid = scan.grid.crop(
        tuple(map(slice, -before, (extra - before).astype(int) + scan.grid.shape))
    )
    weight = np.ones(scan.grid.shape, np.float32)
    for axis in np.flatnonzero(extra):
        steps = np.arange(scan.grid.shape[axis]) * scan.grid.spacing_mm[axis]
        ramp = np.clip(np.minimum(steps, steps[::-1]) / 4, 0, 1)
        weight *= np.expand_dims(ramp, tuple(other for other in range(3) if other != axis))
    own, weight = (scan.with_voxels(each).placed_on(grid).voxels for each in (scan.voxels, weight))
    voxels = weight * own + (1 - weight) * resampled(surroundings, grid, "nearest")
    return dataclasses.replace(subject, scan=Volume(voxels, grid))


def _shaded(subject: Subject, rng: np.random.Generator, strength: float) -> Subject:
    grid = subject.scan.grid
    shade = np.exp(strength * smooth_noise(rng, grid.shape, 100 / grid.spacing_mm))
    return _with_voxels(subject, subject.scan.voxels * shade)


def _noisy(subject: Subject, rng: np.random.Generator, share_of_blood: float) -> Subject:
    noise = rng.standard_normal(subject.scan.grid.shape, np.float32)
    return _with_voxels(subject, subject.scan.voxels + noise * share_of_blood * _blood(subject))


def _rescaled(subject: Subject, _rng: np.random.Generator) -> Subject:
    return _with_voxels(subject, np.abs(subject.scan.voxels.astype(np.float32)) ** 0.8 * 37 + 100)


def _thick(subject: Subject, _rng: np.random.Generator, thickness_mm: float) -> Subject:
    scan = subject.scan.canonical()
    factor = max(1, thickness_mm / scan.grid.spacing_mm[0])
    grid = scan.grid.shrink([factor, 1, 1])
    blurred = ndimage.gaussian_filter1d(scan.voxels, np.sqrt((factor**2 - 1) / 12) + 1e-3, 0)
    return dataclasses.replace(
        subject, scan=Volume(resampled(scan.with_voxels(blurred), grid, "nearest"), grid)
    )


def _turned(subject: Subject, rng: np.random.Generator, angle_deg: float) -> Subject:
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_rotvec(unit(rng.normal(size=3)) * angle_deg, True).as_matrix()
    scan, labels = (Volume(v.voxels, v.grid.moved(turn)) for v in (subject.scan, subject.labels))
    return Subject(scan, labels)


def _fainter(subject: Subject, _rng: np.random.Generator, share: float) -> Subject:
    voxels = subject.scan.voxels
    return _with_voxels(subject, voxels - np.maximum(voxels - 40, 0) * (1 - share))


def _moved(subject: Subject, rng: np.random.Generator, motion_mm: float) -> Subject:
    travel = unit(rng.normal(size=3)) * motion_mm / subject.scan.grid.spacing_mm
    return _with_voxels(subject, ghosted(subject.scan.voxels, travel))


def _unfilled(subject: Subject, _rng: np.random.Generator, share: float) -> Subject:
    """The contrast fades along the appendage, away from the atrium."""
    labels, grid = subject.labels, subject.scan.grid
    spacing_mm = labels.grid.spacing_mm
    depth = ndimage.distance_transform_edt(labels.voxels < 2, spacing_mm)
    near = ndimage.maximum_filter(labels.voxels == 1, 1 + 2 * np.ceil(1.5 / spacing_mm).astype(int))
    fading = resampled(labels.with_voxels(np.clip(depth / 10 - 0.4, 0, 1) * near), grid)
    voxels = subject.scan.voxels
    return _with_voxels(subject, voxels - np.maximum(voxels - 40, 0) * fading * (1 - share))


def _mirrored(subject: Subject, _rng: np.random.Generator) -> Subject:
    """Front and back swapped, under an unchanged header."""
    mirror = np.diag([1.0, -1, 1, 1])
    scan, labels = (Volume(v.voxels, v.grid.moved(mirror)) for v in (subject.scan, subject.labels))
    points = subject.fiducials_lps_mm
    return Subject(scan, labels, None if points is None else points * [1, -1, 1])


MILD: dict[str, dict[str, Degradation]] = {
    "la": {
        "Off centre in a whole chest": _in_whole_chest,
        "Coil shading": partial(_shaded, strength=0.25),
        "Noise, 10% of blood": partial(_noisy, share_of_blood=0.1),
        "Another intensity scale": _rescaled,
        "2.5 mm slices": partial(_thick, thickness_mm=2.5),
        "Turned by 15°": partial(_turned, angle_deg=15),
    },
    "laa": {
        "Half the contrast": partial(_fainter, share=0.5),
        "Noise, 15% of blood": partial(_noisy, share_of_blood=0.15),
        "4 mm slices": partial(_thick, thickness_mm=4),
    },
}
# Meant to do harm, which the confidence should notice.
SEVERE: dict[str, dict[str, Degradation]] = {
    "la": {
        "Noise, 50% of blood": partial(_noisy, share_of_blood=0.5),
        "Noise, 100% of blood": partial(_noisy, share_of_blood=1.0),
        "10 mm slices": partial(_thick, thickness_mm=10),
        "12 mm of motion": partial(_moved, motion_mm=12),
        "Turned by 50°": partial(_turned, angle_deg=50),
        "Mirrored front to back": _mirrored,
    },
    "laa": {
        "Noise, 60% of blood": partial(_noisy, share_of_blood=0.6),
        "9 mm slices": partial(_thick, thickness_mm=9),
        "4 mm of motion": partial(_moved, motion_mm=4),
        "9 mm of motion": partial(_moved, motion_mm=9),
        "Tip half filled": partial(_unfilled, share=0.5),
        "Tip a fifth filled": partial(_unfilled, share=0.2),
        "Mirrored front to back": _mirrored,
    },
}
