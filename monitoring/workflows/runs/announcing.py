"""Decide what people hear of a run: at most one message about incidents, and an overdue reference."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from monitoring.domain.incidents import Incident
from monitoring.domain.results import WindowResult
from monitoring.domain.settings.monitor import Monitor
from monitoring.domain.windows import Span
from monitoring.notify import wording
from monitoring.policy.incidents import Change, Event
from monitoring.policy.normals import is_overdue, why_quality_rests
from monitoring.store import incidents, monitors
from monitoring.store.monitors import MonitorRow
from monitoring.workflows.on_call.incidents import tell


def announce(
    connection: Connection,
    monitor: Monitor,
    row: MonitorRow,
    changes: Sequence[Change],
    windows: Sequence[Span],
    now: datetime,
) -> None:
    """Queue the news from these windows, or a reminder of an incident that has outlasted its silence."""
    latest = {change.incident.id: change.incident for change in changes}
    news = [change for change in changes if _is_news(change, now)]
    unheard = None if row.is_silenced(now) else _end_silences(connection, row, now)
    span, zone = Span(windows[0].start, windows[-1].end), monitor.timezone
    if news and len(windows) > 1:
        changed = {change.incident.id for change in news}
        told = [incident for incident in latest.values() if incident.id in changed]
        message = wording.catch_up_summary(told, len(windows), span, zone)
    elif news:
        message = wording.incident_news(news[-1].incident, str(news[-1].event), span.end, zone)
    elif unheard:
        message = wording.incident_news(unheard, "is still open", span.end, zone)
    else:
        return
    tell(connection, row, message, now)


def announce_long_rest(
    connection: Connection, monitor: Monitor, row: MonitorRow, result: WindowResult, now: datetime
) -> None:
    """Say once that the quality alarm rests for longer than it should."""
    if (rest := result.quality_rest) and is_overdue(monitor, rest, result.start):
        reason = why_quality_rests(rest, incidents.open_incident(connection, monitor.name))
        tell(connection, row, wording.quality_unwatched(monitor.name, rest, reason), now)


def _is_news(change: Change, now: datetime) -> bool:
    incident, event = change
    if event is Event.ESCALATED:
        return not (incident.acknowledged_by or incident.is_silenced(now))
    # A recovery gets through an incident's silence, since it closes the alert at a pager.
    return event is not None


def _end_silences(connection: Connection, row: MonitorRow, now: datetime) -> Incident | None:
    """The open incident, if a silence on it has just ended and nobody has taken it up."""
    if row.silenced_until:
        monitors.change(connection, row.name, silenced_until=None)
    incident = incidents.open_incident(connection, row.name)
    if not incident or incident.is_silenced(now) or not (row.silenced_until or incident.silenced_until):
        return None
    incident = incidents.save(connection, incident.changed(silenced_until=None))
    return None if incident.acknowledged_by else incident
