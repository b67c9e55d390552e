"""Windows whose displayed quality is behind their labels. The list outlives a run that dies."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.postgresql import insert

from monitoring.domain.windows import Span
from monitoring.store.tables.windows import rescorings


def request(connection: Connection, monitor: str, spans: Collection[Span]) -> None:
    if spans:
        rows = [{"monitor": monitor, "start": span.start, "end": span.end} for span in spans]
        connection.execute(insert(rescorings).on_conflict_do_nothing(), rows)


def pending(connection: Connection, monitor: str) -> list[Span]:
    waiting = select(rescorings.c.start, rescorings.c.end).where(rescorings.c.monitor == monitor)
    return [Span(*row) for row in connection.execute(waiting)]


def clear(connection: Connection, monitor: str) -> None:
    connection.execute(delete(rescorings).where(rescorings.c.monitor == monitor))
