"""Jin's experiments: the CRF and β, the enhancement, and the classical baselines."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from leftatrium.appendage.crf_settings import CRFSettings, model_crf_settings
from leftatrium.appendage.pipeline import segment_appendage
from leftatrium.errors import NotFoundError
from leftatrium.experiments.baselines import BASELINES, run_baseline
from leftatrium.experiments.subjects import Subject, real_subjects, simulated_subjects
from leftatrium.experiments.tables import Table
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume
from leftatrium.measure.comparison import compare
from leftatrium.phantoms.tissues import CORONARIES, PULMONARY_TRUNK
from leftatrium.training.job import Job, train
from leftatrium.training.loop import Reporter, renamed

_PRESETS = ("jin-narrow", "jin-narrow-unenhanced", "default", "unenhanced")


def appendage_experiments(
    job: Job, test: Path, simulated: int, report: Reporter, note: Callable[[str], None]
) -> dict[str, Table]:
    """Trains each preset on the job's budget, and tests it beside the shipped model."""
    models: dict[str, Path | None] = {}
    for preset in _PRESETS:
        models[preset] = folder = job.output / preset
        short = dataclasses.replace(job, output=folder, preset=preset, locator=False)
        train(short, renamed(report, preset), note)
    models["shipped"] = None

    def table(title: str, subjects: Iterable[Subject]) -> Table:
        table = Table(title)
        for subject in subjects:
            for name, mask in _masks(subject, models, job.device):
                table.add(name, _figures(mask, subject))
        return table

    return {
        "real": table("Real scans", real_subjects("laa", test, job.label)),
        "simulated": table("Simulated gated scans", simulated_subjects(simulated)),
    }


def _masks(
    subject: Subject, models: dict[str, Path | None], device: str
) -> Iterator[tuple[str, Volume | None]]:
    scan, points = subject.scan, subject.fiducials_lps_mm
    assert points is not None
    for name in BASELINES:
        yield name, run_baseline(name, scan, points)
    for name, model in models.items():
        settings = model_crf_settings(model)
        variants: dict[str, CRFSettings | bool] = {
            "FCN": False,
            "FCN + CRF": dataclasses.replace(settings, beta=False),
            "FCN + CRF + β": settings,
        }
        for variant, crf in variants.items():
            try:
                mask = segment_appendage(scan, points, model=model, device=device, crf=crf).mask
            except NotFoundError:
                mask = None
            yield f"{name}: {variant}", mask


def _figures(mask: Volume | None, subject: Subject) -> dict[str, float | None]:
    mask = mask and trim(mask)
    if mask is None:
        return {"Dice": 0.0}
    comparison = compare(mask, subject.mask)
    figures = {"Dice": comparison.dice, "Mean distance (mm)": comparison.assd_mm}
    if subject.arteries is None:
        return figures | {"In atrium and veins (mL)": _leak_ml(mask, subject.labels, Label.ATRIUM)}
    return figures | {
        "In vein (mL)": _leak_ml(mask, subject.labels, Label.VEIN),
        "In coronaries (mL)": _leak_ml(mask, subject.arteries, CORONARIES),
        "In trunk (mL)": _leak_ml(mask, subject.arteries, PULMONARY_TRUNK),
    }


def _leak_ml(mask: Volume, labels: Volume, value: int) -> float:
    indices = labels.grid.to_index(mask.grid.to_lps(np.argwhere(mask.voxels)))
    found = ndimage.map_coordinates(labels.voxels, indices.T, order=0)
    return int((found == value).sum()) * mask.grid.voxel_ml
