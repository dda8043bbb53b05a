"""Jin's dense 3D CRF (equations 5 to 10), solved by mean field for two classes."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.kernels import AppearanceKernel, SmoothnessKernel
from leftatrium.errors import InputError
from leftatrium.imaging.grid import Window
from leftatrium.imaging.tensors import to_array, to_tensor

# A background voxel with log-odds this far beyond the reach of any message is settled.
_SETTLED_LOG_ODDS = 3.0


def refine(
    logits: Tensor, intensity: Tensor, spacing_mm: np.ndarray, settings: CRFSettings
) -> Tensor:
    """The CRF's log-odds of the appendage, from the FCN's. All are shaped [z, y, x]."""
    smoothness_sigmas = settings.smoothness_sigma_mm / spacing_mm
    appearance_sigmas = settings.appearance_sigma_mm / spacing_mm
    if settings.backend == "pydensecrf":
        return _pydensecrf(logits, intensity, smoothness_sigmas, appearance_sigmas, settings)
    reach = settings.smoothness_weight + settings.appearance_weight + _SETTLED_LOG_ODDS
    window = _window_round(logits > -reach, 3 * np.maximum(smoothness_sigmas, appearance_sigmas))
    refined = logits.clone()
    if window is None:
        return refined
    unary = logits[window].contiguous()
    smoothness = SmoothnessKernel(unary, smoothness_sigmas)
    appearance = AppearanceKernel(intensity[window], appearance_sigmas, settings.intensity_sigma)
    beta = beta_factor(unary.sigmoid()) if settings.beta else None
    belief, vote, message = unary.clone(), torch.empty_like(unary), torch.empty_like(unary)

    def pass_messages(start: Tensor, total: Tensor) -> None:
        torch.add(start, smoothness(vote), alpha=2 * settings.smoothness_weight, out=total)
        appearance.add_to(total, vote, 2 * settings.appearance_weight)

    for _ in range(settings.iterations):
        # Half of Q(appendage) - Q(background).
        torch.sigmoid(belief, out=vote).sub_(0.5)
        if beta is not None:
            # The sum over j of (βi + βj) Kij Qj is βi K(Q)i + K(βQ)i.
            pass_messages(unary.new_zeros(()), message)
            torch.addcmul(unary, beta, message, out=message)
            vote *= beta
        pass_messages(unary if beta is None else message, belief)
    refined[window] = belief
    return refined


def beta_factor(probability: Tensor) -> Tensor:
    """The root mean square difference from the six face neighbours, so the axes count alike."""
    squares = torch.zeros_like(probability)
    for axis, size in enumerate(probability.shape):
        steps = probability.diff(dim=axis).square_()
        squares.narrow(axis, 0, size - 1).add_(steps)
        squares.narrow(axis, 1, size - 1).add_(steps)
    # The floor keeps denormal numbers out of the filters.
    return squares.div_(6).clamp_(min=1e-12).sqrt_()


def _window_round(mask: Tensor, margins: np.ndarray) -> Window | None:
    planes = mask.amax(dim=0)
    window = []
    for filled, margin in zip(
        (mask.amax(dim=(1, 2)), planes.amax(dim=1), planes.amax(dim=0)), margins, strict=True
    ):
        indices = filled.nonzero().flatten().tolist()
        if not indices:
            return None
        window.append(slice(max(0, indices[0] - int(margin) - 1), indices[-1] + int(margin) + 2))
    return tuple(window)


def _pydensecrf(
    logits: Tensor,
    intensity: Tensor,
    smoothness_sigmas: np.ndarray,
    appearance_sigmas: np.ndarray,
    settings: CRFSettings,
) -> Tensor:
    try:
        from pydensecrf.densecrf import DenseCRF
    except ImportError as error:
        raise InputError(
            "This back end needs the package pydensecrf2, which pip can build only for Python "
            "3.12. Our own plain CRF needs nothing more."
        ) from error
    unary = to_array(logits).ravel()
    positions = np.indices(logits.shape, dtype=np.float32).reshape(3, -1)
    brightness = to_array(intensity).reshape(1, -1) / settings.intensity_sigma
    crf = DenseCRF(unary.size, 2)
    crf.setUnaryEnergy(np.stack([np.zeros_like(unary), -unary]))
    for features, weight in [
        (positions / smoothness_sigmas[:, None], settings.smoothness_weight),
        (
            np.vstack([positions / appearance_sigmas[:, None], brightness]),
            settings.appearance_weight,
        ),
    ]:
        crf.addPairwiseEnergy(np.ascontiguousarray(features, np.float32), compat=weight)
    background, appendage = np.log(np.asarray(crf.inference(settings.iterations)) + 1e-30)
    return to_tensor(appendage - background, logits.device).view(logits.shape)
