"""`leftatrium export`."""

from __future__ import annotations

from pathlib import Path

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs


@click.command()
@click.argument("mask", type=common.PATH)
@common.output_option("FILE", ".stl, .ply, .vtp, .vtk (CARTO), .pts (openCARP) or .dcm (SEG).")
@common.label_option
@click.option("--scan", type=common.PATH, metavar="DICOM", help="For .dcm: the source series.")
@click.option("--structure", type=common.STRUCTURE, help="For .dcm. By default laa for a CT.")
@common.scan_choice_options
def export(
    mask: Path,
    output: Path,
    label: str | None,
    scan: Path | None,
    structure: str | None,
    series: int | None,
    phase: int | None,
) -> None:
    """Write a mask as a smooth, watertight mesh, or as DICOM SEG."""
    if output.suffix.lower() != ".dcm":
        from leftatrium.imaging.mask_files import read_mask
        from leftatrium.measure.mesh import Mesh
        from leftatrium.report.mesh_files import mesh_paths, write_mesh

        paths = mesh_paths(output)
        check_outputs(paths, [mask])
        write_mesh(Mesh.of(read_mask(mask, label)), output)
        click.echo(f"Wrote {', '.join(map(str, paths))}")
        return
    if scan is None:
        raise InputError("DICOM SEG refers to its source series. Give that with --scan.")
    check_outputs([output], [mask, scan])
    from leftatrium.imaging.checks import structure_for
    from leftatrium.imaging.reading import read_source
    from leftatrium.report.cases import PREDICTED, Outlined
    from leftatrium.report.dicom_seg import IDENTIFIES_PATIENT, write_dicom_seg

    source = read_source(scan, series=series, phase=phase, note=common.warn)
    structure = structure or structure_for(source.scan)
    outlined = Outlined.read(mask, structure, label, source.scan)
    automatic = outlined.state == PREDICTED
    write_dicom_seg(outlined.masks.main, source, structure, output, automatic=automatic)
    common.warn(IDENTIFIES_PATIENT)
    click.echo(f"Wrote {output}")
