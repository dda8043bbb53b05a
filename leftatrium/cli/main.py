"""The command's entry point, and how it ends."""

from __future__ import annotations

import io
import sys

import click

from leftatrium import __version__
from leftatrium.cli.batch import batch
from leftatrium.cli.compare import compare
from leftatrium.cli.evaluate import evaluate
from leftatrium.cli.experiment import experiment
from leftatrium.cli.export import export
from leftatrium.cli.measure import measure, report
from leftatrium.cli.phantoms import demo, simulate
from leftatrium.cli.segment import la, laa
from leftatrium.cli.train import train
from leftatrium.errors import explain
from leftatrium.models.memory import prefer_huge_pages

_BAD_INPUT, _INTERRUPTED = 2, 130


@click.group(
    commands=[
        demo,
        la,
        laa,
        compare,
        measure,
        report,
        export,
        batch,
        simulate,
        train,
        evaluate,
        experiment,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="leftatrium")
def commands() -> None:
    """Segment the left atrium on MRI and its appendage on CT.

    Research software, not a medical device.
    """


def main(arguments: list[str] | None = None) -> None:
    prefer_huge_pages()
    # A pipe on Windows cannot carry every letter of a file name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        commands(arguments, prog_name="leftatrium", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(_BAD_INPUT)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except Exception as error:
        message = explain(error)
        if message is None:
            raise
        click.echo(f"Error: {message}", err=True)
        sys.exit(_BAD_INPUT)
