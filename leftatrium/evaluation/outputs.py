"""An evaluation's folder: the table, the summary, box plots, and the worst cases' overlays."""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from leftatrium.errors import InputError
from leftatrium.evaluation.scores import Predictor, Score, read_target
from leftatrium.evaluation.summary import FIGURES, values_of, volume_pairs
from leftatrium.files import written_whole
from leftatrium.imaging.reading import read_scan
from leftatrium.measure.comparison import Comparison
from leftatrium.report.overlay import save_overlay
from leftatrium.report.spreadsheet import write_csv

_WORST_SHOWN = 4
_MARKER_NAME = ".evaluation"


def claim_masks_folder(folder: Path) -> Path:
    """An evaluation replaces its own masks, and nobody else's."""
    masks = folder / "masks"
    if masks.exists() and not (masks / _MARKER_NAME).exists():
        raise InputError(f"{masks} is not from an evaluation. Choose another folder.")
    with written_whole(masks / _MARKER_NAME) as draft:
        draft.touch()
    return masks


def save_scores(scores: Sequence[Score], summary: dict[str, Any], folder: Path) -> None:
    figures = [part.name for part in dataclasses.fields(Comparison)][1:]
    rows = [
        [
            *(score.pair.name, score.pair.patient, "ok" if score.comparison else "failed"),
            score.dice,
            *(getattr(score.comparison, name, None) for name in figures),
            *(score.confidence, score.fiducials, score.remark),
        ]
        for score in scores
    ]
    heading = ["case", "patient", "status", "dice", *figures, "confidence", "fiducials", "remark"]
    write_csv(folder / "scores.csv", [heading, *rows])
    with written_whole(folder / "summary.json") as draft:
        draft.write_text(json.dumps(summary, indent=2) + "\n")
    with written_whole(folder / "plots.png") as draft:
        _plots(scores, summary).savefig(draft, dpi=100)


def save_worst(
    scores: Sequence[Score], structure: str, label: str | None, saved: Predictor, folder: Path
) -> None:
    for earlier in folder.glob("worst-?.png"):
        earlier.unlink()
    scored = sorted((score for score in scores if score.comparison), key=lambda each: each.dice)
    for rank, score in enumerate(scored[:_WORST_SHOWN], start=1):
        # Saved masks can be scored without a scan that can be read.
        with contextlib.suppress(InputError):
            reference = read_target(score.pair.label, structure, label)
            save_overlay(
                read_scan(score.pair.image),
                saved(score.pair, reference).mask,
                folder / f"worst-{rank}.png",
                f"{score.pair.name}: Dice {score.dice:.3f} against the label (dashed green)",
                reference,
            )


def _plots(scores: Sequence[Score], summary: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(13, 3.8), layout="constrained")
    *boxes, agreement = figure.subplots(1, 5, width_ratios=[1, 1, 1, 1, 2])
    for axes, (name, title) in zip(boxes, FIGURES.items(), strict=True):
        values = [value for _, value in values_of(scores, name)]
        axes.boxplot(values, widths=0.5, showfliers=False)
        axes.plot([1] * len(values), values, ".", alpha=0.5)
        axes.set(ylabel=title, xticks=[])
    volumes = volume_pairs(scores)
    agreement.plot(volumes.mean(axis=1), volumes @ [1, -1], ".")
    if summary["limits_of_agreement_ml"]:
        agreement.axhline(summary["volume_bias_ml"], color="0.3")
        for limit in summary["limits_of_agreement_ml"]:
            agreement.axhline(limit, color="0.5", linestyle="dashed")
    agreement.set(xlabel="Mean of both volumes (mL)", ylabel="Mask minus reference (mL)")
    return figure
