"""Fine-tuning on annotators' cases, with a verdict from patients that it never learns from."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from leftatrium.errors import InputError
from leftatrium.evaluation.scores import model_predictor, score_case
from leftatrium.imaging.dataset import Pair
from leftatrium.models.card import note_results
from leftatrium.review.records import Records
from leftatrium.training.job import Job, train
from leftatrium.training.loop import Reporter
from leftatrium.training.splits import held_out


@dataclass(frozen=True)
class Verdict:
    trained_cases: int
    held_out_cases: int
    dice_before: float
    dice_after: float

    @property
    def worse(self) -> bool:
        return self.dice_after < self.dice_before

    def __str__(self) -> str:
        outcome = "The model got WORSE" if self.worse else "The model is no worse"
        if self.dice_after >= self.dice_before + 0.001:
            outcome = "The model improved"
        return (
            f"{outcome}: mean Dice went from {self.dice_before:.4f} to {self.dice_after:.4f}. "
            f"Cases held out: {self.held_out_cases}. Cases learnt from: {self.trained_cases}."
        )


def fine_tune(job: Job, report: Reporter, note: Callable[[str], None]) -> Verdict:
    found = job.pairs(note)
    pairs = [each for each in found if Records(job.data[each[0]]).is_approved(each[1].name)]
    if not pairs:
        raise InputError("The data set has no corrected or accepted case.")
    if len(pairs) < len(found):
        note(f"Rejected or unreviewed cases were left out: {len(found) - len(pairs)}.")
    held = held_out([pair.patient for _, pair in pairs])
    testing = [pair for _, pair in pairs if pair.patient in held]
    learning = [each for each in pairs if each[1].patient not in held]

    def mean_dice(model: Path | None, stage: str) -> float:
        predict = model_predictor(job.structure, model, job.device)

        def dice(number: int, pair: Pair) -> float:
            score = score_case(pair, job.structure, job.label, predict)
            if score.comparison is None:
                note(f"A held-out case scores 0: {score.remark}")
            report(stage, number / len(testing), None)
            return score.dice

        return fmean(dice(number, pair) for number, pair in enumerate(testing, start=1))

    before = mean_dice(job.start_from, "testing before")
    train(job, report, note, learning)
    verdict = Verdict(len(learning), len(testing), before, mean_dice(job.output, "testing after"))
    note_results(job.output, dataclasses.asdict(verdict) | {"verdict": str(verdict)})
    return verdict
