"""How every monitor stands, in a fixed number of queries."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from sqlalchemy import Connection

from monitoring.domain.findings import Response
from monitoring.domain.incidents import Incident
from monitoring.domain.normals import Rest
from monitoring.domain.record import Moment, Record
from monitoring.policy.normals import why_quality_rests
from monitoring.sources.monitor_files import MonitorFolder
from monitoring.store import incidents, monitors, outbox, windows
from monitoring.store.monitors import MonitorRow


class Health(StrEnum):
    """Worst first. Not knowing ranks above knowing of trouble."""

    FAILING = "failing"
    STALE = "stale"
    ALARMING = "alarming"
    NEVER_RUN = "never_run"
    RECOVERING = "recovering"
    OK = "ok"


class MonitorStatus(Record):
    monitor: str
    health: Health
    timezone: str = "UTC"
    watermark: Moment | None = None
    """The end of the newest judged window."""
    rows: int | None = None
    response: Response | None = None
    quality_rest: Rest | None = None
    incident: Incident | None = None
    error: str | None = None
    failing_since: Moment | None = None
    silenced_until: Moment | None = None
    late_rows: int = 0
    """Rows that arrived after their window was judged, over the latest windows."""
    future_rows: int = 0
    undelivered: int = 0
    delivery_error: str | None = None

    @property
    def warnings(self) -> list[str]:
        found = [why_quality_rests(self.quality_rest, self.incident)] if self.quality_rest else []
        if self.undelivered and self.delivery_error:
            found.append(f"undelivered messages: {self.undelivered:,} ({self.delivery_error})")
        if self.late_rows:
            hint = "raise `settle` if that is usual"
            found.append(f"rows that came after their window was judged: {self.late_rows:,} ({hint})")
        if self.future_rows:
            hint = "check the log's clock and `timezone`"
            found.append(f"rows dated in the future: {self.future_rows:,} ({hint})")
        return found


def statuses(
    connection: Connection, now: datetime, folder: MonitorFolder | None = None
) -> list[MonitorStatus]:
    """Worst first. With the folder of monitor files, also those that are broken or have never run."""
    found = _stored(connection, now)
    if folder:
        found = _with_files(found, folder)
    return sorted(found.values(), key=lambda status: (list(Health).index(status.health), status.monitor))


def _stored(connection: Connection, now: datetime) -> dict[str, MonitorStatus]:
    latest, backlogs = windows.latest(connection), outbox.backlogs(connection)
    still_open = incidents.list_incidents(connection, open_only=True)
    open_incidents = {incident.monitor: incident for incident in still_open}
    found = {}
    for row in monitors.list_monitors(connection):
        undelivered, delivery_error = backlogs.get(row.name, (0, None))
        incident = open_incidents.get(row.name)
        found[row.name] = MonitorStatus(
            **latest.get(row.name, {"monitor": row.name}),
            health=_health(row, incident, now),
            timezone=row.timezone,
            watermark=row.watermark,
            incident=incident,
            error=row.error,
            failing_since=row.failing_since,
            silenced_until=row.silenced_until if row.is_silenced(now) else None,
            future_rows=row.future_rows,
            undelivered=undelivered,
            delivery_error=delivery_error,
        )
    return found


def _health(row: MonitorRow, incident: Incident | None, now: datetime) -> Health:
    if row.error:
        return Health.FAILING
    if not row.watermark:
        return Health.NEVER_RUN
    if now > row.stale_at:
        return Health.STALE
    if incident:
        return Health.ALARMING if incident.last_alarm_at == row.watermark else Health.RECOVERING
    return Health.OK


def _with_files(stored: Mapping[str, MonitorStatus], folder: MonitorFolder) -> dict[str, MonitorStatus]:
    found = {name: MonitorStatus(monitor=name, health=Health.NEVER_RUN) for name in folder.paths}
    found.update(stored)
    for file in folder.broken:
        name = file.name or file.path.stem
        status = found.get(name, MonitorStatus(monitor=name, health=Health.FAILING))
        found[name] = status.model_copy(update={"health": Health.FAILING, "error": str(file.error)})
    return found
