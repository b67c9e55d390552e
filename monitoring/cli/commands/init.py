"""`spia init`."""

import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitoring.cli.options import Json, resolve_connection

if TYPE_CHECKING:
    from monitoring.workflows.init.writing import Written

app = typer.Typer()


@app.command()
def init(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="A Parquet or CSV file, a Postgres URL or an Airflow connection."
        ),
    ],
    table: Annotated[str | None, typer.Option(help="The table or view, such as public.predictions.")] = None,
    query: Annotated[str | None, typer.Option(help="A SELECT, instead of a table.")] = None,
    name: Annotated[
        str | None, typer.Option(help="The monitor's name; by default the table's or file's.")
    ] = None,
    timestamp: Annotated[str | None, typer.Option(help="The column with the time of the prediction.")] = None,
    timezone: Annotated[str, typer.Option(help="For daily cycles, and for times without a zone.")] = "UTC",
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="Where to write; by default NAME.yaml in SPIA_MONITORS."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    as_json: Json = False,
) -> None:
    """Read a table or a file, and write a monitor file for it.

    Example: spia init "$WAREHOUSE_URL" --table public.predictions --name card_fraud
    """
    from monitoring.cli.output import print_json, say
    from monitoring.workflows.init.writing import Wishes, write_monitor

    wishes = Wishes(table, query, name, timestamp, timezone, out, force)
    written = write_monitor(source, wishes, resolve_connection, datetime.now(UTC))
    if as_json:
        print_json(
            {"monitor": written.monitor.name, "path": written.path, "needs": written.password_variable}
        )
        return
    say(written.text, "dim")
    say(f"Wrote {written.path}. Check the guesses in it, then:", "bold")
    for step in _next_steps(written):
        say(f"  {step}")


def _next_steps(written: "Written") -> list[str]:
    from monitoring.domain.environment import monitors_folder

    scheduled = written.path.parent == monitors_folder()
    monitor = written.monitor.name if scheduled else shlex.quote(str(written.path))
    assert written.monitor.reference_span
    start = written.monitor.reference_span.end
    window = written.monitor.window
    end = start + 7 * (window if window < timedelta(hours=1) else timedelta(days=1))
    steps = {}
    if written.password_variable:
        steps[f"export {written.password_variable}=..."] = "the password, which was not written down"
    steps[f"spia doctor {monitor}"] = "check the source and the reference"
    if end < datetime.now(UTC):
        steps[f"spia replay {monitor} --start {start:%Y-%m-%dT%H:%MZ} --end {end:%Y-%m-%dT%H:%MZ}"] = "try it"
    folder = "" if scheduled else f"SPIA_MONITORS={shlex.quote(str(written.path.parent))} "
    steps[f"{folder}spia up"] = "keep watch"
    return [f"{command}  # {purpose}" for command, purpose in steps.items()]
