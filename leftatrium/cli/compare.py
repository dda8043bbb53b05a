"""`leftatrium compare`."""

from __future__ import annotations

import json
from pathlib import Path

import click

from leftatrium.cli.common import PATH, json_option, warn


@click.command()
@click.argument("mask", type=PATH)
@click.argument("reference", type=PATH)
@click.option("--label", help="Which label or segment of MASK, if it holds several.")
@click.option("--reference-label", help="The same for REFERENCE. By default it follows --label.")
@click.option(
    "--tolerance", type=click.FloatRange(0, 100), default=1.0, help="For surface Dice, in mm."
)
@json_option
def compare(
    mask: Path,
    reference: Path,
    label: str | None,
    reference_label: str | None,
    tolerance: float,
    as_json: bool,
) -> None:
    """Overlap and surface distance between two masks."""
    from leftatrium.imaging.mask_files import read_mask
    from leftatrium.measure import comparison
    from leftatrium.report.figures import comparison_rows

    result = comparison.compare(
        read_mask(mask, label),
        read_mask(reference, reference_label or label, option="--reference-label"),
        tolerance,
    )
    for path, volume_ml in [(mask, result.volume_ml), (reference, result.reference_volume_ml)]:
        if not volume_ml:
            warn(f"{path} is empty.")
    if as_json:
        click.echo(json.dumps(result.as_dict(), indent=2))
    else:
        for name, value in comparison_rows(result):
            click.echo(f"{name:<30}{value:>10}")
