"""A monitor that cannot run says so, since its silence would read as health."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import SpiaError, UnavailableError
from monitoring.domain.settings.monitor import Monitor
from monitoring.notify import wording
from monitoring.store import audit, monitors, outbox
from monitoring.store.monitors import MonitorRow
from monitoring.workflows.delivery import deliver


@contextmanager
def reporting_failure(engine: Engine, monitor: Monitor, now: datetime) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Only Spia's own messages are known to hold no secret.
        bug = f"an unexpected {type(error).__name__}; the run's log has the traceback"
        # If it is Spia's database that is away, the first error is still the one to show.
        with suppress(UnavailableError):
            report_failure(engine, monitor, str(error) if isinstance(error, SpiaError) else bug, now)
        raise


def report_failure(engine: Engine, monitor: Monitor, cause: str, now: datetime) -> None:
    """Show it in the status, and notify once for each stretch of failures."""
    with engine.begin() as connection:
        row = monitors.register(connection, monitor, now)
        since = row.failing_since or now
        monitors.change(connection, monitor.name, error=cause, failing_since=since)
        if not row.failing_since:
            audit.record(connection, monitor.name, audit.SPIA, "failed", "monitor", {"cause": cause})
        if not row.is_silenced(now):
            outbox.queue(connection, monitor.name, wording.cannot_run(monitor.name, cause, since))
    deliver(engine, monitor)


def clear_failure(connection: Connection, monitor: Monitor, row: MonitorRow) -> None:
    if not row.failing_since:
        return
    monitors.change(connection, monitor.name, error=None, failing_since=None)
    audit.record(connection, monitor.name, audit.SPIA, "ran again", "monitor")
    if outbox.was_queued(
        connection, monitor.name, wording.cannot_run(monitor.name, "", row.failing_since).key
    ):
        outbox.queue(
            connection, monitor.name, wording.runs_again(monitor.name, row.failing_since, monitor.timezone)
        )
