"""`leftatrium train`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from leftatrium.cli.common import PATH, device_option, warn
from leftatrium.errors import InputError

_USUAL_MINUTES = 60.0


@click.command()
@click.argument("structure", type=click.Choice(["la", "laa"]))
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option(
    "-o", "--output", type=PATH, required=True, metavar="MODEL", help="The model's folder."
)
@click.option(
    "--minutes", type=click.FloatRange(0, min_open=True), help="The time budget.  [default: 60]"
)
@click.option(
    "--steps", type=click.IntRange(1), help="A budget in steps instead, which repeats exactly."
)
@click.option("--seed", type=click.IntRange(0), default=0)
@click.option("--label", help="Which label or segment is the structure, in maps of several.")
@click.option(
    "--simulated", type=click.IntRange(0), help="For laa: how many simulated hearts to add."
)
@device_option
def train(minutes: float | None, steps: int | None, **job: Any) -> None:
    """Train a model on one or more data sets. Run it again to resume."""
    if minutes and steps:
        raise InputError("Give --minutes or --steps, not both.")
    from tqdm import tqdm

    from leftatrium.training import job as jobs
    from leftatrium.training.loop import Budget

    budget = Budget(steps=steps) if steps else Budget(minutes=minutes or _USUAL_MINUTES)
    bars: dict[str, Any] = {}

    def report(stage: str, done: float, loss: float | None) -> None:
        if stage not in bars:
            for finished in bars.values():
                finished.close()
            layout = "{desc:<15}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            bars[stage] = tqdm(desc=stage, total=1, initial=done, bar_format=layout, mininterval=1)
        if loss is not None:
            bars[stage].set_postfix(loss=f"{loss:.3f}", refresh=False)
        bars[stage].update(min(done, 1 - 1e-9) - bars[stage].n)

    try:
        jobs.train(jobs.Job(budget=budget, **job), report, warn)
    finally:
        for bar in bars.values():
            bar.close()
    click.echo(f"Wrote the model to {Path(job['output'])}")
