"""Jin's random search for the CRF's weights and widths."""

from __future__ import annotations

import dataclasses
import math

import numpy as np
import torch
from torch import Tensor

from leftatrium.appendage.crf import refine
from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.model import AppendageModel
from leftatrium.appendage.prediction import class_odds, crf_intensity
from leftatrium.training.appendage_views import RandomViews
from leftatrium.training.loop import Run

_RANGES = {
    "smoothness_weight": (0.3, 12.0),
    "smoothness_sigma_mm": (0.4, 2.0),
    "appearance_weight": (0.3, 12.0),
    "appearance_sigma_mm": (1.5, 6.0),
    "intensity_sigma": (0.08, 0.5),
}
# Views that training never reaches.
_FIRST_VIEW = 10**9
_MOST_VIEWS, _MOST_TRIALS = 24, 40
_FEWEST_VIEWS, _STANDARD_ERRORS = 4, 2.5


@torch.no_grad()
def search_crf(model: AppendageModel, views: RandomViews, run: Run) -> CRFSettings:
    """The model's settings, unless others beat them on fresh, augmented views of the cases."""
    rng = np.random.default_rng([run.seed, _FIRST_VIEW])
    trials = [model.settings.crf] + [
        _drawn(rng, model.settings.crf) for _ in range(run.budget.affords(_MOST_TRIALS))
    ]
    spacing_mm = np.full(3, model.settings.features.spacing_mm)
    count = run.budget.affords(_MOST_VIEWS)
    scores = np.zeros((count, len(trials)))
    for number in range(count):
        view = views.draw(_FIRST_VIEW + number, run.device)
        log_odds, _ = class_odds(model.fcn, view.features)
        intensity, truth = crf_intensity(view.features), view.appendage > 0.5
        scores[number] = [
            _dice(refine(log_odds, intensity, spacing_mm, each) > 0, truth) for each in trials
        ]
        run.report("crf-search", (number + 1) / count, None)
    return trials[clear_winner(scores)]


def clear_winner(scores: np.ndarray) -> int:
    """The column of [view, trial] whose gain over the first is surest, or 0 if none is sure.

    The best of many trials always gains a little by chance, and then loses on new scans.
    """
    if len(scores) < _FEWEST_VIEWS:
        return 0
    gains = scores - scores[:, :1]
    errors = gains.std(axis=0, ddof=1) / math.sqrt(len(gains))
    return int((gains.mean(axis=0) - _STANDARD_ERRORS * errors).argmax())


def _drawn(rng: np.random.Generator, base: CRFSettings) -> CRFSettings:
    values = {
        name: round(math.exp(rng.uniform(*np.log(ends))), 2) for name, ends in _RANGES.items()
    }
    return dataclasses.replace(base, **values)  # type: ignore[arg-type]


def _dice(mask: Tensor, truth: Tensor) -> float:
    return float(2 * (mask & truth).sum() / (mask.sum() + truth.sum() + 1))
