"""How a model holds on degraded scans, and whether its confidence follows the true Dice."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from leftatrium.errors import InputError
from leftatrium.experiments.degradations import MILD, SEVERE
from leftatrium.experiments.subjects import Subject
from leftatrium.experiments.tables import Table
from leftatrium.imaging.grid import unit
from leftatrium.imaging.segmentation import POOR_BELOW, Segmentation
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import compare
from leftatrium.segmenting import segment

_FIDUCIAL_SHIFT_MM = 3.0


def robustness(
    structure: str, subjects: Iterable[Subject], model: Path | None, device: str, degrade: bool
) -> dict[str, Table]:
    table, flags = Table("Mean over the cases"), Table("The flag, by the true Dice")

    def run(row: str, subject: Subject, reference: Volume | None = None) -> Segmentation | None:
        try:
            result = segment(
                structure, subject.scan, subject.fiducials_lps_mm, model=model, device=device
            )
        except InputError:
            result = None
        dice = compare(result.mask, reference or subject.mask).dice if result else 0.0
        figures = {
            "Dice": dice,
            "Confidence": result.confidence if result else None,
            "Flagged or refused": float(result is None or result.poor),
        }
        table.add(row, figures)
        if reference is None:
            flags.add(_band(dice), figures)
        return result

    for number, subject in enumerate(subjects):
        rng = np.random.default_rng(number)
        plain = run("As it is", subject)
        if subject.fiducials_lps_mm is not None:
            run("No fiducials", dataclasses.replace(subject, fiducials_lps_mm=None))
        if plain and subject.fiducials_lps_mm is not None:
            points = subject.fiducials_lps_mm + unit(rng.normal(size=(4, 3))) * _FIDUCIAL_SHIFT_MM
            moved = dataclasses.replace(subject, fiducials_lps_mm=points)
            run("Each fiducial moved 3 mm, against the unmoved result", moved, plain.mask)
        for row, change in (MILD[structure] | SEVERE[structure]).items() if degrade else ():
            run(row, change(subject, rng))
    return {"robustness": table, "flag": flags}


def _band(dice: float) -> str:
    if dice >= POOR_BELOW:
        return "0.90 or more" if dice >= 0.9 else f"{POOR_BELOW} to 0.90"
    return f"0.80 to {POOR_BELOW}" if dice >= 0.8 else "Under 0.80"
