"""Crossing between numpy and torch.

The last torch for Slicer on macOS (2.2.2) cannot call numpy 2, so `torch.from_numpy` and
`Tensor.numpy` fail there. The buffer protocol works everywhere.
"""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

_NARROW_TYPES = {
    np.dtype(bool): torch.bool,
    np.dtype(np.uint8): torch.uint8,
    np.dtype(np.int16): torch.int16,
}


def to_tensor(values: ArrayLike, device: torch.device | str = "cpu") -> Tensor:
    """As float32. On the CPU it may share the array's memory."""
    values = np.asarray(values)
    # A GPU widens faster than the bus carries.
    narrow = _NARROW_TYPES.get(values.dtype) if str(device) != "cpu" else None
    array = np.require(values, None if narrow else np.float32, ["C", "W"])
    tensor = torch.frombuffer(array, dtype=narrow or torch.float32).view(array.shape)
    return tensor.to(device, non_blocking=True).float()


def to_array(tensor: Tensor) -> np.ndarray:
    array = np.empty(tuple(tensor.shape), np.float32)
    to_tensor(array).copy_(tensor.detach())
    return array
