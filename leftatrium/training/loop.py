"""The training loop: seeded, resumable, and bounded by time or by steps."""

from __future__ import annotations

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.training.optimiser import optimisers_for

_SAVE_EVERY_S = 60.0
_WARM_UP, _DECAY_FROM = 0.02, 0.25


@dataclass(frozen=True)
class Step:
    number: int
    rng: np.random.Generator
    statistics_frozen: bool


# Given the stage's name, its share done, and the latest loss if it has one.
Reporter = Callable[[str, float, float | None], None]


@dataclass(frozen=True)
class Budget:
    """How long to train. A count of steps repeats exactly; minutes depend on the machine."""

    minutes: float | None = None
    steps: int | None = None

    def share(self, part: float) -> Budget:
        if self.steps is not None:
            return Budget(steps=max(1, round(self.steps * part)))
        return Budget(minutes=(self.minutes or 0) * part)

    def used(self, history: History) -> float:
        if self.steps is not None:
            return len(history.losses) / self.steps
        return history.seconds / 60 / (self.minutes or 1)


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    seconds: float = 0.0


@dataclass(frozen=True)
class Stage:
    """The training of one network."""

    name: str
    share: float
    learning_rate: float
    # From this share of the stage on, the network trains just as it will run.
    freeze_statistics_at: float


@dataclass(frozen=True)
class Run:
    """What all stages of one training run have in common."""

    folder: Path
    budget: Budget
    seed: int
    device: torch.device
    report: Reporter = lambda _stage, _done, _loss: None

    def fit(self, stage: Stage, network: nn.Module, step_loss: Callable[[Step], Tensor]) -> History:
        """Train until the stage's budget is used, going on from its checkpoint if it has one."""
        checkpoint = self.folder / f"{stage.name}.npz"
        budget = self.budget.share(stage.share)
        optimisers = optimisers_for(network)
        history = _restore(checkpoint, network, optimisers) if checkpoint.exists() else History()
        saved_at = history.seconds
        while budget.used(history) < 1:
            # Ctrl-C waits for the step's end, so that the checkpoint is whole and loses nothing.
            try:
                with _interrupt_deferred():
                    self._step(stage, network, step_loss, optimisers, history)
                    self.report(stage.name, min(budget.used(history), 1), history.losses[-1])
            except KeyboardInterrupt:
                _save(checkpoint, network, optimisers, history)
                raise
            if history.seconds - saved_at > _SAVE_EVERY_S or budget.used(history) >= 1:
                _save(checkpoint, network, optimisers, history)
                saved_at = history.seconds
        network.eval()
        return history

    def _step(
        self,
        stage: Stage,
        network: nn.Module,
        step_loss: Callable[[Step], Tensor],
        optimisers: list[torch.optim.Optimizer],
        history: History,
    ) -> None:
        started, done = time.perf_counter(), self.budget.share(stage.share).used(history)
        rng = np.random.default_rng([self.seed, len(history.losses), *stage.name.encode()])
        torch.manual_seed(int(rng.integers(2**31)))
        frozen = done >= stage.freeze_statistics_at
        _set_mode(network, frozen)
        loss = step_loss(Step(len(history.losses), rng, frozen))
        if not loss.isfinite():
            raise InputError(f"Training of the {stage.name} network diverged. Try another seed.")
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = stage.learning_rate * _schedule(done)
            optimiser.step()
        history.losses.append(loss.item())
        history.seconds += time.perf_counter() - started


@contextlib.contextmanager
def _interrupt_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _frame: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        raise KeyboardInterrupt


def _schedule(done: float) -> float:
    return min(0.05 + done / _WARM_UP, 1, (1 - done) / (1 - _DECAY_FROM))


def _set_mode(network: nn.Module, frozen: bool) -> None:
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            layer.momentum = 0.02
            layer.train(not frozen)


def _save(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], history: History
) -> None:
    arrays = {f"network/{name}": to_array(value) for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            arrays |= {f"{number}/{index}/{name}": to_array(value) for name, value in state.items()}
    with written_whole(path) as draft:
        np.savez(draft, losses=history.losses, seconds=history.seconds, **arrays)  # type: ignore[arg-type]


def _restore(path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer]) -> History:
    with np.load(path) as stored:
        network.load_state_dict(
            {name: to_tensor(stored[f"network/{name}"]) for name in network.state_dict()}
        )
        for number, optimiser in enumerate(optimisers):
            saved = optimiser.state_dict()
            for key in stored:
                if key.startswith(f"{number}/"):
                    _, index, name = key.split("/")
                    saved["state"].setdefault(int(index), {})[name] = to_tensor(stored[key])
            optimiser.load_state_dict(saved)
        return History(stored["losses"].tolist(), float(stored["seconds"]))
