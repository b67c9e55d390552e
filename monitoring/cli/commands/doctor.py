"""`spia doctor`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from monitoring.cli.options import Json, OptionalMonitor, resolve_connection

if TYPE_CHECKING:
    from monitoring.workflows.doctor import Check

app = typer.Typer()

_STYLES = {"ok": "", "warning": "yellow", "failed": "bold red"}


@app.command()
def doctor(
    monitor: OptionalMonitor = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send a test to each notify address. It may page someone.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check connections, columns, the timestamp index, the reference and notification addresses.

    With no MONITOR it checks them all. It exits 2 if a check fails; warnings leave it at 0.

    Example: spia doctor card_fraud --send-test
    """
    from monitoring.cli.output import print_json, say
    from monitoring.domain.errors import InputError

    failed, heading = 0, None
    for check in _checks(monitor, send_test):
        failed += check.status == "failed"
        if as_json:
            print_json(check)
            continue
        if check.monitor != heading:
            say(heading := check.monitor, "bold")
        say(f"  {check.status:<8} {check.check:<10} {check.message}", _STYLES[check.status])
    if failed:
        raise InputError(f"{failed} of the checks failed")


def _checks(name: str | None, send_test: bool) -> Iterator["Check"]:
    from monitoring.cli.output import progress
    from monitoring.domain.environment import database_url, monitors_folder
    from monitoring.domain.errors import InputError
    from monitoring.sources.monitor_files import load_monitor, load_monitors
    from monitoring.workflows.doctor import Check, Health, check_database, check_monitor

    if database_url():
        yield from check_database()
    if name:
        monitors = [load_monitor(name)]
    else:
        folder = load_monitors()
        if not (monitors := folder.monitors) and not folder.broken:
            raise InputError(f"there is no monitor file in {monitors_folder()}; write one with `spia init`")
        for file in folder.broken:
            yield Check(
                monitor=file.name or file.path.name,
                check="file",
                status=Health.FAILED,
                message=str(file.error),
            )
    for monitor in monitors:
        yield from check_monitor(monitor, resolve_connection, datetime.now(UTC), send_test, progress)
