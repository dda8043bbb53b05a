"""`leftatrium train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from leftatrium.cli import common
from leftatrium.errors import InputError
from leftatrium.models.card import model_folder


@click.command()
@click.argument("structure", type=common.STRUCTURE)
@click.argument("data", type=common.PATH, nargs=-1, required=True)
@common.output_option("MODEL", "The model's folder.")
@common.budget_options
@click.option("--from", "start", metavar="MODEL", help="Fine-tune this folder, or 'shipped'.")
@click.option("--preset", default="default", help="The recipe: jin for laa, jia for la, or others.")
@click.option("--ensemble", type=click.IntRange(1, 64), help="For la: how many fine U-Nets.")
@click.option(
    "--simulated", type=click.IntRange(0), help="For laa: how many simulated hearts to add."
)
@common.label_option
@common.device_option
def train(minutes: float | None, steps: int | None, start: str | None, **options: Any) -> None:
    """Train a model on one or more data sets. Run it again to resume.

    The budget is 60 minutes, or 10 with --from.
    """
    budget = common.budget_from(minutes, steps, usual_minutes=10 if start else 60)
    if start and (options["preset"] != "default" or options["ensemble"]):
        raise InputError("--from keeps the model's own networks: drop --preset and --ensemble.")
    from leftatrium.training import job as jobs

    verdict = None
    with common.stage_bars() as report:
        if start:
            from leftatrium.training.fine_tuning import fine_tune

            folder = model_folder(options["structure"], None if start == "shipped" else start)
            job = jobs.Job(budget=budget, start_from=folder, **options)
            verdict = fine_tune(job, report, common.warn)
        else:
            jobs.train(jobs.Job(budget=budget, **options), report, common.warn)
    click.echo(f"Wrote the model to {Path(options['output'])}")
    if verdict:
        click.echo(f"{verdict}{' Keep using the earlier model.' if verdict.worse else ''}")
