"""Finding out now what would otherwise stop a monitor, or its alert, in the night."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from enum import StrEnum
from functools import partial

from pydantic import SecretStr

from monitoring.domain.clock import spoken_time
from monitoring.domain.errors import SpiaError
from monitoring.domain.messages import Message
from monitoring.domain.progress import Progress, silent
from monitoring.domain.record import Record
from monitoring.domain.settings.base import reveal
from monitoring.domain.settings.monitor import DAY, Monitor
from monitoring.domain.windows import Span
from monitoring.notify import channels
from monitoring.sources.addresses import ConnectionResolver
from monitoring.sources.log import Log, open_log
from monitoring.store.database import connect
from monitoring.workflows.reference import learn_reference


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Check(Record):
    monitor: str | None
    check: str
    status: Health
    message: str


_Remarks = Iterable[tuple[Health, str]]


def check_database() -> list[Check]:
    def connected() -> _Remarks:
        connect().dispose()
        yield Health.OK, "Spia's own Postgres answers, and its schema is up to date"

    return _run(None, "database", connected)


def check_monitor(
    monitor: Monitor,
    resolve_connection: ConnectionResolver | None,
    now: datetime,
    send_test: bool = False,
    progress: Progress = silent,
) -> Iterator[Check]:
    """It stores nothing, and sends nothing unless asked to."""
    run = partial(_run, monitor.name)
    try:
        with open_log(monitor, resolve_connection) as log:
            yield from _checks(monitor.name, "source", _source(log, now))
            yield from run("traffic", partial(_traffic, log, now))
            yield from run("reference", partial(_reference, log, progress))
    except SpiaError as error:
        yield from _checks(monitor.name, "source", [(Health.FAILED, str(error))])
    if not monitor.notify:
        yield from run("notify", lambda: [(Health.WARNING, "nobody is told of an incident; set notify")])
    for number, recipient in enumerate(monitor.notify, 1):
        yield from run(f"notify {number}", partial(_recipient, monitor, recipient.url, now, send_test))
    for key, url in {"heartbeat": monitor.heartbeat, "release.webhook": monitor.release.webhook}.items():
        if url:
            yield from run(key, partial(_hook, url))


def _run(monitor: str | None, check: str, examine: Callable[[], _Remarks]) -> list[Check]:
    """One failure stops no other check."""
    try:
        return _checks(monitor, check, examine())
    except SpiaError as error:
        return _checks(monitor, check, [(Health.FAILED, str(error))])


def _checks(monitor: str | None, check: str, remarks: _Remarks) -> list[Check]:
    return [Check(monitor=monitor, check=check, status=status, message=text) for status, text in remarks]


def _source(log: Log, now: datetime) -> _Remarks:
    log.read(log.monitor.last_settled_window(now))
    yield Health.OK, f"{log.reader} can be read, and has every declared column"
    if not log.monitor.source.file and log.reader.is_indexed():
        yield Health.OK, "an index serves the range on the timestamp"
    yield from ((Health.WARNING, note) for note in log.notes())


def _traffic(log: Log, now: datetime) -> _Remarks:
    monitor, extent = log.monitor, log.extent()
    if not extent:
        yield Health.WARNING, "the log has no rows yet"
        return
    day = Span(now - DAY - monitor.window, now)
    if rows := log.count([day])[0]:
        yield Health.OK, f"{rows:,} rows since {spoken_time(day.start, monitor.timezone)}"
    else:
        dates = f"{extent.start:%Y-%m-%d} to {extent.end:%Y-%m-%d}"
        yield Health.WARNING, f"no rows in the last day; the log runs from {dates}"
    if future := log.count_after(now + monitor.settle):
        yield Health.WARNING, f"{future:,} rows are dated in the future; check the clock, and timezone"


def _reference(log: Log, progress: Progress) -> _Remarks:
    reference = learn_reference(log.monitor, log, progress=progress)
    yield Health.OK, f"{reference.rows:,} rows and {len(reference.kinds)} features can be learned"
    yield from ((Health.WARNING, note) for note in reference.notes)


def _recipient(monitor: Monitor, url: SecretStr, now: datetime, send_test: bool) -> _Remarks:
    name = channels.service_of(address := reveal(url)).service_name
    if not send_test:
        yield Health.OK, f"a well-formed {name} address; --send-test tries it"
        return
    message = Message(
        key=f"test-{now.timestamp():.0f}",
        title=f"{monitor.name}: a test from spia doctor",
        body="Incidents of this monitor will arrive here. Nothing is wrong.",
        topic="test",
    )
    channels.send(address, monitor.name, message, link="")
    yield Health.OK, f"{name} took a test message"


def _hook(url: SecretStr) -> _Remarks:
    channels.require_http(reveal(url))
    yield Health.OK, "a well-formed address; it was not called"
