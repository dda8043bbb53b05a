"""The training loop: seeded, resumable, and bounded by time or by steps."""

from __future__ import annotations

import contextlib
import dataclasses
import math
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
from leftatrium.training.schedules import Schedule, warm_then_decay

_SAVE_EVERY_S = 60.0
_FINE_TUNING_RATE = 0.15
_STEPS_PER_MINUTE = 300
_LONG_RUN_MINUTES = 30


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

    def affords(self, most: int) -> int:
        """How many of some side work to do: `most` in a long run, and fewer in a short one."""
        minutes = self.minutes or (self.steps or 0) / _STEPS_PER_MINUTE
        return min(most, math.ceil(most * minutes / _LONG_RUN_MINUTES))

    def used(self, history: History) -> float:
        if self.steps is not None:
            return len(history.losses) / self.steps
        return history.seconds / 60 / (self.minutes or 1)


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    seconds: float = 0.0
    # One loss for each epoch, in a stage that validates.
    validation: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Stage:
    """The training of one network."""

    name: str
    share: float
    learning_rate: float
    # From this share of the stage on, the network trains just as it will run.
    freeze_statistics_at: float
    optimisers: Callable[[nn.Module], list[torch.optim.Optimizer]] = optimisers_for
    schedule: Schedule = warm_then_decay
    largest_gradient: float = 1.0
    epoch_steps: int = 200


@dataclass(frozen=True)
class Run:
    """What all stages of one training run have in common."""

    folder: Path
    budget: Budget
    seed: int
    device: torch.device
    report: Reporter = lambda _stage, _done, _loss: None
    fine_tuning: bool = False

    def fit(
        self,
        stage: Stage,
        network: nn.Module,
        step_loss: Callable[[Step], Tensor],
        validate: Callable[[], float] | None = None,
    ) -> History:
        """Train until the stage's budget is used, going on from its checkpoint if it has one."""
        if self.fine_tuning:
            rate = stage.learning_rate * _FINE_TUNING_RATE
            stage = dataclasses.replace(stage, learning_rate=rate, freeze_statistics_at=0)
        checkpoint = self.folder / f"{stage.name}.npz"
        budget = self.budget.share(stage.share)
        optimisers = stage.optimisers(network)
        history = _restore(checkpoint, network, optimisers) if checkpoint.exists() else History()
        saved_at = history.seconds

        def finished() -> bool:
            done = budget.used(history)
            return done >= 1 or stage.schedule(done, history.validation) == 0

        while not finished():
            # Ctrl-C waits for the step's end, so that the checkpoint is whole and loses nothing.
            try:
                with _interrupt_deferred():
                    self._step(stage, network, step_loss, optimisers, history)
                    if validate and len(history.losses) % stage.epoch_steps == 0:
                        network.eval()
                        with torch.no_grad():
                            history.validation.append(validate())
                    self.report(stage.name, min(budget.used(history), 1), history.losses[-1])
            except KeyboardInterrupt:
                _save(checkpoint, network, optimisers, history)
                raise
            if history.seconds - saved_at > _SAVE_EVERY_S or finished():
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
        _set_mode(network, frozen, len(history.losses))
        loss = step_loss(Step(len(history.losses), rng, frozen))
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), stage.largest_gradient)
        rate = stage.learning_rate * stage.schedule(done, history.validation)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        # Read last, so that Python waits for a GPU only once in a step.
        if not math.isfinite(value := loss.item()):
            raise InputError(f"Training of the {stage.name} network diverged. Try another seed.")
        history.losses.append(value)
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


def renamed(report: Reporter, prefix: str) -> Reporter:
    return lambda stage, done, loss: report(f"{prefix} {stage}", done, loss)


def as_batch(samples: list[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    images, labels = zip(*samples, strict=True)
    return torch.stack(images)[:, None], torch.stack(labels)[:, None]


def _set_mode(network: nn.Module, frozen: bool, steps: int) -> None:
    network.train()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            # A short memory at first, or a brief run would freeze statistics from its start.
            layer.momentum = max(0.02, 8 / (steps + 8))
            layer.train(not frozen)


def _save(
    path: Path, network: nn.Module, optimisers: list[torch.optim.Optimizer], history: History
) -> None:
    arrays = {f"network/{name}": to_array(value) for name, value in network.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            arrays |= {f"{number}/{index}/{name}": to_array(value) for name, value in state.items()}
    with written_whole(path) as draft:
        np.savez(draft, **dataclasses.asdict(history), **arrays)  # type: ignore[arg-type]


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
        return History(*(stored[part.name].tolist() for part in dataclasses.fields(History)))
