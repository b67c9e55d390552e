"""A monitor that cannot run says so, since its silence would read as health."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import SpiaError, UnavailableError
from monitoring.domain.settings.monitor import Monitor
from monitoring.notify import wording
from monitoring.sources.monitor_files import BrokenFile
from monitoring.store import audit, monitors, outbox
from monitoring.store.monitors import MonitorRow
from monitoring.workflows.on_call.delivery import deliver, deliver_to_people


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
        _record_failure(connection, monitors.register(connection, monitor, now), cause, now)
    deliver(engine, monitor)


def report_death(engine: Engine, monitor: Monitor, now: datetime) -> None:
    """For a run that failed. If it was killed, it could not say so itself."""
    with engine.begin() as connection:
        row = monitors.register(connection, monitor, now)
        cause = "its task was killed at every try; check the worker's memory, and the task's log"
        _record_failure(connection, row, row.error or cause, now)
    deliver(engine, monitor)


def report_broken_files(
    engine: Engine, files: Iterable[BrokenFile], now: datetime, base_url: str | None = None
) -> list[str]:
    """Tell of monitors that have missed a window to a broken file. Returns the problems of delivery."""
    problems = []
    for file in files:
        with engine.begin() as connection:
            row = monitors.lock(connection, file.name or file.path.stem)
            # A slip that is mended before the window ends wakes nobody.
            if not (row and row.watermark and now >= row.watermark + row.window):
                continue
            _record_failure(connection, row, str(file.error), now)
        if file.notify:
            problems += deliver_to_people(engine, row.name, file.notify, base_url)
    return problems


def _record_failure(connection: Connection, row: MonitorRow, cause: str, now: datetime) -> None:
    since = row.failing_since or now
    monitors.change(connection, row.name, error=cause, failing_since=since)
    if not row.failing_since:
        audit.record(connection, row.name, audit.SPIA, "failed", "monitor", {"cause": cause})
    if not row.is_silenced(now):
        outbox.queue(connection, row.name, wording.cannot_run(row.name, cause, since))


def clear_failure(connection: Connection, monitor: Monitor, row: MonitorRow) -> None:
    if not row.failing_since:
        return
    monitors.change(connection, monitor.name, error=None, failing_since=None)
    audit.record(connection, monitor.name, audit.SPIA, "ran again", "monitor")
    bad_news = wording.cannot_run(monitor.name, "", row.failing_since)
    if outbox.was_queued(connection, monitor.name, bad_news.key):
        good_news = wording.runs_again(monitor.name, row.failing_since, monitor.timezone)
        outbox.queue(connection, monitor.name, good_news)
