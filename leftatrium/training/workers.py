"""Making training data in other processes, since one core cannot keep a GPU busy."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator

import torch
from torch.utils.data import DataLoader

from leftatrium.cores import usable_cores

_MOST_WORKERS = 12


def made_ahead[Made](
    make: Callable[[int], Made], numbers: range, device: torch.device
) -> Iterator[Made]:
    """`make` of each number in turn. It must be picklable, and keep to the CPU."""
    on_gpu, count = device.type == "cuda", worker_count(device)
    loader: DataLoader[Made] = DataLoader(
        numbers,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=make,  # type: ignore[arg-type]
        num_workers=count,
        # Python 3.12 would fork, which can deadlock a process that has threads.
        multiprocessing_context="spawn" if count else None,
        pin_memory=on_gpu,
        worker_init_fn=_leave_interrupts_to_parent,
        # Or starting it would draw from the generator that the step has just seeded.
        generator=torch.Generator(),
    )
    return iter(loader)


def worker_count(device: torch.device) -> int:
    """None beside training on the CPU, which needs the cores itself."""
    return min(_MOST_WORKERS, usable_cores() - 1) if device.type == "cuda" else 0


def _leave_interrupts_to_parent(_worker: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
