"""What a list of scores says as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from leftatrium.evaluation.scores import DERIVED, Score
from leftatrium.imaging.segmentation import POOR_BELOW

FIGURES = {
    "dice": "Dice",
    "assd_mm": "Mean surface distance (mm)",
    "hd95_mm": "95% Hausdorff distance (mm)",
    "hd_mm": "Hausdorff distance (mm)",
}
_RESAMPLES = 4000


def values_of(scores: Sequence[Score], figure: str) -> list[tuple[Score, float]]:
    """A failure has a Dice of 0, and no distances."""
    values = [
        score.dice if figure == "dice" else getattr(score.comparison, figure, None)
        for score in scores
    ]
    return [
        (score, value) for score, value in zip(scores, values, strict=True) if value is not None
    ]


def volume_pairs(scores: Sequence[Score]) -> np.ndarray:
    """Rows of the mask's and the reference's mL."""
    found = [score.comparison for score in scores if score.comparison]
    return np.reshape([(each.volume_ml, each.reference_volume_ml) for each in found], (-1, 2))


def mean_interval(values: Sequence[float], patients: Sequence[str]) -> list[float] | None:
    """The 95% bootstrap interval of a mean. Patients are drawn, since their scans are alike."""
    _, groups = np.unique(patients, return_inverse=True)
    sums, counts = np.bincount(groups, values), np.bincount(groups)
    if len(counts) < 2:
        return None
    drawn = np.random.default_rng(0).integers(len(counts), size=(_RESAMPLES, len(counts)))
    means = sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1)
    return np.percentile(means, [2.5, 97.5]).tolist()


def summarise(scores: Sequence[Score], by: str | None = None) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "cases": len(scores),
        "patients": len({score.pair.patient for score in scores}),
        "failures": sum(score.comparison is None for score in scores),
        "flagged_as_poor": sum(
            score.confidence is not None and score.confidence < POOR_BELOW for score in scores
        ),
        "fiducials": dict(Counter(score.fiducials for score in scores if score.fiducials)),
    }
    for figure in FIGURES:
        found = values_of(scores, figure)
        values = [value for _, value in found]
        summary[figure] = None
        if values:
            summary[figure] = {
                "mean": float(np.mean(values)),
                "interval_95": mean_interval(values, [score.pair.patient for score, _ in found]),
                "median": float(np.median(values)),
                "worst": min(values) if figure == "dice" else max(values),
            }
    errors = volume_pairs(scores) @ [1, -1]
    summary["volume_bias_ml"] = float(errors.mean()) if len(errors) else None
    summary["limits_of_agreement_ml"] = None
    if len(errors) > 1:
        limits = errors.mean() + np.array([-1.96, 1.96]) * errors.std(ddof=1)
        summary["limits_of_agreement_ml"] = limits.tolist()
    if by:
        summary["groups"] = {
            group: summarise([each for each in scores if each.pair.facts.get(by, "") == group])
            for group in sorted({score.pair.facts.get(by, "") for score in scores})
        }
    return summary


def summary_lines(summary: dict[str, Any]) -> list[str]:
    lines = [
        f"{summary['cases']} cases of {summary['patients']} patients: {summary['failures']} "
        f"failed (Dice 0), {summary['flagged_as_poor']} flagged as poor.",
        f"{'':<28}{'mean':>8}{'95% interval':>18}{'median':>8}{'worst':>8}",
    ]
    for figure, name in FIGURES.items():
        if found := summary[figure]:
            interval = " to ".join(f"{end:.3f}" for end in found["interval_95"] or [])
            lines.append(
                f"{name:<28}{found['mean']:8.3f}{interval:>18}"
                f"{found['median']:8.3f}{found['worst']:8.3f}"
            )
    if limits := summary["limits_of_agreement_ml"]:
        lines.append(
            f"Volume bias {summary['volume_bias_ml']:+.2f} mL, "
            f"limits of agreement {limits[0]:+.2f} to {limits[1]:+.2f} mL."
        )
    if derived := summary["fiducials"].get(DERIVED):
        lines.append(f"In {derived} cases the fiducials were {DERIVED}, which flatters the result.")
    lines += [
        f"{name or '(none)'}: {group['cases']} cases, mean Dice {group['dice']['mean']:.3f}"
        for name, group in summary.get("groups", {}).items()
    ]
    return lines
