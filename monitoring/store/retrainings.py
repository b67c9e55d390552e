"""Requests to train a new version."""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select, update
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.errors import InputError
from monitoring.domain.versions import Cause, Retraining, RetrainingState
from monitoring.store.tables.registry import retrainings, versions
from monitoring.store.tables.windows import windows

_IS_OPEN = retrainings.c.state == RetrainingState.OPEN


def open_retraining(
    connection: Connection, monitor: str, key: str, cause: Cause, actor: str, now: datetime
) -> Retraining | None:
    """None if this key has its candidate already, or a request is open."""
    statement = insert(retrainings).values(
        monitor=monitor,
        key=key,
        cause=cause,
        state=RetrainingState.OPEN,
        requested_at=now,
        requested_by=actor,
    )
    row = connection.execute(statement.on_conflict_do_nothing().returning(retrainings)).mappings().first()
    return Retraining.model_validate(dict(row)) if row else None


def finish_retraining(
    connection: Connection,
    monitor: str,
    state: RetrainingState,
    now: datetime,
    version: str | None = None,
    reason: str | None = None,
) -> None:
    """End the monitor's open request, if it has one."""
    still_open = update(retrainings).where(retrainings.c.monitor == monitor, _IS_OPEN)
    connection.execute(still_open.values(state=state, finished_at=now, version=version, reason=reason))


def list_retrainings(connection: Connection, monitor: str, limit: int = 20) -> list[Retraining]:
    """Newest first."""
    return _select(connection, retrainings.c.monitor == monitor, limit)


def open_retrainings(connection: Connection) -> list[Retraining]:
    return _select(connection, _IS_OPEN)


def get_retraining(connection: Connection, monitor: str, id: int) -> Retraining:
    if found := _select(connection, (retrainings.c.monitor == monitor) & (retrainings.c.id == id)):
        return found[0]
    raise InputError(f"{monitor} has no retraining {id}")


def last_trained(connection: Connection, monitor: str) -> datetime | None:
    """When the newest version was registered or, failing that, when monitoring began."""
    newest = select(func.max(versions.c.created_at)).where(versions.c.monitor == monitor)
    first = select(func.min(windows.c.start)).where(windows.c.monitor == monitor, windows.c.judged)
    return connection.scalar(newest) or connection.scalar(first)


def _select(connection: Connection, which: ColumnElement[bool], limit: int | None = None) -> list[Retraining]:
    query = select(retrainings).where(which).order_by(retrainings.c.id.desc()).limit(limit)
    return [Retraining.model_validate(dict(row)) for row in connection.execute(query).mappings()]
