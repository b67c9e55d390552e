"""What a person on call does with an incident. Each action is audited, and safe to repeat."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Engine

from monitoring.domain.errors import InputError, RefusedError
from monitoring.domain.findings import Response, Severity
from monitoring.domain.incidents import Incident
from monitoring.domain.messages import Message
from monitoring.domain.notes import checked_note
from monitoring.notify import wording
from monitoring.store import audit, incidents, monitors, outbox

LONGEST_SILENCE = timedelta(days=90)


def acknowledge(engine: Engine, incident_id: int, actor: str, note: str = "") -> Incident:
    """Someone is on it. It notifies again only when it gets worse, or recovers."""
    with locked(engine, incident_id) as (connection, incident):
        _require_open(incident)
        return amend(connection, incident, actor, "acknowledged", note, acknowledged_by=actor)


def silence_end(duration: timedelta, now: datetime) -> datetime:
    if duration > LONGEST_SILENCE:
        raise InputError(
            f"a silence lasts at most {LONGEST_SILENCE.days}d; to stop messages for good, edit `notify`"
        )
    return now + duration


def silence(engine: Engine, incident_id: int, until: datetime, actor: str, note: str = "") -> Incident:
    """Send no escalation of this incident before `until`. A new incident is still announced."""
    with locked(engine, incident_id) as (connection, incident):
        _require_open(incident)
        return amend(connection, incident, actor, "silenced", note, silenced_until=until)


def silence_monitor(engine: Engine, monitor: str, until: datetime, actor: str, note: str = "") -> None:
    """Send no bad news of this monitor's incidents or failures before `until`. It goes on judging."""
    with engine.begin() as connection:
        _lock_known(connection, monitor)
        monitors.change(connection, monitor, silenced_until=until)
        evidence = {"until": until, "note": checked_note(note)}
        audit.record(connection, monitor, actor, "silenced", "monitor", evidence)


def retire_monitor(engine: Engine, monitor: str, actor: str, note: str = "") -> None:
    """Take a monitor out of the status until it runs again, and end its open incident. Its history stays."""
    with engine.begin() as connection:
        _lock_known(connection, monitor)
        if incident := incidents.open_incident(connection, monitor):
            close(connection, incident, actor, note)
        monitors.change(connection, monitor, retired=True)
        audit.record(connection, monitor, actor, "retired", "monitor", {"note": checked_note(note)})


def resolve(engine: Engine, incident_id: int, actor: str, note: str = "") -> Incident:
    """End it by hand. If the next window still alarms, that opens another."""
    with locked(engine, incident_id) as (connection, incident):
        return close(connection, incident, actor, note)


def investigate(engine: Engine, monitor: str, actor: str) -> Incident:
    """Ask for a verdict on the monitor's open incident, without waiting for it to persist."""
    with engine.begin() as connection:
        monitors.lock(connection, monitor)
        incident = require_open_incident(connection, monitor)
        if incident.response is not Response.ALERT:
            return incident
        return amend(connection, incident, actor, "asked for a verdict", "", response=Response.INVESTIGATE)


def require_open_incident(connection: Connection, monitor: str) -> Incident:
    if incident := incidents.open_incident(connection, monitor):
        return incident
    raise InputError(f"{monitor} has no open incident; `spia incidents` lists the past ones by number")


@contextmanager
def locked(engine: Engine, incident_id: int) -> Iterator[tuple[Connection, Incident]]:
    """A transaction in which no run, and nobody else, changes the incident."""
    with engine.begin() as connection:
        monitors.lock(connection, incidents.get(connection, incident_id).monitor)
        yield connection, incidents.get(connection, incident_id)


def amend(
    connection: Connection, incident: Incident, actor: str, action: str, why: str, **fields: Any
) -> Incident:
    """Change the incident and audit it, unless it is so already."""
    if (amended := incident.changed(**fields)) != incident:
        evidence = incident.evidence | fields | {"note": checked_note(why)}
        audit.record(connection, incident.monitor, actor, action, incident.subject, evidence)
        incidents.save(connection, amended)
    return amended


def close(connection: Connection, incident: Incident, actor: str, note: str) -> Incident:
    if not incident.is_open:
        return incident
    row = monitors.lock(connection, incident.monitor)
    assert row
    assert row.watermark
    incident = amend(connection, incident, actor, "resolved", note, resolved_at=row.watermark)
    incident = incidents.save(connection, incident.resolved(row.watermark))
    message = wording.incident_news(incident, "resolved", row.watermark, ZoneInfo(row.timezone))
    tell(connection, row, message, datetime.now(UTC))
    return incident


def tell(connection: Connection, row: monitors.MonitorRow, message: Message, now: datetime) -> None:
    """Queue it, unless the monitor is silenced. Good news always reaches those who had the bad."""
    heard = outbox.open_alert(connection, row.name, message.topic) if message.good_news else set()
    if Severity.CRITICAL in heard:
        message = message.model_copy(update={"severity": Severity.CRITICAL})
    if heard or not row.is_silenced(now):
        outbox.queue(connection, row.name, message)


def _lock_known(connection: Connection, monitor: str) -> None:
    if not monitors.lock(connection, monitor):
        raise InputError(f"no monitor named {monitor!r} has run yet; `spia status` lists them")


def _require_open(incident: Incident) -> None:
    if not incident.is_open:
        raise RefusedError(f"incident {incident.id} is already resolved; `spia status` shows what is open")
