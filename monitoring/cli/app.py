"""The entry point of the `spia` command."""

import sys
from io import TextIOWrapper
from typing import cast

import typer

from monitoring.cli.commands import (
    compare,
    doctor,
    incidents,
    init,
    models,
    quality,
    release,
    serve,
    stack,
    windows,
)
from monitoring.domain.errors import SpiaError

app = typer.Typer(
    help="Watch machine-learning models in production, and act on what they do.",
    no_args_is_help=True,
    # A traceback with its locals would show passwords.
    pretty_exceptions_enable=False,
)
for group in (stack, init, doctor, compare, windows, quality, incidents, models, release, serve):
    app.add_typer(group.app)


def main() -> None:
    # JSON is UTF-8, and names from the data must print whatever the locale.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    try:
        app()
    except SpiaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
