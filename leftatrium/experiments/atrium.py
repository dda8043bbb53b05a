"""Jia's experiments: Dice against contour loss, one stage against two, one model against all."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor

from leftatrium.atrium.model import AtriumModel
from leftatrium.atrium.pipeline import coarse_probability, fine_probabilities, rough_mask
from leftatrium.atrium.preprocessing import crop_round
from leftatrium.errors import NotFoundError
from leftatrium.experiments.subjects import real_subjects
from leftatrium.experiments.tables import Table
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.sampling import Field, download
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import compare
from leftatrium.models.device import choose_device
from leftatrium.models.folder import ready_model
from leftatrium.training.job import Job, train
from leftatrium.training.loop import Reporter

_ROWS = (
    "One stage: the coarse U-Net",
    "One stage: a fine U-Net on the whole scan",
    "Two stages, Dice loss",
    "Two stages, Dice and contour loss",
    "Two stages, ensemble of 3",
)


def atrium_experiments(
    job: Job, tests: list[Path], report: Reporter, note: Callable[[str], None]
) -> dict[str, Table]:
    """Members 2 and 3 branch from the first for equally long, with and without the contour loss."""
    job = dataclasses.replace(job, output=job.output / "model", ensemble=3)
    train(job, report, note)
    device = choose_device(job.device)
    model = ready_model(AtriumModel, job.output, device)
    tables = {}
    for number, test in enumerate(tests, start=1):
        table = tables[f"test-{number}"] = Table(f"{test}, before any part is removed")
        for subject in real_subjects("la", test, job.label):
            masks = _raw_masks(subject.scan, model, device)
            for row in _ROWS:
                mask = next(masks, None)
                found = mask and compare(mask, subject.mask)
                figures = found and {
                    "Dice": found.dice,
                    "Hausdorff (mm)": found.hd_mm,
                    "Mean distance (mm)": found.assd_mm,
                    "Connected parts": found.components,
                }
                table.add(row, figures or {"Dice": 0.0})
    return tables


@torch.no_grad()
def _raw_masks(scan: Volume, model: AtriumModel, device: torch.device) -> Iterator[Volume]:
    def mask(probability: Tensor, grid: Grid) -> Volume:
        window, values = download(Field(probability[None], grid), scan.grid)
        return Volume(values[0] > 0.5, scan.grid.crop(window)).placed_on(scan.grid)

    spacing_mm, multiple = model.settings.fine_spacing_mm, model.settings.fine.size_multiple
    coarse = coarse_probability(scan, model, device)
    yield mask(coarse.values[0], coarse.grid)
    try:
        rough = rough_mask(coarse)
    except NotFoundError:
        return
    whole = Grid.covering(scan.grid.bounds_lps_mm, spacing_mm, multiple)
    yield mask(fine_probabilities(scan, rough, whole, model, device)[2], whole)
    crop = crop_round(rough.grid.bounds_lps_mm, model.settings)
    votes = fine_probabilities(scan, rough, crop, model, device)
    for probability in (votes[2], votes[1], votes.mean(dim=0)):
        yield mask(probability, crop)
