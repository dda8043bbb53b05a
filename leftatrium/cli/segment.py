"""`leftatrium la` and `leftatrium laa`."""

from __future__ import annotations

import dataclasses
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs

if TYPE_CHECKING:
    from leftatrium.appendage.crf_settings import CRFSettings

_scan_options = common.together(
    click.argument("image", type=common.PATH),
    common.output_option("MASK", "The mask: .nii.gz, .nrrd or .mha."),
    common.scan_choice_options,
    click.option(
        "--uncertainty", type=common.PATH, help="Also write where it is in doubt, in percent."
    ),
    common.model_option,
    common.device_option,
    common.json_option,
)


@click.command()
@_scan_options
def la(**options: Any) -> None:
    """Segment the left atrium on an MRI file or DICOM folder."""
    _run("la", "Left atrium", **options)


@click.command()
@_scan_options
@click.option(
    "--fiducials", type=common.PATH, help="Four points (.mrk.json or .fcsv), to skip the search."
)
@click.option(
    "--context", type=common.PATH, help="Also write 1 appendage, 2 atrium, 3 left superior vein."
)
@click.option(
    "--crf",
    type=click.Choice(["model", "plain", "pydensecrf", "off"]),
    default="model",
    help="The model's own CRF, the same without beta (ours or pydensecrf's), or none.",
)
def laa(crf: str, **options: Any) -> None:
    """Segment the left atrial appendage on a contrast CT file or DICOM folder."""
    from leftatrium.appendage.crf_settings import model_crf_settings

    settings = model_crf_settings(options["model"])
    if crf in ("plain", "pydensecrf"):
        settings = dataclasses.replace(settings, beta=False)
    if crf == "pydensecrf":
        settings = dataclasses.replace(settings, backend="pydensecrf")
    _run("laa", "Left atrial appendage", crf=crf != "off" and settings, **options)


def _run(
    structure: str,
    name: str,
    image: Path,
    output: Path,
    series: int | None,
    phase: int | None,
    uncertainty: Path | None,
    model: Path | None,
    device: str,
    as_json: bool,
    fiducials: Path | None = None,
    context: Path | None = None,
    crf: CRFSettings | bool = True,
) -> None:
    from leftatrium.imaging.fiducial_files import read_fiducials
    from leftatrium.imaging.stamp import Stamp
    from leftatrium.imaging.writing import writable_suffix, write_volumes

    started = time.perf_counter()
    outputs = [path for path in (output, context, uncertainty) if path]
    check_outputs(outputs, [image, fiducials])
    for path in outputs:
        writable_suffix(path)
    points = read_fiducials(fiducials) if fiducials else None
    source, notes = common.read_while_loading(image, series, phase, points)
    from leftatrium.segmenting import segment

    try:
        result = segment(structure, source.scan, points, model=model, device=device, crf=crf)
    except InputError as error:
        raise InputError(" ".join([*notes, str(error)])) from error
    volumes = {output: result.mask} | ({context: result.context} if context else {})
    volumes |= {uncertainty: result.uncertainty_percent} if uncertainty else {}
    write_volumes(volumes, str(Stamp.of(result.mask, source.scan, result.confidence)))
    notes += result.warnings
    for note in notes:
        common.warn(note)
    if as_json:
        common.print_json(
            {
                "mask": str(output),
                "volume_ml": None if result.cut_off else result.volume_ml,
                "cut_off": result.cut_off,
                "confidence": result.confidence,
                "poor": result.poor,
                "device": result.device,
                "seconds": round(time.perf_counter() - started, 2),
                "warnings": notes,
            }
        )
    else:
        size = "cut off" if result.cut_off else f"{result.volume_ml:.1f} mL"
        click.echo(
            f"{name}: {size}, confidence {result.confidence:.2f}{' (POOR)' * result.poor}, "
            f"on the {result.device_name}. Wrote {output}"
        )
