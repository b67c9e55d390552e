"""Releases and routes. Whoever changes either holds the monitor's release lock."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.errors import InputError
from monitoring.domain.releases import Release, Route, Stage
from monitoring.store import monitors
from monitoring.store.tables.incidents import audit
from monitoring.store.tables.releases import releases, routes


def lock(connection: Connection, monitor: str) -> None:
    """Until the transaction ends. The monitor's row, if any, comes first: a run locks in that order."""
    monitors.lock(connection, monitor)
    connection.execute(
        select(func.pg_advisory_xact_lock(func.hashtextextended(f"spia release {monitor}", 0)))
    )


def add_release(connection: Connection, release: Release) -> Release:
    """Gives it its id."""
    statement = insert(releases).values(release.model_dump(mode="json", exclude={"id"}))
    return release.model_copy(update={"id": connection.scalar(statement.returning(releases.c.id))})


def save_release(connection: Connection, release: Release) -> None:
    """What is frozen is not written again: a newer Spia may spell it with more fields."""
    changes = release.model_dump(mode="json", exclude={"id", "rules"})
    row = update(releases).where(releases.c.id == release.id)
    connection.execute(row.where(releases.c.stage == Stage.PLANNING).values(plan=changes.pop("plan")))
    connection.execute(row.values(changes))


def get_release(connection: Connection, release: int) -> Release:
    if 0 < release < 2**31 and (found := _releases(connection, releases.c.id == release)):
        return found[0]
    raise InputError(f"there is no release {release}; `spia release list` shows them all")


def list_releases(connection: Connection, monitor: str | None = None) -> list[Release]:
    """Oldest first; every monitor's where none is named."""
    return _releases(connection, *([releases.c.monitor == monitor] if monitor else []))


def open_releases(connection: Connection) -> list[Release]:
    return _releases(connection, releases.c.deadline.is_not(None))


def open_release(connection: Connection, monitor: str) -> Release | None:
    found = _releases(connection, releases.c.monitor == monitor, releases.c.deadline.is_not(None))
    return found[0] if found else None


def promotions(connection: Connection, monitor: str) -> list[Release]:
    """Those that no rollback has undone, oldest first."""
    return _releases(connection, releases.c.monitor == monitor, releases.c.stage == Stage.PROMOTED)


def _releases(connection: Connection, *conditions: ColumnElement[Any]) -> list[Release]:
    rows = connection.execute(select(releases).where(*conditions).order_by(releases.c.id)).mappings()
    return [Release.model_validate(dict(row)) for row in rows]


def was_requested(connection: Connection, monitor: str, request: str) -> bool:
    """Whether the rollback that `request` names has happened."""
    done = exists().where(audit.c.monitor == monitor, audit.c.evidence["request"].astext == request)
    return bool(connection.scalar(select(done)))


def find_route(connection: Connection, monitor: str) -> Route | None:
    """None until the monitor has had a release."""
    found = _routes(connection, routes.c.monitor == monitor)
    return found[0] if found else None


def list_routes(connection: Connection) -> list[Route]:
    return _routes(connection)


def _routes(connection: Connection, *conditions: ColumnElement[Any]) -> list[Route]:
    rows = connection.execute(select(routes).where(*conditions).order_by(routes.c.monitor)).mappings()
    return [Route.model_validate(dict(row)) for row in rows]


def save_route(connection: Connection, route: Route) -> None:
    fields = route.model_dump()
    connection.execute(
        insert(routes).values(fields).on_conflict_do_update(index_elements=["monitor"], set_=fields)
    )
