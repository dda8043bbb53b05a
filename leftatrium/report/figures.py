"""The figures of a comparison, as people read them."""

from __future__ import annotations

from leftatrium.measure.comparison import Comparison


def comparison_rows(comparison: Comparison) -> list[tuple[str, str]]:
    rows = [
        ("Dice", comparison.dice, ".4f"),
        ("Jaccard", comparison.jaccard, ".4f"),
        ("Sensitivity", comparison.sensitivity, ".4f"),
        ("Specificity", comparison.specificity, ".4f"),
        ("Hausdorff distance (mm)", comparison.hd_mm, ".2f"),
        ("95% Hausdorff distance (mm)", comparison.hd95_mm, ".2f"),
        ("Mean surface distance (mm)", comparison.assd_mm, ".2f"),
        (f"Surface Dice at {comparison.tolerance_mm:g} mm", comparison.surface_dice, ".4f"),
        ("Volume (mL)", comparison.volume_ml, ".2f"),
        ("Reference volume (mL)", comparison.reference_volume_ml, ".2f"),
        ("Connected parts", comparison.components, "d"),
        ("Reference's connected parts", comparison.reference_components, "d"),
    ]
    return [
        (name, "undefined" if value is None else format(value, style))
        for name, value, style in rows
    ]
