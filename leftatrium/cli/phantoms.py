"""`leftatrium simulate` and `leftatrium demo`."""

from __future__ import annotations

from pathlib import Path

import click

from leftatrium.cli.common import PATH, device_option
from leftatrium.errors import InputError
from leftatrium.files import check_outputs


@click.command()
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="DIR", help="The data set's folder."
)
@click.option("--count", type=click.IntRange(1), default=1, help="How many hearts.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Of the first heart; the rest count up."
)
@click.option(
    "--scan", type=click.Choice(["gated", "ungated", "mri"]), default="gated", help="CT, or MRI."
)
@click.option(
    "--spacing", type=click.FloatRange(0.3, 3), help="Voxel size in mm, instead of a usual one."
)
@click.option(
    "--margin", type=click.FloatRange(15, 80), help="Crop a CT to this many mm round the appendage."
)
def simulate(
    output: Path, count: int, seed: int, scan: str, spacing: float | None, margin: float | None
) -> None:
    """Make a data set of simulated, labelled hearts."""
    from tqdm import tqdm

    from leftatrium.imaging.fiducial_files import write_fiducials
    from leftatrium.imaging.writing import write_volumes
    from leftatrium.phantoms.scans import simulate_ct, simulate_mri

    if scan == "mri" and margin is not None:
        raise InputError("--margin crops a CT only.")
    check_outputs([output / "images" / "scan"])
    for number in tqdm(range(seed, seed + count), unit="heart", disable=None):
        name = f"simulated_{scan}_{number:05}"
        if scan == "mri":
            phantom = simulate_mri(number, spacing_mm=spacing)
        else:
            phantom = simulate_ct(
                number, gated=scan == "gated", spacing_mm=spacing, margin_mm=margin
            )
            write_fiducials(phantom.fiducials_lps_mm, output / "fiducials" / f"{name}.mrk.json")
        image, labels = (output / folder / f"{name}.nii.gz" for folder in ("images", "labels"))
        write_volumes({image: phantom.image, labels: phantom.labels})
    click.echo(f"Wrote {count} simulated {'scan' if count == 1 else 'scans'} to {output}")


@click.command()
@click.option(
    "-o", "--output", type=PATH, default="demo", metavar="DIR", help="Where the results go."
)
@device_option
def demo(output: Path, device: str) -> None:
    """Run both methods on simulated scans, and write masks, pictures and reports."""
    check_outputs([output / "appendage.png"])
    from leftatrium.imaging.fiducial_files import write_fiducials
    from leftatrium.imaging.stamp import Stamp
    from leftatrium.imaging.writing import write_volumes
    from leftatrium.measure.comparison import compare
    from leftatrium.measure.structures import measure
    from leftatrium.phantoms.scans import example_ct, example_mri
    from leftatrium.report.cases import Outlined
    from leftatrium.report.overlay import save_overlay
    from leftatrium.report.page import write_report
    from leftatrium.segmenting import segment

    ct = example_ct()
    write_fiducials(ct.fiducials_lps_mm, output / "ct-fiducials.mrk.json")
    for structure, name, modality, phantom in [
        ("la", "atrium", "MRI", example_mri()),
        ("laa", "appendage", "CT", ct),
    ]:
        scan, truth = phantom.image, phantom.mask
        result = segment(structure, scan, device=device)
        write_volumes(
            {output / f"{modality.lower()}.nii.gz": scan, output / f"{name}-truth.nii.gz": truth}
        )
        stamp = Stamp.of(result.mask, scan, result.confidence)
        write_volumes({output / f"{name}.nii.gz": result.mask}, str(stamp))
        summary = (
            f"{name.capitalize()} on simulated {modality}: {result.volume_ml:.1f} mL, "
            f"Dice {compare(result.mask, truth).dice:.3f} against the truth"
        )
        save_overlay(
            scan, result.context, output / f"{name}.png", f"{summary} (dashed green)", truth
        )
        outlined = Outlined.predicted(result)
        figures = measure(structure, outlined.masks, scan)
        about = outlined.about("demo", f"simulated {modality}")
        write_report(output / f"{name}.html", scan, result.cropped, figures, about)
        click.echo(summary)
    click.echo(f"Masks, pictures and reports are in {output.absolute()}")
    click.echo(f"Open {(output / 'appendage.html').absolute()}")
