"""Where each monitor stands. Its row is also the lock on its watermark and its incidents."""

from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.settings.monitor import Monitor
from monitoring.store.tables.windows import monitors


@dataclass(frozen=True)
class MonitorRow:
    name: str
    timezone: str
    window: timedelta
    watermark: datetime | None
    stale_at: datetime
    error: str | None
    failing_since: datetime | None
    silenced_until: datetime | None
    future_rows: int
    source_checked: bool
    restart: bool

    def is_silenced(self, now: datetime) -> bool:
        return self.silenced_until is not None and now < self.silenced_until


_SELECT = select(*(monitors.c[field.name] for field in fields(MonitorRow)))


def register(connection: Connection, monitor: Monitor, now: datetime) -> MonitorRow:
    """Create or refresh the monitor's row, and lock it."""
    settings = {
        "timezone": monitor.timezone.key,
        "window": monitor.window,
        "sensitive": list(monitor.columns.sensitive),
        "retired": False,
    }
    upsert = (
        insert(monitors)
        .values(name=monitor.name, stale_at=now, **settings)
        .on_conflict_do_update(index_elements=["name"], set_=settings)
    )
    return MonitorRow(*connection.execute(upsert.returning(*_SELECT.selected_columns)).one())


def lock(connection: Connection, name: str) -> MonitorRow | None:
    row = connection.execute(_SELECT.where(monitors.c.name == name).with_for_update(key_share=True)).first()
    return MonitorRow(*row) if row else None


def change(connection: Connection, name: str, **values: Any) -> None:
    connection.execute(update(monitors).where(monitors.c.name == name).values(values))


def zones(connection: Connection) -> dict[str, ZoneInfo]:
    rows = connection.execute(select(monitors.c.name, monitors.c.timezone))
    return {name: ZoneInfo(zone) for name, zone in rows}


def list_monitors(connection: Connection) -> list[MonitorRow]:
    """Those that are not retired."""
    return [MonitorRow(*row) for row in connection.execute(_SELECT.where(~monitors.c.retired))]
