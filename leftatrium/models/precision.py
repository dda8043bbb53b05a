"""bfloat16, on the processors that have it. Elsewhere it is emulated, and far slower."""

from __future__ import annotations

import functools

import torch
from torch import Tensor, nn


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # Older releases of torch cannot tell.
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def run_mixed(network: nn.Module, inputs: Tensor) -> Tensor:
    """The network's output in full precision, reached in mixed precision."""
    with torch.autocast(inputs.device.type, torch.bfloat16, enabled=has_bfloat16(inputs.device)):
        return network(inputs).float()
