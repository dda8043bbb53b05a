"""Learning-rate schedules: a factor from a stage's share done and its validation losses."""

from __future__ import annotations

from collections.abc import Callable, Sequence

# A factor of 0 ends the stage.
Schedule = Callable[[float, Sequence[float]], float]

_WARM_UP, _DECAY_FROM = 0.02, 0.25
_HALVE_AFTER, _STOP_AFTER, _MOST_EPOCHS = 10, 50, 500


def warm_then_decay(done: float, _validation: Sequence[float]) -> float:
    return min(0.05 + done / _WARM_UP, 1, (1 - done) / (1 - _DECAY_FROM))


def constant(_done: float, _validation: Sequence[float]) -> float:
    return 1.0


def plateau(_done: float, validation: Sequence[float]) -> float:
    """Jia's: halve after every 10 epochs without a better loss, and stop after 50."""
    factor, best, waited = 1.0, float("inf"), 0
    for loss in validation:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited and waited % _HALVE_AFTER == 0:
            factor /= 2
    return 0.0 if waited >= _STOP_AFTER or len(validation) >= _MOST_EPOCHS else factor
