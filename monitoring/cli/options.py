"""Arguments and options that several commands share. Every command imports this, so it stays light."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from monitoring.domain.settings.monitor import Monitor
    from monitoring.sources.log import Log


def parse_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not an ISO 8601 time, such as 2026-02-02T10:00") from None
    if not 1900 <= moment.year < 9000:
        raise typer.BadParameter(f"the year must be from 1900 to 8999, but is {moment.year}")
    return moment


def time_option(help: str, *names: str) -> Any:
    """An ISO 8601 time. It may lack a zone, so pass it through `Monitor.utc`."""
    return typer.Option(*names, parser=parse_time, metavar="TIME", help=help, show_default=False)


_MONITOR = typer.Argument(
    metavar="MONITOR", help="A monitor file, or a name in SPIA_MONITORS.", show_default=False
)

MonitorArgument = Annotated[str, _MONITOR]
OptionalMonitor = Annotated[str | None, _MONITOR]
Json = Annotated[bool, typer.Option("--json", help="Print strict JSON, one object a line.")]
Start = Annotated[datetime, time_option("ISO 8601; without a zone, in the monitor's.", "--start")]
End = Annotated[datetime, time_option("The end of the period, which is not part of it.", "--end")]
Note = Annotated[str, typer.Option("--note", help="Why, for the audit trail.", show_default=False)]


def actor() -> str:
    """Who the audit trail names for a command."""
    return getpass.getuser()


def monitor_name(connection: "Connection", path_or_name: str) -> str:
    """A monitor that has run is known by its name, even where its file is not."""
    from monitoring.sources.monitor_files import load_monitor
    from monitoring.store import monitors

    return path_or_name if path_or_name in monitors.zones(connection) else load_monitor(path_or_name).name


@contextmanager
def open_monitor(path_or_name: str) -> Iterator[tuple["Monitor", "Log"]]:
    """Load a monitor and open its prediction log."""
    from monitoring.sources.log import open_log
    from monitoring.sources.monitor_files import load_monitor

    monitor = load_monitor(path_or_name)
    with open_log(monitor, resolve_connection) as log:
        yield monitor, log


def resolve_connection(name: str) -> str:
    """The URL of an Airflow connection. Airflow is imported only for a monitor that names one."""
    from importlib.util import find_spec

    from monitoring.domain.errors import InputError

    if not find_spec("airflow"):
        raise InputError(
            f"source.connection names {name!r}, but Airflow is not installed here; "
            "install spia[airflow], or give source.url instead"
        )
    from monitoring.orchestration import connections

    return connections.resolve_connection(name)
