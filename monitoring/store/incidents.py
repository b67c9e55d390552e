"""Stored incidents. Whoever changes one first locks its monitor's row."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, func, insert, or_, select, update

from monitoring.domain.errors import InputError
from monitoring.domain.incidents import Incident, Trouble, Verdict
from monitoring.domain.windows import Span
from monitoring.store.tables.incidents import incidents

_OPEN = incidents.c.resolved_at.is_(None)
_DATA_FAULT = or_(
    incidents.c.verdict == Verdict.PIPELINE_BUG,
    incidents.c.verdict.is_(None) & incidents.c.troubles.has_key(Trouble.DATA_FAULT.value),
)
_LARGEST_ID = 2**31 - 1


def get(connection: Connection, incident_id: int) -> Incident:
    if 0 < incident_id <= _LARGEST_ID and (found := _select(connection, incidents.c.id == incident_id)):
        return found[0]
    raise InputError(f"there is no incident {incident_id}; `spia incidents` lists them")


def open_incident(connection: Connection, monitor: str) -> Incident | None:
    return next(iter(list_incidents(connection, monitor, open_only=True)), None)


def list_incidents(
    connection: Connection, monitor: str | None = None, *, open_only: bool = False
) -> list[Incident]:
    """Oldest first."""
    conditions = [_OPEN] if open_only else []
    return _select(connection, *conditions, *([incidents.c.monitor == monitor] if monitor else []))


def awaiting_verdict(connection: Connection) -> list[Incident]:
    return [incident for incident in list_incidents(connection, open_only=True) if incident.awaits_verdict]


def open_data_fault(connection: Connection, monitor: str) -> Incident | None:
    incident = open_incident(connection, monitor)
    return incident if incident and incident.is_data_fault else None


def last_fault_ended_at(connection: Connection, monitor: str) -> datetime | None:
    """The last alarm of the newest resolved incident that was a data fault."""
    newest = select(func.max(incidents.c.last_alarm_at))
    return connection.scalar(newest.where(incidents.c.monitor == monitor, ~_OPEN, _DATA_FAULT))


def quarantined(connection: Connection, monitor: str) -> list[Span]:
    """The periods of data faults that no verdict has cleared. An open pipeline bug reaches to the present."""
    now = datetime.now(UTC)
    return [
        Span(
            fault.troubles.get(Trouble.DATA_FAULT, fault.since),
            max(fault.last_alarm_at, now) if fault.is_open and fault.verdict else fault.last_alarm_at,
        )
        for fault in _select(connection, incidents.c.monitor == monitor, _DATA_FAULT)
    ]


def save(connection: Connection, incident: Incident) -> Incident:
    """Store a new incident or a changed one, and return it with its id."""
    values = incident.to_dict()
    del values["id"]
    if incident.id is None:
        added = connection.execute(insert(incidents).values(values).returning(incidents.c.id))
        return incident.changed(id=added.scalar_one())
    connection.execute(update(incidents).where(incidents.c.id == incident.id).values(values))
    return incident


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[Incident]:
    rows = connection.execute(select(incidents).where(*conditions).order_by(incidents.c.id))
    return [Incident(**row) for row in rows.mappings()]
