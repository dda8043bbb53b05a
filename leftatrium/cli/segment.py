"""`leftatrium la` and `leftatrium laa`."""

from __future__ import annotations

import dataclasses
import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leftatrium.cli.common import PATH, device_option, json_option, warn
from leftatrium.errors import InputError
from leftatrium.files import check_outputs

if TYPE_CHECKING:
    from leftatrium.imaging.segmentation import Segmentation
    from leftatrium.imaging.volume import Volume


def _scan_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        device_option,
        click.option("--model", type=PATH, metavar="DIR", help="Your own model folder."),
        click.option("--phase", type=int, help="Which phase of a 4D scan, counting from 1."),
        click.option("--series", type=int, help="Which series of a DICOM folder, as listed."),
        click.option(
            "-o", "--output", type=PATH, required=True, help="The mask: .nii.gz, .nrrd or .mha."
        ),
        click.argument("image", type=PATH),
    ):
        command = option(command)
    return command


@click.command()
@_scan_options
def la(model: Path | None, device: str, **common: Any) -> None:
    """Segment the left atrium on an MRI file or DICOM folder."""

    def segment(scan: Volume) -> Segmentation:
        from leftatrium.atrium.pipeline import segment_atrium

        return segment_atrium(scan, model=model, device=device)

    _run("Left atrium", segment, **common)


@click.command()
@_scan_options
@click.option(
    "--fiducials", type=PATH, required=True, help="Four points: Slicer's .mrk.json or .fcsv."
)
@click.option(
    "--context", type=PATH, help="Also write 1 appendage, 2 atrium, 3 left superior vein."
)
@click.option(
    "--crf",
    type=click.Choice(["model", "plain", "pydensecrf", "off"]),
    default="model",
    help="The model's own CRF, the same without beta (ours or pydensecrf's), or none.",
)
def laa(fiducials: Path, crf: str, model: Path | None, device: str, **common: Any) -> None:
    """Segment the left atrial appendage on a contrast CT file or DICOM folder."""
    from leftatrium.appendage.box import fiducial_box
    from leftatrium.appendage.crf_settings import model_crf_settings
    from leftatrium.imaging.fiducial_files import read_fiducials

    points = read_fiducials(fiducials)
    settings = model_crf_settings(model)
    if crf in ("plain", "pydensecrf"):
        settings = dataclasses.replace(settings, beta=False)
    if crf == "pydensecrf":
        settings = dataclasses.replace(settings, backend="pydensecrf")

    def segment(scan: Volume) -> Segmentation:
        # Misplaced points are refused before the wait for torch.
        fiducial_box(points, scan.grid)
        from leftatrium.appendage.pipeline import segment_appendage

        return segment_appendage(
            scan, points, model=model, device=device, crf=crf != "off" and settings
        )

    _run("Left atrial appendage", segment, **common)


def _run(
    name: str,
    segment: Callable[[Volume], Segmentation],
    image: Path,
    output: Path,
    series: int | None,
    phase: int | None,
    as_json: bool,
    context: Path | None = None,
) -> None:
    from leftatrium.imaging.reading import read_scan
    from leftatrium.imaging.writing import writable_suffix, write_volumes

    started = time.perf_counter()
    outputs = [output, context] if context else [output]
    check_outputs(outputs, [image])
    for path in outputs:
        writable_suffix(path)
    notes: list[str] = []
    try:
        result = segment(read_scan(image, series=series, phase=phase, note=notes.append))
    except InputError as error:
        raise InputError(" ".join([*notes, str(error)])) from error
    write_volumes({output: result.mask} | ({context: result.context} if context else {}))
    notes += result.warnings
    for note in notes:
        warn(note)
    if as_json:
        summary = {
            "mask": str(output),
            "volume_ml": result.volume_ml,
            "cut_off": result.cut_off,
            "device": result.device,
            "seconds": round(time.perf_counter() - started, 2),
            "warnings": notes,
        }
        click.echo(json.dumps(summary, indent=2))
    else:
        click.echo(
            f"{name}: {result.volume_ml:.1f} mL, on the {result.device_name}. Wrote {output}"
        )
