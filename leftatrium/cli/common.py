"""Options and output that several commands share."""

from __future__ import annotations

from pathlib import Path

import click

# Existence is checked by the library, so that every interface gives the same message.
PATH = click.Path(path_type=Path, readable=False)

device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    help="auto is the GPU where there is one.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def warn(message: str) -> None:
    click.echo(f"Note: {message}", err=True)
