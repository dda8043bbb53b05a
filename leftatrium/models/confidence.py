"""How far a result can be trusted: an estimate of its Dice, and where it is in doubt."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leftatrium.imaging.sampling import Field
from leftatrium.imaging.tensors import to_array, to_tensor
from leftatrium.imaging.volume import Volume

# Two readers seldom agree better.
_MOST_CONFIDENT = 0.97


@dataclass(frozen=True)
class ConfidenceSettings:
    """Dice is estimated as the intercept, less each kind of doubt times its weight."""

    intercept: float
    own_weight: float
    other_weight: float
    # A coarse network never agrees fully, and this much is no cause for doubt.
    usual_disagreement: float


@dataclass(frozen=True)
class Evidence:
    # One minus the Dice that the network's own probabilities expect of the mask.
    own_doubt: float
    # The same from an independent, coarse network that sees the surroundings.
    other_doubt: float

    @classmethod
    def of(cls, probability: Field, mask: np.ndarray, other: Field) -> Evidence:
        inside = to_tensor(mask, probability.values.device)
        own, coarse = probability.values[0], other.sample(probability.grid, padding="zeros")[0]
        doubts = (
            1 - 2 * (values * inside).sum() / (values.sum() + inside.sum())
            for values in (own, coarse)
        )
        return cls(*map(float, doubts))

    def estimate(self, settings: ConfidenceSettings) -> float:
        disagreement = max(0, self.other_doubt - settings.usual_disagreement)
        return (
            settings.intercept
            - settings.own_weight * self.own_doubt
            - settings.other_weight * disagreement
        )

    def confidence(self, settings: ConfidenceSettings) -> float:
        return round(min(max(self.estimate(settings), 0), _MOST_CONFIDENT), 3)


def uncertainty_of(probability: Field) -> Volume:
    """0 where the network is sure either way, and 1 where it gives even odds."""
    return Volume(to_array(1 - (2 * probability.values[0] - 1).abs()), probability.grid)
