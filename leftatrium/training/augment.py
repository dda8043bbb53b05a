"""Random changes of pose and of brightness, shared by both trainers."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from leftatrium.imaging.grid import Grid
from leftatrium.imaging.noise import smooth_bases
from leftatrium.imaging.sampling import Field, filter_axes
from leftatrium.imaging.tensors import to_tensor


def random_pose(
    rng: np.random.Generator, turn_deg: float, zoom: float, stretch: float
) -> np.ndarray:
    """A 3x3 rotation and scaling. The arguments are standard deviations."""
    rotation = Rotation.from_rotvec(rng.normal(0, turn_deg, 3), degrees=True).as_matrix()
    scales = np.exp(rng.normal(0, zoom) + rng.normal(0, stretch, 3))
    return np.asarray(rotation @ np.diag(scales))


def wrong_orientation(rng: np.random.Generator) -> np.ndarray:
    """What a wrong header does to a scan: one axis mirrored, or the axes swapped as well."""
    if rng.random() < 0.7:
        return np.diag(np.where(np.arange(3) == rng.integers(3), -1.0, 1.0))
    swapped = np.eye(3)[[[0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]][rng.integers(5)]]
    return np.asarray(swapped * rng.choice([-1, 1], 3))


def posed(grid: Grid, pose: np.ndarray, origin_lps_mm: np.ndarray) -> Grid:
    """A grid that was laid out about (0, 0, 0), turned by a pose and moved into a scan."""
    placement = np.eye(4)
    placement[:3, :3], placement[:3, 3] = pose, origin_lps_mm
    return grid.moved(placement)


def random_motion(rng: np.random.Generator, image: Tensor, grid: Grid, travel_mm: float) -> Tensor:
    """The mean of two or three places of the heart, about its true one."""
    shares = rng.dirichlet([6.0] * rng.integers(2, 4))
    places = rng.normal(0, travel_mm / np.sqrt(6), (len(shares), 3))
    moved, still = torch.zeros_like(image), Field(image[None], grid)
    for share, place in zip(shares, places - shares @ places, strict=True):
        moved += still.sample(posed(grid, np.eye(3), place))[0] * share
    return moved


def random_field(
    rng: np.random.Generator, grid: Grid, wavelength_mm: float, device: torch.device
) -> Tensor:
    return _random_fields(rng, 1, grid, wavelength_mm, device)[0]


def random_warp(
    rng: np.random.Generator, grid: Grid, size_mm: float, wavelength_mm: float, device: torch.device
) -> Tensor:
    fields = _random_fields(rng, 3, grid, wavelength_mm, device)
    return torch.stack(fields.unbind(), dim=-1) * size_mm


def _random_fields(
    rng: np.random.Generator, count: int, grid: Grid, wavelength_mm: float, device: torch.device
) -> Tensor:
    bases = smooth_bases(rng, grid.shape, wavelength_mm / grid.spacing_mm)
    knots = rng.standard_normal([count, *(basis.shape[1] for basis in bases)])
    return filter_axes(to_tensor(knots, device), [to_tensor(basis, device) for basis in bases])
