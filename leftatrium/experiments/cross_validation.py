"""k-fold cross-validation, grouped by patient."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from leftatrium.evaluation.scores import Prediction, Predictor, model_predictor
from leftatrium.imaging.dataset import Pair
from leftatrium.imaging.volume import Volume
from leftatrium.training.job import Job, train
from leftatrium.training.loop import Reporter, renamed
from leftatrium.training.splits import folds_of


def fold_predictor(
    job: Job, count: int, locate: bool, report: Reporter, note: Callable[[str], None]
) -> Predictor:
    """Trains a model for each fold. Each case is then segmented by the one that never saw it."""
    pairs = job.pairs(lambda _lone: None)
    folds = folds_of([pair.patient for _, pair in pairs], count)
    predictors = []
    for fold in range(count):
        name = f"fold-{fold + 1}"
        fold_job = dataclasses.replace(job, output=job.output / name, locator=locate)
        others = [pair for pair, own in zip(pairs, folds, strict=True) if own != fold]
        train(fold_job, renamed(report, name), note, others)
        predictors.append(model_predictor(job.structure, fold_job.output, job.device, locate))
    fold_of = {pair.name: fold for (_, pair), fold in zip(pairs, folds, strict=True)}

    def predict(pair: Pair, reference: Volume) -> Prediction:
        return predictors[fold_of[pair.name]](pair, reference)

    return predict
