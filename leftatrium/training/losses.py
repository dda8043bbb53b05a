"""Loss functions. Targets may be soft: a voxel's share that lies inside the label."""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from leftatrium.imaging.tensors import to_array, to_tensor

DRAIN = -1.0
CONTOUR_WEIGHT = 0.03


def dice_loss(probability: Tensor, target: Tensor) -> Tensor:
    """One minus the soft Dice coefficient of the whole batch."""
    squares = probability.square().sum() + target.square().sum()
    return 1 - (2 * (probability * target).sum() + 1) / (squares + 1)


def dice_and_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, target)
    return dice_loss(logits.sigmoid(), target) + entropy


def sobel_edges(values: Tensor) -> Tensor:
    """|Sx * v| + |Sy * v| + |Sz * v| over the last three axes, without their outer layer."""
    edges = []
    for direction in (-3, -2, -1):
        filtered = values
        for axis in (-3, -2, -1):
            before, middle, after = (
                filtered.narrow(axis, start, filtered.shape[axis] - 2) for start in range(3)
            )
            filtered = after - before if axis == direction else before + 2 * middle + after
        edges.append(filtered.abs())
    return edges[0] + edges[1] + edges[2]


def distance_to_contour(mask: np.ndarray) -> np.ndarray:
    """Distance in voxels to the layers on either side of the mask's surface."""
    contour = ndimage.binary_dilation(mask) ^ ndimage.binary_erosion(mask, border_value=1)
    return ndimage.distance_transform_edt(~contour) if contour.any() else np.ones(mask.shape)


def contour_loss(probability: Tensor, target: Tensor) -> Tensor:
    """Jia's equation 3, per unit of true contour, for [batch, 1, z, y, x].

    It scores a mask and its inverse alike, so it is only ever added to Dice. The distances come
    from the target as augmented.
    """
    distances = np.stack([distance_to_contour(mask[0] > 0.5) for mask in to_array(target)])
    weights = to_tensor(distances[:, None, 1:-1, 1:-1, 1:-1], target.device) + DRAIN
    return (sobel_edges(probability) * weights).sum() / torch.clamp(sobel_edges(target).sum(), 1e3)
