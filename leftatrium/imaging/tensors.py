"""Crossing between numpy and torch.

The last torch for Slicer on macOS (2.2.2) cannot call numpy 2, so `torch.from_numpy` and
`Tensor.numpy` fail there. The buffer protocol works everywhere.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor


def to_tensor(values: ArrayLike, device: torch.device | str = "cpu") -> Tensor:
    """As float32. On the CPU it may share the array's memory."""
    array = np.require(values, np.float32, ["C", "W"])
    return torch.frombuffer(array, dtype=torch.float32).view(array.shape).to(device)


def to_array(tensor: Tensor) -> np.ndarray:
    array = np.empty(tuple(tensor.shape), np.float32)
    to_tensor(array).copy_(tensor.detach())
    return array
