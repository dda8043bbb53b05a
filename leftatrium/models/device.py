"""Where torch runs."""

from __future__ import annotations

from collections.abc import Callable

import torch

from leftatrium.errors import InputError


def choose_device(name: str) -> torch.device:
    """'auto' is the GPU where there is one."""
    if name not in ("auto", "cpu", "cuda"):
        raise InputError(f"The device must be auto, cpu or cuda, not {name!r}.")
    has_gpu = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not has_gpu:
        raise InputError("torch finds no CUDA GPU on this computer. Choose the device auto or cpu.")
    return torch.device("cuda" if has_gpu else "cpu")


def infer_on[Outcome](
    device: torch.device, work: Callable[[torch.device], Outcome], note: Callable[[str], None]
) -> Outcome:
    """Do the work on a device, and again on the CPU if the GPU's memory runs out."""
    with torch.no_grad():
        try:
            return work(device)
        except torch.cuda.OutOfMemoryError:
            note("The GPU ran out of memory, so the CPU was used.")
        # Outside the handler, whose traceback still holds the tensors.
        torch.cuda.empty_cache()
        return work(torch.device("cpu"))
