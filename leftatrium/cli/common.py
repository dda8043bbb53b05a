"""Options and output that several commands share."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from leftatrium.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from leftatrium.imaging.source import Source
    from leftatrium.training.loop import Budget, Reporter

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

# Existence is checked by the library, so that every interface gives the same message.
PATH = click.Path(path_type=Path, readable=False)
STRUCTURE = click.Choice(["la", "laa"], case_sensitive=False)


def together(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def output_option(metavar: str, text: str) -> Decorator:
    return click.option("-o", "--output", type=PATH, required=True, metavar=metavar, help=text)


device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    help="auto is the GPU where there is one.",
)
model_option = click.option("--model", type=PATH, metavar="DIR", help="Your own model folder.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
label_option = click.option(
    "--label", help="Which label or segment is the structure, in maps of several."
)
scan_choice_options = together(
    click.option("--series", type=int, help="Which series of a DICOM folder, as listed."),
    click.option("--phase", type=int, help="Which phase of a 4D scan, counting from 1."),
)
budget_options = together(
    click.option("--minutes", type=click.FloatRange(0, min_open=True), help="The time budget."),
    click.option(
        "--steps", type=click.IntRange(1), help="A budget in steps instead, which repeats exactly."
    ),
    click.option("--seed", type=click.IntRange(0), default=0),
)


def budget_from(minutes: float | None, steps: int | None, usual_minutes: float) -> Budget:
    if minutes and steps:
        raise InputError("Give --minutes or --steps, not both.")
    from leftatrium.training.loop import Budget

    return Budget(steps=steps) if steps else Budget(minutes=minutes or usual_minutes)


def read_while_loading(
    image: Path,
    series: int | None,
    phase: int | None,
    fiducials_lps_mm: np.ndarray | None,
    torch: bool = True,
) -> tuple[Source, list[str]]:
    """A scan, and the notes on it. Unpacking it and importing torch each take about a second."""
    from concurrent.futures import ThreadPoolExecutor, wait

    from leftatrium.appendage.box import fiducial_box
    from leftatrium.imaging.checks import check_ct
    from leftatrium.imaging.reading import read_source

    notes: list[str] = []

    def read() -> Source:
        source = read_source(image, series=series, phase=phase, note=notes.append)
        if fiducials_lps_mm is not None:
            check_ct(source.scan)
            fiducial_box(fiducials_lps_mm, source.scan.grid)
        return source

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        # Most bad input is refused by then, and need not wait for torch.
        if torch and not (wait([reading], timeout=0.2).done and reading.exception()):
            import_for_good("leftatrium.segmenting")
    try:
        return reading.result(), notes
    except InputError as error:
        raise InputError(" ".join([*notes, str(error)])) from error


def import_for_good(module: str) -> None:
    """Keeps the collector off torch's objects, which costs half a second at import and at exit."""
    gc.disable()
    try:
        importlib.import_module(module)
        gc.freeze()
    finally:
        gc.enable()


def warn(message: str) -> None:
    click.echo(f"Note: {message}", err=True)


def print_json(result: dict[str, Any]) -> None:
    click.echo(json.dumps(result, indent=2))


@contextlib.contextmanager
def stage_bars() -> Iterator[Reporter]:
    """A progress bar for each stage of a training run."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}
    # A log file keeps every redrawing.
    pause_s = 1 if sys.stderr.isatty() else 60

    def close() -> None:
        for bar in bars.values():
            bar.close()

    def report(stage: str, done: float, loss: float | None) -> None:
        done = min(done, 1 - 1e-9)
        if stage not in bars:
            close()
            layout = "{desc:<18} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
            bars[stage] = tqdm(
                desc=stage, total=1, initial=done, bar_format=layout, mininterval=pause_s
            )
        if loss is not None:
            bars[stage].set_postfix(loss=f"{loss:.3f}", refresh=False)
        bars[stage].update(done - bars[stage].n)

    try:
        yield report
    finally:
        close()
