"""`leftatrium experiment`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.files import check_outputs

if TYPE_CHECKING:
    from leftatrium.experiments.tables import Table
    from leftatrium.training.job import Job

_options = common.together(
    common.output_option("DIR", "Where the tables, and any models, go."),
    common.label_option,
    common.device_option,
)
_train_option = click.option(
    "--train", "data", type=common.PATH, multiple=True, required=True, help="A set to learn from."
)


@click.group()
def experiment() -> None:
    """Repeat the papers' experiments, or test a model on degraded scans."""


@experiment.command()
@_train_option
@click.option("--test", type=common.PATH, required=True, help="The set to test on.")
@click.option("--count", type=click.IntRange(1), default=12, help="Simulated scans to test on.")
@common.budget_options
@_options
def jin(test: Path, count: int, **options: Any) -> None:
    """The appendage: CRF and beta, enhancement, and three baselines. Trains four FCNs."""
    from leftatrium.experiments.appendage import appendage_experiments

    job = _job("laa", [test], **options)
    with common.stage_bars() as report:
        tables = appendage_experiments(job, test, count, report, common.warn)
    _show(tables, job.output)


@experiment.command()
@_train_option
@click.option("--test", type=common.PATH, multiple=True, required=True, help="A set to test on.")
@common.budget_options
@_options
def jia(test: list[Path], **options: Any) -> None:
    """The atrium: contour loss, two stages, and the ensemble. Trains one model."""
    from leftatrium.experiments.atrium import atrium_experiments

    job = _job("la", test, **options)
    with common.stage_bars() as report:
        tables = atrium_experiments(job, list(test), report, common.warn)
    _show(tables, job.output)


@experiment.command()
@click.argument("structure", type=common.STRUCTURE)
@click.argument("data", type=common.PATH, required=False)
@click.option("--count", type=click.IntRange(1), help="For laa: simulated scans instead of DATA.")
@click.option("--degrade/--no-degrade", default=True, help="Without, the scans stay as they are.")
@common.model_option
@_options
def robustness(
    structure: str,
    data: Path | None,
    count: int | None,
    degrade: bool,
    model: Path | None,
    output: Path,
    label: str | None,
    device: str,
) -> None:
    """Dice and confidence with noise, thick slices, motion and more."""
    if bool(data) == bool(count) or (count and structure == "la"):
        raise InputError("Give a data set or, for laa, --count.")
    check_outputs([output / "robustness.csv"])
    from tqdm import tqdm

    from leftatrium.experiments import robustness as experiments
    from leftatrium.experiments.subjects import real_subjects, simulated_subjects
    from leftatrium.segmenting import load

    load(structure, model, device)
    subjects = real_subjects(structure, data, label) if data else simulated_subjects(count or 0)
    counted = tqdm(subjects, total=count, unit="case", disable=None)
    _show(experiments.robustness(structure, counted, model, device, degrade), output)


def _job(
    structure: str, tests: list[Path], minutes: float | None, steps: int | None, **options: Any
) -> Job:
    from leftatrium.imaging.dataset import find_pairs
    from leftatrium.training.job import Job

    # Checked before the wait for training.
    for folder in tests:
        find_pairs(folder)
    return Job(structure, budget=common.budget_from(minutes, steps, usual_minutes=10), **options)


def _show(tables: dict[str, Table], folder: Path) -> None:
    for name, table in tables.items():
        table.save(folder / f"{name}.csv")
        click.echo(table.markdown())
