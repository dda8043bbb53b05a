"""`leftatrium batch`."""

from __future__ import annotations

import contextlib
from pathlib import Path

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs


@click.command()
@click.argument("structure", type=common.STRUCTURE)
@click.argument("scans", type=common.PATH)
@common.output_option("DIR", "Where the masks, the reports and the table go.")
@click.option("--reports/--no-reports", default=True, help="A page for each case.")
@click.option("--devices", type=common.PATH, metavar="CSV", help="Your own table of sizes.")
@click.option("--jobs", type=click.IntRange(1), help="Cases at once. By default 2 to 4.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
@common.model_option
@common.device_option
def batch(
    structure: str,
    scans: Path,
    output: Path,
    reports: bool,
    devices: Path | None,
    jobs: int | None,
    scheduler: str | None,
    model: Path | None,
    device: str,
) -> None:
    """Segment and measure a folder or a CSV list of scans. Run it again to finish the rest."""
    from tqdm import tqdm

    from leftatrium.batch import runners
    from leftatrium.batch.case import DONE, Settings
    from leftatrium.batch.cohort import find_cases
    from leftatrium.batch.folder import TABLE_NAME, OutputFolder, inputs_of
    from leftatrium.measure.devices import read_devices

    check_outputs([output / TABLE_NAME], [scans if scans.is_file() else None, devices])
    sizes = read_devices(devices) if structure == "laa" else []
    settings = Settings(structure, model and model.absolute(), device, sizes, reports)
    settings.identity()
    cases, folder = find_cases(scans, output), OutputFolder(output, settings)
    with folder.held():
        tasks = folder.tasks(cases)
        missing = [task for task in tasks if not folder.is_done(task)]
        inputs = {task.mask: inputs_of(task) for task in missing}
        # So that a table from before never outlives a kill.
        folder.write_table(tasks)
        finished = (
            runners.run_on_cluster(missing, scheduler)
            if scheduler
            else runners.run_here(missing, jobs)
        )
        bar = tqdm(total=len(tasks), initial=len(tasks) - len(missing), unit="case", disable=None)
        try:
            with bar, contextlib.closing(finished):
                for task, cells in finished:
                    folder.record(task, cells, inputs[task.mask])
                    bar.update()
                    if cells["status"] != DONE:
                        with bar.external_write_mode():
                            common.warn(f"{task.case.name} failed: {cells['reason']}")
        finally:
            rows = folder.write_table(tasks)
    done = sum(row["status"] == DONE for row in rows)
    poor = sum(row.get("poor") == "yes" for row in rows)
    click.echo(
        f"{done} of {len(rows)} cases done, {poor} of them poor. Wrote {output / TABLE_NAME}"
    )
    if done < len(rows):
        raise InputError(f"{len(rows) - done} of {len(rows)} cases failed. The table says why.")
