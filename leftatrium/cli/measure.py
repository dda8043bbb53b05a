"""`leftatrium measure` and `leftatrium report`."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs

if TYPE_CHECKING:
    from leftatrium.imaging.volume import Volume
    from leftatrium.report.cases import Outlined

_options = common.together(
    common.label_option,
    click.option(
        "--atrium", type=common.PATH, metavar="MASK", help="For laa: its mask, or a context file."
    ),
    click.option("--atrium-label", help="Which label or segment of that file is the atrium."),
    click.option("--devices", type=common.PATH, metavar="CSV", help="Your own table of sizes."),
    click.option("--bsa", type=float, help="For la: the body surface area in square metres."),
    common.scan_choice_options,
)


@click.command()
@click.argument("mask", type=common.PATH)
@click.option("--structure", type=common.STRUCTURE, required=True)
@click.option(
    "--scan", type=common.PATH, help="Its scan, to check for thick slices and filling defects."
)
@_options
@common.json_option
def measure(
    mask: Path,
    structure: str,
    scan: Path | None,
    label: str | None,
    atrium: Path | None,
    atrium_label: str | None,
    devices: Path | None,
    bsa: float | None,
    series: int | None,
    phase: int | None,
    as_json: bool,
) -> None:
    """Measure an appendage's or an atrium's mask."""
    from leftatrium.imaging.reading import read_scan
    from leftatrium.measure import structures
    from leftatrium.measure.devices import read_devices
    from leftatrium.report import figures as shown

    sizes = read_devices(devices)
    image = read_scan(scan, series=series, phase=phase, note=common.warn) if scan else None
    outlined = _read(mask, structure, label, image, atrium, atrium_label)
    figures = structures.measure(structure, outlined.masks, image, sizes, bsa)
    warnings = [*outlined.warnings, *figures.warnings]
    for line in [*warnings, *shown.withheld_lines(figures.withheld)]:
        common.warn(line)
    if as_json:
        common.print_json(figures.as_dict() | {"review": shown.NOT_REVIEWED, "warnings": warnings})
        return
    for title, rows in shown.figure_tables(figures).items():
        click.echo("\n".join([title, *(f"  {name:<37}{value}" for name, value in rows), ""]))
    notes = shown.notes_on(figures)
    click.echo(click.wrap_text(" ".join([f"These figures are {shown.NOT_REVIEWED}.", *notes])))


@click.command()
@click.argument("image", type=common.PATH)
@common.output_option("HTML", "The report.")
@click.option("--structure", type=common.STRUCTURE, help="By default laa for a CT, else la.")
@click.option("--mask", type=common.PATH, help="Report this mask instead of segmenting the scan.")
@click.option("--fiducials", type=common.PATH, help="For laa: four points, to skip the search.")
@click.option("--case", help="The label that the report shows. By default it names nobody.")
@click.option("--patient-details", is_flag=True, help="Show name, ID and dates from DICOM.")
@_options
@common.model_option
@common.device_option
def report(
    image: Path,
    output: Path,
    structure: str | None,
    mask: Path | None,
    fiducials: Path | None,
    case: str | None,
    patient_details: bool,
    label: str | None,
    atrium: Path | None,
    atrium_label: str | None,
    devices: Path | None,
    bsa: float | None,
    series: int | None,
    phase: int | None,
    model: Path | None,
    device: str,
) -> None:
    """From a scan, or a scan and its mask, to a page for printing."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write {output}: its name must end in .html.")
    if (mask and (fiducials or model)) or (atrium and not mask):
        raise InputError("--mask goes with --atrium, and not with --fiducials or --model.")
    if fiducials and structure == "la":
        raise InputError("--fiducials is for the appendage.")
    check_outputs([output], [image, mask, atrium, fiducials, devices])
    from leftatrium.imaging.checks import structure_for
    from leftatrium.imaging.fiducial_files import read_fiducials
    from leftatrium.imaging.stamp import scan_checksum
    from leftatrium.measure.devices import read_devices
    from leftatrium.models.card import model_folder, weights_checksum

    sizes, weights = read_devices(devices), None
    points = read_fiducials(fiducials) if fiducials else None
    source, notes = common.read_while_loading(image, series, phase, points, torch=mask is None)
    structure = structure or structure_for(source.scan)
    from leftatrium.measure import structures
    from leftatrium.report.cases import Outlined
    from leftatrium.report.page import write_report

    patient = {}
    if patient_details:
        from leftatrium.imaging.dicom import patient_of

        patient = patient_of(source)
    if mask:
        outlined = _read(mask, structure, label, source.scan, atrium, atrium_label)
    else:
        from leftatrium.segmenting import segment

        result = segment(structure, source.scan, points, model=model, device=device)
        outlined = Outlined.predicted(result)
        weights = weights_checksum(model_folder(structure, model))
    figures = structures.measure(structure, outlined.masks, source.scan, sizes, bsa)
    case = case or f"scan {scan_checksum(source.scan)}"
    about = outlined.about(case, source.description, notes, weights=weights, patient=patient)
    write_report(output, source.scan, outlined.masks.as_labels(), figures, about)
    for line in [*about.warnings, *figures.warnings]:
        common.warn(line)
    click.echo(f"Wrote {output}")


def _read(
    mask: Path,
    structure: str,
    label: str | None,
    scan: Volume | None,
    atrium: Path | None,
    atrium_label: str | None,
) -> Outlined:
    from leftatrium.report.cases import Outlined

    outlined = Outlined.read(mask, structure, label, scan)
    if atrium is None:
        return outlined
    if structure == "la":
        raise InputError("--atrium is for measuring an appendage.")
    masks = outlined.masks.with_neighbours_from(atrium, atrium_label)
    return dataclasses.replace(outlined, masks=masks)
