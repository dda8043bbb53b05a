"""Smooth random fields, for warps and shading."""

from __future__ import annotations

import numpy as np


def smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], wavelength: float | np.ndarray
) -> np.ndarray:
    """Gaussian noise of unit variance that changes over about `wavelength` voxels."""
    bases = smooth_bases(rng, shape, wavelength)
    field = rng.standard_normal([basis.shape[1] for basis in bases], dtype=np.float32)
    for basis in bases:
        field = np.tensordot(field, basis, axes=(0, 1))
    return field


def smooth_bases(
    rng: np.random.Generator, shape: tuple[int, ...], wavelength: float | np.ndarray
) -> list[np.ndarray]:
    """For each axis, the [voxel, knot] weights that turn white noise on knots into such noise."""
    bases = []
    for size, step in zip(shape, np.broadcast_to(wavelength, len(shape)), strict=True):
        knots = np.arange(-1, size / step + 2)
        squared = (np.arange(size)[:, None] / step + rng.uniform(-0.5, 0.5) - knots) ** 2
        basis = np.exp(-squared) * (squared < 12)
        bases.append((basis / np.linalg.norm(basis, axis=1, keepdims=True)).astype(np.float32))
    return bases
